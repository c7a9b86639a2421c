package clock_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
)

func TestFakeFiresInOrderAtTheDueTime(t *testing.T) {
	start := time.Unix(0, 0)
	c := clock.NewFake(start)
	var fired []time.Duration
	note := func() { fired = append(fired, c.Now().Sub(start)) }
	c.AfterFunc(5, note)
	c.AfterFunc(2, func() { c.AfterFunc(1, note) })
	c.AfterFunc(4, note).Stop()
	c.AfterFunc(1, note).Reset(7)
	c.AfterFunc(11, note)
	c.Advance(10)
	if want := []time.Duration{3, 5, 7}; !slices.Equal(fired, want) || c.Now().Sub(start) != 10 {
		t.Errorf("fired at %v, want %v; now %v", fired, want, c.Now())
	}
}

func TestFakeDropsMissedTicksAndStaleValues(t *testing.T) {
	c := clock.NewFake(time.Unix(0, 0))
	ticker, timer := c.NewTicker(10), c.NewTimer(10)
	c.Advance(35)
	<-ticker.C()
	timer.Reset(5)
	c.Advance(4)
	if len(ticker.C())+len(timer.C()) > 0 {
		t.Fatal("fired before its time")
	}
	c.Advance(1)
	if len(ticker.C())+len(timer.C()) != 2 {
		t.Fatal("did not fire at its time")
	}
}
