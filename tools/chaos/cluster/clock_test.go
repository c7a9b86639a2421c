package cluster

import (
	"testing"
	"time"
)

func TestAJumpMovesTheWallClockAlone(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, jump := range []time.Duration{year, -year} {
		var c settableClock
		before := c.Now()
		c.offset.Store(int64(jump))
		after := c.Now()
		monotonic, wall := after.Sub(before), after.Round(0).Sub(before.Round(0))
		if monotonic < 0 || monotonic > year/2 || (wall-jump).Abs() > year/2 {
			t.Errorf("a jump of %v moved the monotonic clock by %v, and the wall clock by %v", jump, monotonic, wall)
		}
	}
}
