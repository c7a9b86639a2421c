package journal

import (
	"runtime"
	"time"
)

// After minGathered appends are answered at once, the next batch waits until
// quietYields yields in a row bring no new one, and for maxGathering at most.
const (
	minGathered  = 8
	quietYields  = 32
	maxGathering = 300 * time.Microsecond
)

// A flush waits for a commit. One of its callbacks is set.
type flush struct {
	through  Txid
	done     func(error)
	appended func(Txid, error)
}

// notify calls back in order, outside the lock, until none is due. Then it
// sends what AppendAsync has staged meanwhile.
func (w *Writer) notify() {
	for appends := 0; ; {
		due, committed, ended := w.takeDue(appends >= minGathered)
		for _, f := range due {
			var err error
			if f.through > committed {
				err = inDoubt(ended)
			}
			if f.done != nil {
				f.done(err)
			} else {
				f.appended(f.through, err)
				appends++
			}
		}
		clear(due)
		switch {
		case len(due) > 0:
		case appends >= minGathered:
			w.gather()
			appends = 0
		case w.held.Load() == 0 || !w.advance(w.sendHeld):
			return
		}
	}
}

// takeDue gives up the notifier's turn if nothing is due, unless told to stay.
func (w *Writer) takeDue(stay bool) (due []flush, committed Txid, ended error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	committed, ended = w.machine.Committed(), w.machine.Err()
	n := 0
	for n < len(w.waiting) && (ended != nil || w.waiting[n].through <= committed) {
		n++
	}
	due, w.waiting, w.notifying = w.waiting[:n], w.waiting[n:], n > 0 || stay
	return due, committed, ended
}

// gather lets those who were just answered append again, for as long as they
// keep coming. Else the first of them would take a sync of its own, every time.
func (w *Writer) gather() {
	now := w.log.options.Clock.Now
	start := now()
	for seen, quiet := w.held.Load(), 0; quiet < quietYields && now().Sub(start) < maxGathering; quiet++ {
		runtime.Gosched()
		if held := w.held.Load(); held != seen {
			seen, quiet = held, 0
		}
	}
}

// sendHeld flushes for AppendAsync.
func (w *Writer) sendHeld(now time.Time) {
	if w.held.Swap(0) > 0 {
		w.machine.Flush(now)
	}
}
