package namenode

import (
	"context"
	"time"

	"github.com/tuskfs/tuskfs/journal/tracing"
	"github.com/tuskfs/tuskfs/namespace"
)

const (
	// electionPatience is how long a call is held while no NameNode is active.
	electionPatience = 30 * time.Second
	// observerPatience is how long an observer holds a read until it has the caller's state.
	observerPatience = time.Second
	// recheckPeriod covers what raises no signal, such as a late renewal of the lease.
	recheckPeriod = 20 * time.Millisecond
)

// Call is a request that awaits its answer.
type Call interface {
	Context() context.Context
	// StateID is the newest txid that the caller has seen, if it keeps track.
	StateID() (int64, bool)
	// SetStateID names the txid that the answer reflects.
	SetStateID(txid int64)
	// Span is the call's place in its client's trace.
	Span() tracing.Span
	// Fail ends the call. It does not wait.
	Fail(err error)
}

// An obstacle keeps a call from being served now.
type obstacle struct {
	err      error // The answer, once patience is at an end.
	patience time.Duration
	wake     *signal
	election bool // Patience also ends when another NameNode proves to be active.
}

// admit calls try until it meets no obstacle. It never waits: a call that must is held by a goroutine of its own.
func (n *NameNode) admit(call Call, try func() *obstacle) {
	switch blocked := n.attempt(call, try); {
	case blocked == nil:
	case blocked.patience == 0:
		call.Fail(blocked.err)
	default:
		go n.hold(call, blocked, try)
	}
}

func (n *NameNode) hold(call Call, blocked *obstacle, try func() *obstacle) {
	began := n.clock.Now()
	recheck := n.clock.NewTicker(recheckPeriod)
	defer recheck.Stop()
	var elsewhere <-chan bool
	for probe := true; ; {
		wake := blocked.wake.next()
		if blocked = n.attempt(call, try); blocked == nil {
			return
		}
		if n.clock.Now().Sub(began) >= blocked.patience || n.ctx.Err() != nil || call.Context().Err() != nil {
			call.Fail(blocked.err)
			return
		}
		if blocked.election && probe {
			elsewhere, probe = n.peers.probeForActive(), false
		}
		select {
		case <-wake:
		case <-recheck.C():
			probe = elsewhere == nil
		case found := <-elsewhere:
			if elsewhere = nil; found {
				call.Fail(blocked.err)
				return
			}
		}
	}
}

// notActive is what a call meets at a NameNode that does not hold the lease. A candidate holds the call, because a
// client with one address tries once, and one with several sleeps for seconds after a refusal.
func (n *NameNode) notActive(category string) *obstacle {
	blocked := &obstacle{wake: &n.changed, election: true}
	if n.candidacy.holdsCalls() {
		blocked.patience = electionPatience
	}
	if n.options.HighlyAvailable() {
		blocked.err = refuse(ErrStandby, "Operation category %s is not supported in state %s", category, n.Role())
	} else {
		blocked.err = refuse(ErrStandby, "the NameNode is not serving: it is reading its journal, or cannot reach a majority of the JournalNodes")
	}
	return blocked
}

// leasedView returns the published view if no other NameNode can have committed anything beyond it.
func (n *NameNode) leasedView() *namespace.View {
	active := n.term.Load()
	if view := n.View(); active != nil && active.writer.Leased() {
		return view
	}
	return nil
}

// A reading is served from a view, and may yet meet an obstacle.
type reading func(view *namespace.View) *obstacle

func (n *NameNode) read(call Call, activeOnly bool, serve reading) {
	n.admit(call, func() *obstacle {
		view := n.leasedView()
		seen, tracks := call.StateID()
		if view == nil {
			if activeOnly {
				return n.notActive("WRITE")
			}
			if !tracks || n.Role() != Observer {
				return n.notActive("READ")
			}
			if view = n.View(); int64(view.Txid()) < seen {
				return &obstacle{err: errObserverBehind, patience: observerPatience, wake: &n.published}
			}
		} else if tracks && seen > int64(view.Txid()) {
			// An observer can show a commit a moment before the active does. Any later txid is of another history.
			if active := n.term.Load(); active == nil || active.decided(uint64(seen)) {
				return &obstacle{err: errActiveBehind, patience: electionPatience, wake: &n.published}
			}
		}
		call.SetStateID(int64(view.Txid()))
		blocked := serve(view)
		if blocked == nil {
			n.reads.Add(1)
		}
		return blocked
	})
}

var (
	errObserverBehind = refuse(ErrAskActive, "the observer has not reached the caller's state")
	errActiveBehind   = refuse(ErrBusy, "the journal has not confirmed the caller's state")
)

func plainly(serve func(*namespace.View)) reading {
	return func(view *namespace.View) *obstacle {
		serve(view)
		return nil
	}
}

// Read is the one read path. On the active, the view holds every acknowledged edit; on an observer, every edit that
// the caller has seen. Either serve is called, or the call fails.
func (n *NameNode) Read(call Call, serve func(*namespace.View)) { n.read(call, false, plainly(serve)) }

// ReadActive is Read for what only the active answers.
func (n *NameNode) ReadActive(call Call, serve func(*namespace.View)) {
	n.read(call, true, plainly(serve))
}

// ReadLocated is Read for an answer with block locations. Unless it is told to make do, serve gives up and returns false
// when a block has no known replica: the reports may be on their way.
func (n *NameNode) ReadLocated(call Call, path string, serve func(view *namespace.View, makeDo bool) bool) {
	n.read(call, false, func(view *namespace.View) *obstacle {
		observer, starting := n.Role() == Observer, n.safeMode.starting.Load()
		switch {
		case serve(view, !observer && !starting):
			return nil
		case observer:
			return &obstacle{err: refuse(ErrAskActive, "Zero blocklocations for %s", path)}
		}
		return n.safeModeObstacle("Zero blocklocations for ", path)
	})
}

// awaited is a Call that a goroutine of this process waits for.
type awaited struct {
	ctx    context.Context
	failed func(error)
}

func (a awaited) Context() context.Context { return a.ctx }
func (awaited) StateID() (int64, bool)     { return 0, false }
func (awaited) Span() tracing.Span         { return tracing.Span{} }
func (awaited) SetStateID(int64)           {}
func (a awaited) Fail(err error)           { a.failed(err) }

// ActiveView is ReadActive for a caller that can wait.
func (n *NameNode) ActiveView(ctx context.Context) (view *namespace.View, err error) {
	done := make(chan error, 1)
	n.ReadActive(awaited{ctx, func(err error) { done <- err }}, func(served *namespace.View) {
		view = served
		done <- nil
	})
	err = <-done
	return view, err
}
