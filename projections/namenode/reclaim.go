package namenode

import (
	"context"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

// reclaimPeriod is how often the active looks for deleted files to free.
const reclaimPeriod = 200 * time.Millisecond

// UndeleteOptions say how long deleted files are held. With the zero value they are freed at once.
type UndeleteOptions struct {
	Window time.Duration
	// Past either cap the oldest go sooner, but not within Grace of their deletion.
	MaxInodes     int64
	MaxSpaceShare float64 // Of the DataNodes' capacity.
	Grace         time.Duration
	// With less than this share of their capacity free, nothing is held.
	MinFreeShare float64
}

func (o *UndeleteOptions) retention(space *fleet.Totals) namespace.Retention {
	capacity := float64(space.Capacity)
	if float64(space.Remaining) < capacity*o.MinFreeShare {
		return namespace.Retention{}
	}
	keep := namespace.Retention{Window: o.Window, Grace: o.Grace, Cap: namespace.Held{Inodes: o.MaxInodes, Space: int64(capacity * o.MaxSpaceShare)}}
	if space.Capacity == 0 {
		keep.Grace = o.Window // No DataNode is heard from, which says nothing about their room.
	}
	return keep
}

// reclaim frees what is held no longer, a slice at a time, so that other writers' edits get in between.
func (n *NameNode) reclaim(ctx context.Context) {
	caller := n.ownCaller()
	overdue, marked, markedAt := uint64(0), n.View().Txid(), n.clock.Now()
	clock.Every(ctx, n.clock, reclaimPeriod, func() {
		if n.clock.Now().Sub(markedAt) >= n.options.Undelete.Window {
			overdue, marked, markedAt = marked, n.View().Txid(), n.clock.Now()
		}
		if !n.View().ReclaimDue(namespace.Retention{}, 0) {
			return
		}
		keep := n.options.Undelete.retention(new(n.fleet.Totals()))
		keep.Overdue = overdue
		slice := Mutation{Caller: caller, Decide: func(tree *namespace.Tree) (*edit.Edit, error) { return tree.Reclaim(caller, keep), nil }}
		// The time stands still for one round, so that steady deletes are freed in batches, not by an edit each.
		for began := n.clock.Now().UnixMilli(); n.View().ReclaimDue(keep, began) && !n.InSafeMode(); {
			if outcome, err := n.Mutate(ctx, slice); err != nil || !outcome.Changed {
				return
			}
		}
	})
}
