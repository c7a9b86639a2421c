package namenode

import (
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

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
