package namespace

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// AllowSnapshot makes a folder snapshottable, or no longer so.
func (t *Tree) AllowSnapshot(c *Caller, path string, allow bool) (*edit.Edit, error) {
	v := &t.v
	if err := v.CheckSuperuser(c); err != nil {
		return nil, err
	}
	p, err := v.existingFolder(c, path, toChange)
	if err != nil || p.deepest().snapshottable == allow {
		return nil, err
	}
	f := p.deepest().folder()
	if f.snapshots > 0 {
		return nil, refuse(SnapshotRefused, p.path, "The directory %s has snapshot(s). "+
			"Please redo the operation after removing all the snapshots.", p.path)
	}
	if allow {
		if err := checkNotNested(&p, usage{snapshottable: 1}); err != nil {
			return nil, err
		}
		if f.below.snapshottable > 0 {
			return nil, nested(p.path, "subdirectory", v.snapshottableBelow(p.path, 0))
		}
	}
	return c.edit(f.id, p.path, &edit.AllowSnapshot{Allow: allow}), nil
}

func nested(path, relation, other string) error {
	return refuse(SnapshotRefused, path, "Nested snapshottable directories not allowed: path=%s, "+
		"the %s %s is already a snapshottable directory.", path, relation, other)
}

// checkNotNested checks a subtree that is to come to a path.
func checkNotNested(p *place, arriving usage) error {
	above := p.ancestors()
	if i := slices.IndexFunc(above, func(n inode) bool { return n.snapshottable }); i >= 0 && arriving.snapshottable > 0 {
		return nested(p.path, "ancestor", pathOf(above[:i+1]))
	}
	return nil
}

// snapshottableBelow finds, for a message, a folder at or below top with at least so many snapshots.
func (v *View) snapshottableBelow(top string, snapshots int) string {
	for chain := range v.snapshottables() {
		if path := pathOf(chain); within(path, top) && chain[len(chain)-1].folder().snapshots >= snapshots {
			return path
		}
	}
	return top
}

// checkNoSnapshots refuses to delete or move a folder that has snapshots, or holds one that has.
func (v *View) checkNoSnapshots(p *place) error {
	if v.snapshots == 0 || !p.found() || p.deepest().usage().snapshots == 0 {
		return nil
	}
	path := v.snapshottableBelow(p.path, 1)
	return refuse(SnapshotRefused, path, "The directory %s cannot be deleted since %s is snapshottable and already has snapshots", path, path)
}

func (v *View) checkSnapshotName(p *place, name string) error {
	path := joinPath(p.path, snapshotFolder) + "/" + name
	if name == "" || strings.Contains(name, "/") || checkNewPath(path) != nil {
		return refuse(InvalidPath, p.path, "Invalid path name Invalid snapshot name: %.300s", name)
	}
	return v.checkNewEntries(&place{path: path, chain: p.chain, missing: name}, false)
}

// CreateSnapshot takes the same time for a folder of any size. An empty name stands for one made of the time, in UTC.
func (t *Tree) CreateSnapshot(c *Caller, path, name string) (*edit.Edit, error) {
	if name == "" {
		name = time.UnixMilli(c.Time).UTC().Format("s20060102-150405.000")
	}
	p, err := t.v.snapshottable(c, path, toChange)
	if err == nil {
		err = t.v.checkSnapshotName(&p, name)
	}
	if err != nil {
		return nil, err
	}
	f := p.deepest().folder()
	switch {
	case f.snapshots >= MaxSnapshots:
		return nil, refuse(SnapshotRefused, p.path, "Failed to add snapshot: there are already %d snapshot(s) and the snapshot quota is %d",
			f.snapshots, MaxSnapshots)
	case t.v.snapshotNamed(f.id, name).exists():
		return nil, refuse(SnapshotRefused, p.path, `Failed to add snapshot: there is already a snapshot with the same name "%s".`, name)
	}
	return c.editOnce(f.id, p.path, &edit.CreateSnapshot{Name: name}), nil
}

// RenameSnapshot gives no edit if the names are the same.
func (t *Tree) RenameSnapshot(c *Caller, path, from, to string) (*edit.Edit, error) {
	p, err := t.v.snapshottable(c, path, toChange)
	if err == nil {
		err = t.v.checkSnapshotName(&p, to)
	}
	switch {
	case err != nil:
		return nil, err
	case !t.v.snapshotNamed(p.deepest().id, from).exists():
		return nil, refuse(SnapshotRefused, p.path, "The snapshot %s does not exist for directory %s", from, p.path)
	case from == to:
		return nil, nil
	case t.v.snapshotNamed(p.deepest().id, to).exists():
		return nil, refuse(SnapshotRefused, p.path, "The snapshot %s already exists for directory %s", to, p.path)
	}
	return c.editOnce(p.deepest().id, p.path, &edit.RenameSnapshot{From: from, To: to}), nil
}

// DeleteSnapshot leaves the freeing to Reclaim.
func (t *Tree) DeleteSnapshot(c *Caller, path, name string) (*edit.Edit, error) {
	p, err := t.v.snapshottable(c, path, toChange)
	if err != nil {
		return nil, err
	}
	if !t.v.snapshotNamed(p.deepest().id, name).exists() {
		return nil, refuse(SnapshotRefused, p.path, "Cannot delete snapshot %s from path %s: the snapshot does not exist.", name, p.path)
	}
	return c.editOnce(p.deepest().id, p.path, &edit.DeleteSnapshot{Name: name}), nil
}

var errSnapshotState = errors.New("the folder or its snapshots are in another state")

func (t *Tree) applySnapshot(n *inode, op edit.Op) error {
	if !n.isFolder {
		return errSnapshotState
	}
	f := n.folder()
	switch op := op.(type) {
	case *edit.AllowSnapshot:
		if f.snapshots > 0 {
			return errSnapshotState
		}
		if f.snapshottable = op.Allow; op.Allow {
			t.put(rootTable, keyOf(f.id), nil)
		} else {
			t.remove(rootTable, keyOf(f.id))
		}
		t.updateFolder(&f)
	case *edit.CreateSnapshot:
		if !f.snapshottable || t.v.snapshotNamed(f.id, op.Name).exists() {
			return errSnapshotState
		}
		t.countSnapshot(&f, 1)
		t.putSnapshot(f.id, op.Name, snapshot{t.txid, t.v.nextSnapshot, t.v.lastInode, t.v.lastBlock, t.now})
		t.v.nextSnapshot++
	case *edit.RenameSnapshot:
		s := t.v.snapshotNamed(f.id, op.From)
		if !s.exists() || t.v.snapshotNamed(f.id, op.To).exists() {
			return errSnapshotState
		}
		s.time = t.now
		t.remove(snapshotNameTable, keyOf(f.id).text(op.From))
		t.putSnapshot(f.id, op.To, s)
	case *edit.DeleteSnapshot:
		s := t.v.snapshotNamed(f.id, op.Name)
		if !s.exists() {
			return errSnapshotState
		}
		t.countSnapshot(&f, -1)
		t.remove(snapshotNameTable, keyOf(f.id).text(op.Name))
		t.remove(snapshotTable, snapshotKey(f.id, s.txid))
		t.retire(f.id, s)
		t.v.sweep.passes = min(t.v.sweep.passes+1, 2)
	}
	return nil
}

func (t *Tree) countSnapshot(f *folder, change int) {
	f.snapshots += change
	f.modified = max(f.modified, t.now)
	t.updateFolder(f)
	t.v.snapshots += change
}

func (t *Tree) putSnapshot(root edit.InodeID, name string, s snapshot) {
	t.put(snapshotNameTable, keyOf(root).text(name), packed.Writer(nil).Uint(s.txid))
	t.put(snapshotTable, snapshotKey(root, s.txid), packed.Writer(nil).Uint(s.number).Uint(uint64(s.lastInode)).Uint(uint64(s.lastBlock)).Int(s.time))
}
