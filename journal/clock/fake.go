package clock

import (
	"slices"
	"sync"
	"time"
)

// Fake is a [Clock] that moves only by [Fake.Advance].
type Fake struct {
	mu     sync.Mutex
	now    time.Time
	timers []*fakeTimer // The running ones, in the order in which they were set.
}

// NewFake returns a clock that stands at start.
func NewFake(start time.Time) *Fake { return &Fake{now: start} }

// Now implements [Clock].
func (c *Fake) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// NewTimer implements [Clock].
func (c *Fake) NewTimer(d time.Duration) Timer {
	return c.start(&fakeTimer{fired: make(chan time.Time, 1)}, d)
}

// NewTicker implements [Clock].
func (c *Fake) NewTicker(period time.Duration) Ticker {
	if period <= 0 {
		panic("clock: a ticker's period must be positive")
	}
	return fakeTicker{c.start(&fakeTimer{fired: make(chan time.Time, 1), period: period}, period)}
}

// AfterFunc implements [Clock]. The function runs inside [Fake.Advance].
func (c *Fake) AfterFunc(d time.Duration, f func()) Timer { return c.start(&fakeTimer{call: f}, d) }

func (c *Fake) start(t *fakeTimer, d time.Duration) *fakeTimer {
	t.clock = c
	t.Reset(d)
	return t
}

// Advance moves the clock on by d, and fires the timers that fall due, in order.
func (c *Fake) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	end := c.now.Add(d)
	for len(c.timers) > 0 {
		next := slices.MinFunc(c.timers, func(a, b *fakeTimer) int { return a.due.Compare(b.due) })
		if next.due.After(end) {
			break
		}
		c.now = next.due
		next.fire(end)
	}
	if end.After(c.now) {
		c.now = end
	}
}

type fakeTimer struct {
	clock  *Fake
	due    time.Time
	period time.Duration
	fired  chan time.Time
	call   func()
}

// fire runs under the clock's lock. A ticker drops the ticks that it would miss up to end.
func (t *fakeTimer) fire(end time.Time) {
	select {
	case t.fired <- t.due:
	default:
	}
	if t.period > 0 {
		t.due = t.due.Add((end.Sub(t.due)/t.period + 1) * t.period)
		return
	}
	t.unschedule()
	if t.call != nil {
		t.clock.mu.Unlock()
		defer t.clock.mu.Lock()
		t.call()
	}
}

func (t *fakeTimer) unschedule() bool {
	i := slices.Index(t.clock.timers, t)
	if i >= 0 {
		t.clock.timers = slices.Delete(t.clock.timers, i, i+1)
	}
	return i >= 0
}

func (t *fakeTimer) stop() bool {
	select {
	case <-t.fired:
		t.unschedule()
		return true
	default:
		return t.unschedule()
	}
}

func (t *fakeTimer) C() <-chan time.Time { return t.fired }

func (t *fakeTimer) Reset(d time.Duration) bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	running := t.stop()
	t.due = t.clock.now.Add(max(d, 0))
	if d <= 0 && t.fired != nil {
		t.fired <- t.due
	} else {
		t.clock.timers = append(t.clock.timers, t)
	}
	return running
}

func (t *fakeTimer) Stop() bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	return t.stop()
}

type fakeTicker struct{ *fakeTimer }

func (t fakeTicker) Stop() { t.fakeTimer.Stop() }
