package namespace

import (
	"cmp"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// reclaimSlice is how many inodes and blocks one edit frees. It bounds how long that edit holds up others.
const reclaimSlice = 1024

// Delete gives no edit, which clients get as false, for the root and for a path that does not exist.
func (t *Tree) Delete(c *Caller, path string, recursive bool, cleared Clearance) (*edit.Edit, error) {
	v := &t.v
	p, err := v.resolve(c, path, toChange)
	if err != nil {
		return nil, err
	}
	if !recursive && p.found() && p.deepest().hasChildren() { // Before the folders below are walked in vain.
		return nil, cmp.Or(v.requireRemoval(c, &p), refuse(NotEmpty, p.path, "`%s is non empty': Directory is not empty", p.path))
	}
	if err := v.requireDeletion(c, &p, cleared); err != nil || !p.found() {
		return nil, err
	}
	if err := v.checkUnprotected(&p); err != nil || p.isRoot() {
		return nil, err
	}
	return c.editOnce(p.deepest().id, p.path, &edit.Delete{}), nil
}

// checkUnprotected refuses to move or delete what is, or holds, a protected folder with anything in it.
func (v *View) checkUnprotected(p *place) error {
	for _, protected := range v.options.ProtectedFolders {
		path, err := v.canonical(protected)
		if err != nil || !within(path, p.path) {
			continue
		}
		if at := v.follow(path); at.found() && at.deepest().hasChildren() {
			what := "subdirectory"
			if path == p.path {
				what = "directory"
			}
			return refuse(Denied, path, "Cannot delete/rename non-empty protected %s %s", what, path)
		}
	}
	return nil
}

// detach moves a subtree under the hidden root. Nothing in it can be reached by path, id or lease any more, as
// each of those ways must lead to the real root.
func (t *Tree) detach(n *inode, path string) {
	u := t.unlink(n)
	n.parent = 0
	t.putInode(n)
	t.v.unreclaimed += u.names()
	t.put(deletedTable, keyOf(t.txid).number(uint64(n.id)), packed.Writer(nil).Int(t.now).Text(path))
}

// oldestDeleted returns the key of the first tree under the hidden root, if it was deleted by the given time.
func (v *View) oldestDeleted(by int64) (key, bool) {
	for k, value := range v.tables[deletedTable].From(nil) {
		r := packed.Read(value)
		return k, r.Int() <= by
	}
	return nil, false
}

// Reclaim frees one bounded slice of what was deleted by the given time. It gives no edit when nothing is due.
func (t *Tree) Reclaim(c *Caller, deletedBy int64) *edit.Edit {
	if _, due := t.v.oldestDeleted(deletedBy); !due {
		return nil
	}
	return c.edit(0, "", &edit.Reclaim{DeletedBy: deletedBy, Limit: reclaimSlice})
}

func (t *Tree) applyReclaim(op *edit.Reclaim) {
	budget := int(op.Limit)
	for {
		k, due := t.v.oldestDeleted(op.DeletedBy)
		if !due || !t.free(edit.InodeID(k.numberAt(1)), &budget) {
			return
		}
		t.remove(deletedTable, k)
	}
}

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
		k, value, ok := t.v.firstRow(entryTable, id)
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

func (v *View) firstRow(table int, id edit.InodeID) (key, string, bool) {
	for k, value := range v.rows(table, keyOf(id)) {
		return k, value, true
	}
	return nil, "", false
}

// erase forgets an inode that has no children or blocks.
func (t *Tree) erase(n *inode) {
	if n.hasXAttrs {
		for _, attr := range t.v.xattrs(n) {
			t.remove(xattrTable, xattrKey(n.id, attr))
		}
	}
	if n.isOpen {
		t.remove(openTable, keyOf(n.id))
	}
	t.v.inodes.Set(t.owner, uint64(n.id), nil)
}
