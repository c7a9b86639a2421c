package cluster

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tuskfs/tuskfs/journal/clock"
)

// settableClock is the real clock with a wall time that can jump. As on a real machine, its monotonic time never does.
type settableClock struct {
	clock.Real
	offset atomic.Int64
}

func (c *settableClock) Now() time.Time {
	offset := time.Duration(c.offset.Load())
	now := time.Now().Add(offset)
	// Add has moved both readings, and package time has no way to move one. A test guards this view of its layout.
	(*struct {
		wall      uint64
		monotonic int64
	})(unsafe.Pointer(&now)).monotonic -= int64(offset)
	return now
}
