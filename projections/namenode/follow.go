package namenode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
)

const (
	// loadPause is the wait for those without whom no image can be loaded.
	loadPause = time.Second
	// maxUnpublishedChanges is how many changes to blocks replay gathers before it publishes. Records that free a
	// deleted tree are tiny, so one batch of them can free millions of blocks.
	maxUnpublishedChanges = 4096
)

// follow applies committed records until ctx ends. An error means that the history cannot be continued.
func (n *NameNode) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		var tailErr error
		view := n.View()
		tree := view.Fork(n.options.Namespace)
		for batch, err := range n.journal.Follow(ctx, journal.Txid(view.Txid()+1)) {
			if tailErr = err; err != nil {
				break
			}
			if err := n.apply(tree, batch); err != nil {
				return err
			}
		}
		switch {
		case ctx.Err() != nil:
		case errors.Is(tailErr, journal.ErrPurged):
			n.log.Warn("the edits that this NameNode needs are purged, so it loads a newer image", "txid", n.View().Txid())
			if err := n.load(ctx); err != nil && ctx.Err() == nil {
				return err
			}
		case errors.Is(tailErr, journal.ErrCorrupt), errors.Is(tailErr, journal.ErrWrongLog):
			return fmt.Errorf("cannot read the journal past txid %d: %w", n.View().Txid(), tailErr)
		default:
			n.log.Warn("cannot follow the journal", "err", tailErr)
			_ = clock.Sleep(ctx, n.clock, retryPause)
		}
	}
	return nil
}

// replay applies committed records, and publishes them in steps of bounded size.
func replay(tree *namespace.Tree, records []journal.Record, publish func(*namespace.View, []edit.BlockChange)) error {
	var changes []edit.BlockChange
	for i, record := range records {
		more, err := checkpoint.Replay(tree, record)
		if err != nil {
			return err
		}
		if changes = append(changes, more...); len(changes) >= maxUnpublishedChanges || i == len(records)-1 {
			publish(tree.View(), changes)
			changes = nil
		}
	}
	return nil
}

func (n *NameNode) apply(tree *namespace.Tree, batch journal.Batch) error {
	if err := replay(tree, batch.Records, n.publish); err != nil {
		return err
	}
	if batch.CaughtUp && !n.caughtUp.Swap(true) {
		n.reviewSafeMode(n.isActive)
		n.changed.raise()
	}
	return nil
}

// publish makes a committed state the one that reads see. The block map goes first, so that it knows their blocks.
func (n *NameNode) publish(view *namespace.View, changes []edit.BlockChange) {
	n.fleet.Apply(changes, issuedBy(view))
	n.view.Store(view)
	n.applied.Store(n.clock.Now().UnixMilli())
	n.published.raise()
}

func issuedBy(view *namespace.View) blocks.Issued {
	totals := view.Totals()
	return blocks.Issued{ID: totals.LastBlock, Stamp: totals.LastStamp}
}

// load starts over from the newest image that the journal continues.
func (n *NameNode) load(ctx context.Context) error {
	n.caughtUp.Store(false)
	n.changeSafeMode(func(s *safeMode) { s.starting.Store(true) })
	began := n.clock.Now()
	view, err := n.storage.Load(ctx)
	for errors.Is(err, checkpoint.ErrPeerAway) || errors.Is(err, journal.ErrNoQuorum) {
		n.log.Warn("waiting to load an image", "err", err)
		if clock.Sleep(ctx, n.clock, loadPause) != nil {
			break
		}
		began = n.clock.Now()
		view, err = n.storage.Load(ctx)
	}
	if err != nil {
		return err
	}
	view = view.Fork(n.options.Namespace).View()
	n.fleet.Load(view.AllBlocks(), issuedBy(view))
	n.publish(view, nil)
	n.loadTime.Store(int64(n.clock.Now().Sub(began)))
	return nil
}
