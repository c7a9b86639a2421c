// Package clock is the one way that TuskFS reads time, so that a test can
// swap the real clock ([Real]) for one that it moves by hand ([Fake]).
package clock

import (
	"context"
	"time"
)

// Clock tells the time and sets timers. Differences of Now are monotonic.
type Clock interface {
	Now() time.Time
	NewTimer(d time.Duration) Timer
	NewTicker(period time.Duration) Ticker
	// AfterFunc calls f after d. The timer's channel is nil.
	AfterFunc(d time.Duration, f func()) Timer
}

// Timer behaves as time.Timer does.
type Timer interface {
	C() <-chan time.Time
	Reset(d time.Duration) bool
	Stop() bool
}

// Ticker behaves as time.Ticker does.
type Ticker interface {
	C() <-chan time.Time
	Stop()
}

// Sleep waits for d on c, or until ctx ends, which gives ctx's error.
func Sleep(ctx context.Context, c Clock, d time.Duration) error {
	timer := c.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Every calls f once per period on c, until ctx ends.
func Every(ctx context.Context, c Clock, period time.Duration, f func()) {
	ticker := c.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C():
			f()
		case <-ctx.Done():
			return
		}
	}
}

// Real is the machine's clock.
type Real struct{}

// Now implements [Clock].
func (Real) Now() time.Time { return time.Now() }

// NewTimer implements [Clock].
func (Real) NewTimer(d time.Duration) Timer { return realTimer{time.NewTimer(d)} }

// NewTicker implements [Clock].
func (Real) NewTicker(period time.Duration) Ticker { return realTicker{time.NewTicker(period)} }

// AfterFunc implements [Clock].
func (Real) AfterFunc(d time.Duration, f func()) Timer { return realTimer{time.AfterFunc(d, f)} }

type realTimer struct{ *time.Timer }

func (t realTimer) C() <-chan time.Time { return t.Timer.C }

type realTicker struct{ *time.Ticker }

func (t realTicker) C() <-chan time.Time { return t.Ticker.C }
