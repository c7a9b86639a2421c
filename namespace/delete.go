package namespace

import (
	"cmp"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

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
	if err := cmp.Or(v.checkUnprotected(&p), v.checkNoSnapshots(&p)); err != nil || p.isRoot() {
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
	d := Deleted{
		Deletion: edit.Deletion{Txid: t.txid, Inode: n.id}, Path: path, Time: t.now, User: t.user,
		Size: Held{Inodes: u.names(), Space: u.space}, parent: n.parent,
	}
	t.reparent(n, 0, n.name)
	t.v.unreclaimed += u.names()
	t.v.held.add(d.Size, 1)
	t.put(deletedTable, deletionKey(d.Deletion), d.pack())
}
