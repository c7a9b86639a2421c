package namespace

import (
	"time"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// reclaimSlice is how many inodes, blocks and rows one edit frees. It bounds how long that edit holds up others.
const reclaimSlice = 1024

// Retention says how long deleted trees are held for undeleting. The zero value holds none.
type Retention struct {
	Window time.Duration
	Cap    Held          // Past either figure, the oldest go sooner,
	Grace  time.Duration // but none that is younger than this.
	// Overdue is a txid that is known to be older than Window. A clock that was ahead cannot keep a deletion before it.
	Overdue uint64
}

// due returns the txid of the last deletion, within one slice, that is to be held no longer.
func (v *View) due(keep Retention, now int64) (through uint64) {
	held, count := v.held, 0
	for d := range v.deletions(1) {
		age := time.Duration(max(now-d.Time, 0)) * time.Millisecond
		overCap := held.Inodes > keep.Cap.Inodes || held.Space > keep.Cap.Space
		if count++; count > reclaimSlice || d.Txid > keep.Overdue && age < keep.Window && (!overCap || age < keep.Grace) {
			break
		}
		held.add(d.Size, -1)
		through = d.Txid
	}
	return through
}

// ReclaimDue reports whether Reclaim would give an edit.
func (v *View) ReclaimDue(keep Retention, now int64) bool {
	return v.unreclaimed > v.held.Inodes || v.sweep.passes > 0 || v.due(keep, now) > 0
}

// Reclaim frees one bounded slice of what is held no longer. It gives no edit when nothing is due.
func (t *Tree) Reclaim(c *Caller, keep Retention) *edit.Edit {
	if !t.v.ReclaimDue(keep, c.Time) {
		return nil
	}
	return c.edit(0, "", &edit.Reclaim{Through: t.v.due(keep, c.Time), Limit: reclaimSlice})
}

func (t *Tree) applyReclaim(op *edit.Reclaim) {
	budget := int(op.Limit)
	for budget > 0 {
		var oldest Deleted
		for oldest = range t.v.deletions(0) {
			break
		}
		if oldest.Inode == 0 || oldest.Txid > op.Through {
			break
		}
		t.release(&oldest)
		if !t.free(oldest.Inode, &budget) {
			t.doom(oldest.Inode)
		}
	}
	// Sweeping has a budget of its own, so that endless deletes cannot starve it.
	t.sweepSome(int(op.Limit))
}

// release takes a tree from under the hidden root.
func (t *Tree) release(d *Deleted) {
	t.remove(deletedTable, deletionKey(d.Deletion))
	t.v.held.add(d.Size, -1)
}

// doom queues a released tree to be freed before all others.
func (t *Tree) doom(id edit.InodeID) { t.put(deletedTable, deletionKey(edit.Deletion{Inode: id}), nil) }

// free erases a detached subtree from the bottom up, until the budget is spent. It reports whether all is gone.
// The counts of the folders that remain are left as they were: nothing reads them.
func (t *Tree) free(id edit.InodeID, budget *int) bool {
	if *budget <= 0 {
		return false
	}
	n, _ := t.v.inode(id)
	if n.isFolder && !t.freeChildren(id, budget) || !n.isFolder && !t.freeBlocks(n.file(), budget) {
		return false
	}
	t.erase(&n)
	t.v.unreclaimed--
	*budget--
	return true
}

func (t *Tree) freeChildren(id edit.InodeID, budget *int) bool {
	for {
		k, value, ok := t.v.firstRow(entryTable, keyOf(id))
		if !ok {
			return true
		}
		if !t.free(readEntry(value).id, budget) {
			return false
		}
		t.remove(entryTable, k)
	}
}

func (t *Tree) freeBlocks(f file, budget *int) bool {
	for ; f.blocks > 0; *budget-- {
		if *budget <= 0 {
			t.putFile(&f)
			return false
		}
		t.dropLast(&f)
	}
	return true
}

// erase forgets an inode that has no children or blocks.
func (t *Tree) erase(n *inode) {
	if n.hasXAttrs {
		for _, attr := range t.v.xattrs(n) {
			t.remove(xattrTable, xattrKey(n.id, attr))
		}
	}
	if n.snapshottable {
		t.remove(rootTable, keyOf(n.id))
	}
	if n.isOpen {
		t.remove(openTable, keyOf(n.id))
	}
	t.store(n.id, nil)
}
