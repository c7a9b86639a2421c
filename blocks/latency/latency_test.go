package latency

import (
	"slices"
	"testing"
	"time"
)

func TestSlow(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		means []time.Duration
		want  []int
	}{
		"one stands out":        {[]time.Duration{ms, 2 * ms, 50 * ms}, []int{2}},
		"one of two":            {[]time.Duration{ms, 50 * ms}, []int{1}},
		"all alike":             {[]time.Duration{40 * ms, 50 * ms, 60 * ms}, nil},
		"below the floor":       {[]time.Duration{ms, ms, 15 * ms}, nil},
		"alone, over the limit": {[]time.Duration{2 * time.Second}, []int{0}},
	} {
		var tracker Tracker[int]
		for key, mean := range c.means {
			for range MinSamples {
				tracker.Observe(key, mean)
			}
		}
		tracker.Observe(99, time.Hour) // One sample is no evidence.
		now := time.Unix(1, 0)
		if got := tracker.Slow(now, time.Second); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
		if got := tracker.Slow(now.Add(Window), time.Second); got != nil {
			t.Errorf("%s: %v is still slow a window later", name, got)
		}
	}
}
