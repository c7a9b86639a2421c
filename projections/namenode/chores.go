package namenode

import (
	"context"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// reclaimPeriod is how often the active looks for deleted files to free.
const reclaimPeriod = 200 * time.Millisecond

// reclaim frees deleted files a slice at a time, so that other writers' edits get in between.
func (n *NameNode) reclaim(ctx context.Context) {
	caller := n.ownCaller()
	slice := Mutation{Caller: caller, Decide: func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.Reclaim(caller, everythingDeleted), nil
	}}
	clock.Every(ctx, n.clock, reclaimPeriod, func() {
		for n.View().Totals().Unreclaimed > 0 && !n.InSafeMode() {
			if outcome, err := n.Mutate(ctx, slice); err != nil || !outcome.Changed {
				return
			}
		}
	})
}

// everythingDeleted is a time after every delete, however the clock has jumped since.
const everythingDeleted = 1<<63 - 1

// NoteRead records that a file was read, if its access time is due and this NameNode can. Nobody waits for that.
func (n *NameNode) NoteRead(view *namespace.View, caller namespace.Caller, path string, file *namespace.Status) {
	active := n.term.Load()
	if active == nil || !view.AccessTimeDue(file, n.clock.Now().UnixMilli()) {
		return
	}
	caller.Call = edit.CallID{}
	active.decide(&request{
		Mutation: Mutation{Caller: &caller, Decide: func(tree *namespace.Tree) (*edit.Edit, error) { return tree.Touch(&caller, path), nil }},
		call:     awaited{active.ctx, func(error) {}},
		answer:   func(*Outcome) {},
	})
}
