package namespace

import (
	"errors"
	"iter"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// An orphan is a block that left its file while it was being written, and that a snapshot holds. No lease leads to
// it, and only finished blocks are repaired, so it has a recovery of its own.

// orphan returns the file of that block alone, and the txid at which the block left.
func (v *View) orphan(id edit.InodeID, block edit.BlockID) (f file, until uint64, ok bool) {
	until, record, held := v.past(heldBlockTable, keyOf(id).number(uint64(block)), 0)
	if held {
		n := readInode(id, record)
		f = n.file()
	}
	return f, until, f.last.unfinished()
}

// Orphans yields the unfinished blocks that only snapshots hold, each as the last of a file with no path or lease.
// Recovery must cut their replicas to the recorded length, which is all that any snapshot shows.
func (v *View) Orphans() iter.Seq[OpenFile] {
	return func(yield func(OpenFile) bool) {
		for k, value := range v.tables[writingTable].From(nil) {
			r := packed.Read(value)
			if f, _, ok := v.orphan(edit.InodeID(r.Uint()), edit.BlockID(key(k).numberAt(0))); ok && !yield(f.open("")) {
				return
			}
		}
	}
}

// IssueStamp sets a stamp aside, as for the recovery of an orphan.
func (t *Tree) IssueStamp(c *Caller) (*edit.Edit, edit.Stamp) {
	stamp := t.v.lastStamp + 1
	return t.RaiseFloors(c, t.v.lastBlock, stamp), stamp
}

// FinishOrphan records the stamp of an orphan's recovery. It gives no edit if the block is an orphan no more.
func (t *Tree) FinishOrphan(c *Caller, id edit.InodeID, block edit.BlockID, stamp edit.Stamp) *edit.Edit {
	if _, _, ok := t.v.orphan(id, block); !ok {
		return nil
	}
	return c.edit(id, "", &edit.FinishHeld{Block: block, Stamp: stamp})
}

func (t *Tree) applyFinishHeld(id edit.InodeID, op *edit.FinishHeld) error {
	f, until, ok := t.v.orphan(id, op.Block)
	if !ok || f.last.Length == 0 {
		return errors.New("no such unfinished block is held")
	}
	t.finishLast(&f, op.Stamp, f.last.Length)
	t.holdBlock(&f, until)
	return nil
}
