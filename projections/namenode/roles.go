package namenode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// retryPause is the wait after the journal fails an election or a tail.
	retryPause = 100 * time.Millisecond
	// stepDownTimeout bounds committing the last edits and releasing the lease, which otherwise just runs out.
	stepDownTimeout = 3 * time.Second
	// handOverPause is how long a NameNode with a full disk stays out of the election.
	handOverPause = 3 * time.Second
	// rivalCheckPeriod is how often a NameNode looks whether it should leave the role to another.
	rivalCheckPeriod = time.Second
)

var errStoodDown = errors.New("it is no longer a candidate")

// run follows the journal, leads whenever it wins the lease, and returns only to stop the NameNode.
func (n *NameNode) run(ctx context.Context) error {
	for {
		writer, err := n.followUntilElected(ctx)
		if writer != nil {
			if err == nil {
				n.lead(ctx, writer)
			}
			n.release(ctx, writer)
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
}

// followUntilElected returns a writer once the published view holds everything before that writer's edits.
func (n *NameNode) followUntilElected(ctx context.Context) (writer *journal.Writer, err error) {
	ctx, stop := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		defer stop()
		err = n.follow(ctx)
	})
	for writer == nil && ctx.Err() == nil {
		if writer = n.campaign(ctx); writer != nil && !n.awaitMarker(ctx, writer) {
			n.release(ctx, writer)
			writer = nil
		}
	}
	stop()
	following.Wait()
	return writer, err
}

func (n *NameNode) stands() bool {
	// A NameNode far behind would keep the lease from one that could serve at once.
	return n.candidacy.stands(n.clock.Now()) && (n.caughtUp.Load() || !n.options.HighlyAvailable())
}

func (n *NameNode) campaign(ctx context.Context) *journal.Writer {
	if n.await(ctx, n.stands) != nil {
		return nil
	}
	n.holdsLease.Store(true) // From here on it may.
	attempt, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_ = n.await(attempt, func() bool { return !n.stands() })
		stop()
	}()
	if !n.candidacy.automatic {
		go n.yieldToRival(attempt)
	}
	writer, err := n.journal.Acquire(attempt)
	if err != nil {
		n.holdsLease.Store(false)
		n.changed.raise()
		if attempt.Err() == nil {
			n.log.Warn("cannot win the journal's lease", "err", err)
			_ = clock.Sleep(ctx, n.clock, retryPause)
		}
	}
	return writer
}

// yieldToRival drops an operator's order once a later one has made another NameNode active.
func (n *NameNode) yieldToRival(ctx context.Context) {
	clock.Every(ctx, n.clock, rivalCheckPeriod, func() {
		if <-n.peers.probeForActive() && ctx.Err() == nil {
			n.changeCandidacy(func(c *candidacy) { c.ordered = false })
		}
	})
}

// yieldWhenFull leaves the role to a peer that can take writes. With no such peer it stays, and serves reads.
func (n *NameNode) yieldWhenFull(ctx context.Context) {
	clock.Every(ctx, n.clock, rivalCheckPeriod, func() {
		if n.checkpoints.LowOnSpace() && n.peers.any((*wire.GetServiceStatusResponse).GetReadyToBecomeActive) && ctx.Err() == nil {
			n.log.Warn("its disk is nearly full, so this NameNode hands over to another")
			n.changeCandidacy(func(c *candidacy) { c.pausedUntil = n.clock.Now().Add(handOverPause) })
		}
	})
}

func (n *NameNode) awaitMarker(ctx context.Context, writer *journal.Writer) bool {
	for published := n.published.next(); n.View().Txid() < uint64(writer.Marker()); published = n.published.next() {
		select {
		case <-published:
		case <-writer.Done():
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// lead serves as the active until the writer fails, the candidacy ends or the NameNode stops.
func (n *NameNode) lead(ctx context.Context, writer *journal.Writer) {
	view := n.View()
	if view.Txid() != uint64(writer.Marker()) {
		return // Another writer has come since.
	}
	t := &term{n: n, writer: writer, tree: view.Fork(n.options.Namespace), txid: view.Txid()}
	t.ctx, t.end = context.WithCancelCause(context.WithoutCancel(ctx))
	t.linger = n.clock.AfterFunc(0, t.stopLingering)
	n.leases.reset(n.clock.Now())
	n.fleet.Activate(uint64(writer.Epoch()))
	n.caughtUp.Store(true)
	n.reviewSafeMode(writer.Leased)
	n.term.Store(t)
	n.changed.raise()
	n.log.Info("active", "epoch", writer.Epoch(), "txid", view.Txid())

	var chores sync.WaitGroup
	chores.Go(func() { n.expireLeases(t.ctx) })
	chores.Go(func() { n.reclaim(t.ctx) })
	chores.Go(func() { n.emptyTrash(t.ctx) })
	if n.candidacy.automatic {
		chores.Go(func() { n.yieldWhenFull(t.ctx) })
	}
	chores.Go(func() {
		select {
		case <-writer.Done():
			t.end(writer.Err())
		case <-t.ctx.Done():
		}
	})
	serving, stop := context.WithCancel(ctx)
	defer context.AfterFunc(t.ctx, stop)()
	_ = n.await(serving, func() bool { return !n.stands() })
	stop()

	draining, stop := context.WithTimeout(context.WithoutCancel(ctx), stepDownTimeout)
	defer stop()
	t.drain(draining)
	t.end(errStoodDown)
	n.term.Store(nil)
	n.fleet.Deactivate()
	n.log.Info("no longer active", "epoch", writer.Epoch(), "cause", context.Cause(t.ctx))
	if errors.Is(context.Cause(t.ctx), journal.ErrFenced) {
		n.changeCandidacy(func(c *candidacy) { c.ordered = false })
	}
	for _, r := range t.abandon() {
		n.resubmit(r)
	}
	chores.Wait()
}

func (n *NameNode) release(ctx context.Context, writer *journal.Writer) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepDownTimeout)
	defer cancel()
	_ = writer.Release(ctx) // Failing that, the lease runs out.
	n.holdsLease.Store(false)
	n.changed.raise()
}

// Roll finalizes the journal's open segment, and returns the first txid of the next.
func (n *NameNode) Roll(ctx context.Context) (uint64, error) {
	active := n.term.Load()
	if active == nil {
		return 0, n.notActive("JOURNAL").err
	}
	first, err := active.writer.Roll(ctx)
	if err != nil {
		return 0, fmt.Errorf("roll the edit log: %w", err)
	}
	return uint64(first), nil
}

// View is the newest committed state that this NameNode knows. To answer a client, use Read.
func (n *NameNode) View() *namespace.View { return n.view.Load() }
