package namespace

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Move is Hadoop's first rename. It moves into a destination that is a folder, and answers most failures with false.
func (t *Tree) Move(c *Caller, from, to string) (e *edit.Edit, ok bool, err error) {
	v := &t.v
	source, target, err := v.resolveRename(c, from, to)
	if err != nil {
		return nil, false, err
	}
	if target.found() && target.deepest().isFolder && !source.isRoot() {
		_, name := splitPath(source.path)
		if target, err = v.resolve(c, joinPath(target.path, name), toChange); err != nil {
			return nil, false, err
		}
	}
	if err := cmp.Or(v.checkUnprotected(&source), v.requireRemoval(c, &source), v.require(c, target.ancestors(), edit.Write)); err != nil {
		return nil, false, err
	}
	if source.found() && !source.isRoot() && source.path == target.path {
		return nil, true, nil
	}
	if checkRename(&source, &target, false) != nil {
		return nil, false, nil //nolint:nilerr // This call answers false instead.
	}
	e, err = v.rename(c, &source, &target)
	return e, err == nil, err
}

// RenameRequest is Hadoop's second rename.
type RenameRequest struct {
	From, To  string
	Overwrite bool
	ToTrash   bool // It needs the rights of a delete.
	Cleared   Clearance
}

// Rename moves a file or folder to exactly the path given.
func (t *Tree) Rename(c *Caller, r RenameRequest) (*edit.Edit, error) {
	v := &t.v
	source, target, err := v.resolveRename(c, r.From, r.To)
	if err != nil {
		return nil, err
	}
	if r.ToTrash {
		err = v.requireDeletion(c, &source, r.Cleared)
	} else {
		err = v.requireRemoval(c, &source)
	}
	err = cmp.Or(v.checkUnprotected(&source), err, v.require(c, target.ancestors(), edit.Write), checkRename(&source, &target, r.Overwrite))
	if err == nil && target.found() {
		err = v.requireRemoval(c, &target) // Overwriting must be no way round a sticky bit.
	}
	if err != nil {
		return nil, err
	}
	return v.rename(c, &source, &target)
}

func (v *View) resolveRename(c *Caller, from, to string) (source, target place, err error) {
	if source, err = v.resolve(c, from, toChange); err == nil {
		target, err = v.resolve(c, to, toCreate)
	}
	return source, target, err
}

// checkRename checks the shape of a rename.
func checkRename(source, target *place, overwrite bool) error {
	from, to := source.path, target.path
	switch {
	case !source.found():
		return refuse(NotFound, from, "rename source %s is not found.", from)
	case source.isRoot():
		return refuse(Refused, from, "rename source cannot be the root")
	case from == to:
		return refuse(Exists, to, "The source %s and destination %s are the same", from, to)
	case within(to, from):
		return refuse(Refused, to, "Rename destination %s is a directory or file under source %s", to, from)
	case target.isRoot():
		return refuse(Refused, to, "rename destination cannot be the root")
	case !target.parentExists():
		return refuse(NotFound, to, "rename destination parent %s not found.", to)
	case !target.found():
		return nil
	case source.deepest().isFolder != target.deepest().isFolder:
		return refuse(Refused, to, "Source %s and destination %s must both be directories", from, to)
	case !overwrite:
		return refuse(Exists, to, "rename destination %s already exists", to)
	case target.deepest().hasChildren():
		return refuse(Refused, to, "rename destination directory is not empty: %s", to)
	}
	return nil
}

// rename checks the limits on a rename of the right shape.
func (v *View) rename(c *Caller, source, target *place) (*edit.Edit, error) {
	moved, above := source.deepest(), target.ancestors()
	op := &edit.Rename{To: target.path, Parent: above[len(above)-1].id}
	delta := moved.usage()
	if err := cmp.Or(v.checkNoSnapshots(source), v.checkNoSnapshots(target), checkNotNested(target, delta)); err != nil {
		return nil, err
	}
	if target.found() {
		op.Replaces = target.deepest().id
		delta = delta.minus(target.deepest().usage())
	} else if err := v.checkNewEntries(target, op.Parent != moved.parent); err != nil {
		return nil, err
	}
	shared := 0
	for shared < len(above) && above[shared].id == source.chain[shared].id {
		shared++
	}
	if err := v.checkQuota(above, shared, delta); err != nil {
		return nil, err
	}
	return c.editOnce(moved.id, source.path, op), nil
}

func (t *Tree) applyRename(n *inode, op *edit.Rename) error {
	_, name := splitPath(op.To)
	above, ok := t.v.chainOf(op.Parent)
	if !ok || !above[len(above)-1].isFolder || slices.ContainsFunc(above, func(a inode) bool { return a.id == n.id }) {
		return errors.New("the new parent is missing, a file, or inside what is moved")
	}
	if op.Replaces != 0 {
		old, _ := t.v.inode(op.Replaces)
		if old.id == n.id || old.hasChildren() || old.usage().snapshots > 0 {
			return errors.New("it would overwrite itself or a folder that is not empty")
		}
	}
	if err := t.vacate(op.Parent, name, op.Replaces, op.To); err != nil {
		return err
	}
	if op.Parent == n.parent { // The commonest case needs one pass up the tree, not two.
		t.remove(entryTable, keyOf(n.parent).text(n.name))
		t.reparent(n, n.parent, name)
		t.putEntry(n)
		t.propagate(n.parent, usage{}, entryRenamed)
		return nil
	}
	u := t.unlink(n)
	t.reparent(n, op.Parent, name)
	t.link(n, u)
	return nil
}
