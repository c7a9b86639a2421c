package cli

import (
	"fmt"
	"time"
)

// ParseTime reads a moment: RFC 3339, a date and time in now's zone, or a duration before now.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is no time: want one like 2027-01-04T12:30:00Z, \"2027-01-04 12:30\", or 90m for that long ago", text)
}
