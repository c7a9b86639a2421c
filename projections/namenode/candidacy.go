package namenode

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// standbyPause is how long a NameNode that was told to stand by stays out of an automatic election.
	standbyPause = 30 * time.Second
	// transitionPatience is how long a change of role may take.
	transitionPatience = 20 * time.Second
)

// Role is what a NameNode does for clients.
type Role string

// The roles, by Hadoop's names.
const (
	Active   Role = "active"
	Standby  Role = "standby"
	Observer Role = "observer"
)

// candidacy says whether this NameNode should hold the journal's lease.
type candidacy struct {
	automatic bool // Otherwise it stands only when an operator says so.

	mu          sync.Mutex
	observer    bool
	ordered     bool
	pausedUntil time.Time
}

func (c *candidacy) stands(now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.observer && (c.automatic || c.ordered) && !now.Before(c.pausedUntil)
}

// holdsCalls is true through a pause too, when a peer is about to take over.
func (c *candidacy) holdsCalls() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.observer && (c.automatic || c.ordered)
}

func (c *candidacy) observes() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.observer
}

func (n *NameNode) changeCandidacy(change func(*candidacy)) {
	n.candidacy.mu.Lock()
	change(&n.candidacy)
	n.candidacy.mu.Unlock()
	n.changed.raise()
}

// Role is Active only while the lease is sure to hold.
func (n *NameNode) Role() Role {
	switch {
	case n.isActive():
		return Active
	case n.candidacy.observes():
		return Observer
	}
	return Standby
}

func (n *NameNode) isActive() bool { return n.leasedView() != nil }

// await returns once holds is true, or with ctx's error. It looks again at each change of role, and now and then.
func (n *NameNode) await(ctx context.Context, holds func() bool) error {
	recheck := n.clock.NewTicker(5 * recheckPeriod)
	defer recheck.Stop()
	for changed := n.changed.next(); !holds(); changed = n.changed.next() {
		select {
		case <-changed:
		case <-recheck.C():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (n *NameNode) awaitTransition(ctx context.Context, stuck string, done func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, transitionPatience, refuse(ErrTransition, "%s", stuck))
	defer cancel()
	return n.await(ctx, done)
}

// BecomeActive stands for election, and waits to win. It never takes the lease from a NameNode that is well.
func (n *NameNode) BecomeActive(ctx context.Context) error {
	switch {
	case n.isActive():
		return nil
	case n.candidacy.observes():
		return refuse(ErrTransition, "Cannot transition from '%s' to '%s'", Observer, Active)
	case <-n.peers.probeForActive():
		return refuse(ErrTransition, "another NameNode is active: use haadmin -failover")
	}
	return n.standAndWin(ctx)
}

func (n *NameNode) standAndWin(ctx context.Context) error {
	n.changeCandidacy(func(c *candidacy) { c.ordered, c.pausedUntil = true, time.Time{} })
	err := n.awaitTransition(ctx, "did not win the journal's lease: are a majority of the JournalNodes up, and has the active let go?",
		n.isActive)
	if err != nil {
		n.changeCandidacy(func(c *candidacy) { c.ordered = false })
	}
	return err
}

// BecomeStandby gives up the lease, or stops observing.
func (n *NameNode) BecomeStandby(ctx context.Context) error {
	n.changeCandidacy(func(c *candidacy) {
		if c.observer, c.ordered = false, false; c.automatic {
			c.pausedUntil = n.clock.Now().Add(standbyPause)
		}
	})
	return n.awaitStepDown(ctx)
}

// Cede leaves the election for a while. No pause at all ends an earlier one.
func (n *NameNode) Cede(ctx context.Context, pause time.Duration) error {
	n.changeCandidacy(func(c *candidacy) { c.pausedUntil = n.clock.Now().Add(pause) })
	if pause <= 0 {
		return nil
	}
	return n.awaitStepDown(ctx)
}

func (n *NameNode) awaitStepDown(ctx context.Context) error {
	return n.awaitTransition(ctx, "did not give up the journal's lease in time", func() bool { return !n.holdsLease.Load() })
}

// BecomeObserver turns a standby into an observer.
func (n *NameNode) BecomeObserver(ctx context.Context) error {
	if n.term.Load() != nil {
		return refuse(ErrTransition, "Cannot transition from '%s' to '%s'", Active, Observer)
	}
	n.changeCandidacy(func(c *candidacy) { c.observer, c.ordered = true, false })
	return n.awaitStepDown(ctx)
}

// TakeOver is a graceful failover to this NameNode: its peers leave the election until it has won.
func (n *NameNode) TakeOver(ctx context.Context) error {
	if n.isActive() {
		return nil
	}
	if err := n.ReadyToLead(); err != nil {
		return err
	}
	n.changeCandidacy(func(c *candidacy) { c.pausedUntil = time.Time{} })
	unheard := n.peers.cede(ctx, transitionPatience)
	err := n.standAndWin(ctx)
	_ = n.peers.cede(context.WithoutCancel(ctx), 0) // Failing that, their pauses run out.
	if err != nil {
		return refuse(ErrTransition, "%v", errors.Join(err, unheard))
	}
	return nil
}

// ReadyToLead says why a failover to this NameNode would do harm, if it would.
func (n *NameNode) ReadyToLead() error {
	switch {
	case n.candidacy.observes():
		return refuse(ErrTransition, "this NameNode is an observer")
	case !n.caughtUp.Load():
		return refuse(ErrTransition, "this NameNode is still reading the journal")
	case n.InSafeMode():
		return refuse(ErrTransition, "The NameNode is in safemode. %s", n.SafeModeTip())
	}
	return nil
}
