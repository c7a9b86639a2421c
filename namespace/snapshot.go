package namespace

import (
	"iter"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// A snapshot's row is:
//
//	number | last inode | last block | time
type snapshot struct {
	txid      uint64 // Zero for none.
	number    uint64
	lastInode edit.InodeID
	lastBlock edit.BlockID
	time      int64 // Of its creation, or its last renaming.
}

func (s snapshot) exists() bool { return s.txid != 0 }

// ifHas gives none in place of a snapshot that is older than the inode.
func (s snapshot) ifHas(id edit.InodeID) snapshot {
	if id > s.lastInode {
		return snapshot{}
	}
	return s
}

// hasBlock is for a snapshot that shows the block's file.
func (s snapshot) hasBlock(id edit.BlockID) bool { return id <= s.lastBlock }

// snapshotKey sorts a folder's snapshots from the newest to the oldest.
func snapshotKey(root edit.InodeID, txid uint64) key { return keyOf(root).number(^txid) }

// newestOf returns a folder's newest snapshot with a txid in [from, until).
func (v *View) newestOf(root edit.InodeID, from, until uint64) snapshot {
	k, value, ok := v.firstRow(snapshotTable, snapshotKey(root, until-1))
	if !ok || ^k.numberAt(1) < from {
		return snapshot{}
	}
	r := packed.Read(value)
	return snapshot{^k.numberAt(1), r.Uint(), edit.InodeID(r.Uint()), edit.BlockID(r.Uint()), r.Int()}
}

func (v *View) snapshotNamed(root edit.InodeID, name string) snapshot {
	for found, s := range v.snapshotsOf(root, name) {
		if found == name {
			return s
		}
		break
	}
	return snapshot{}
}

// snapshotsOf yields a folder's snapshots from a name on.
func (v *View) snapshotsOf(root edit.InodeID, from string) iter.Seq2[string, snapshot] {
	return func(yield func(string, snapshot) bool) {
		for k, value := range v.rows(snapshotNameTable, keyOf(root).text(from)) {
			r := packed.Read(value)
			if txid := r.Uint(); !yield(string(k[idBytes:]), v.newestOf(root, txid, txid+1)) {
				return
			}
		}
	}
}

// snapshotRoot returns a folder as a snapshot has it, under that snapshot's name.
func (v *View) snapshotRoot(root edit.InodeID, name string, s snapshot) (*View, inode) {
	past := v.asOf(s.txid)
	n, _ := past.inode(root)
	n.name, n.modified = name, s.time
	return past, n
}

func (v *View) snapshotStatus(root edit.InodeID, name string, s snapshot) Status {
	past, n := v.snapshotRoot(root, name, s)
	status := past.status(&n, 0)
	status.Name = name
	return status
}

// followSnapshot goes on through ".snapshot", if that is where a path stopped.
func (v *View) followSnapshot(p *place) {
	first, below, _ := strings.Cut(p.missing, "/")
	if first != snapshotFolder {
		return
	}
	list := p.deepest().folder()
	list.name, list.children, list.snapshottable, list.below = snapshotFolder, list.snapshots, false, usage{}
	p.chain, p.missing = append(p.chain, readInode(list.id, string(list.appendTo(nil)))), below
	name, below, _ := strings.Cut(below, "/")
	if s := v.snapshotNamed(list.id, name); s.exists() {
		past, root := v.snapshotRoot(list.id, name, s)
		p.view, p.chain, p.missing = past, append(p.chain, root), below
		p.descend()
	}
}

// Snapshottable is a folder that may have snapshots.
type Snapshottable struct {
	Status
	Path      string
	Snapshots int
}

func (v *View) snapshottables() iter.Seq[[]inode] {
	return func(yield func([]inode) bool) {
		for k := range v.tables[rootTable].From(nil) {
			if chain, ok := v.chainOf(edit.InodeID(key(k).numberAt(0))); ok && !yield(chain) {
				return
			}
		}
	}
}

// Snapshottables lists the caller's snapshottable folders by path, or everybody's for the superuser.
func (v *View) Snapshottables(c *Caller) (all []Snapshottable) {
	for chain := range v.snapshottables() {
		if n := &chain[len(chain)-1]; v.isSuperuser(c) || v.owns(c, n) {
			found := Snapshottable{Status: v.status(n, 0), Path: pathOf(chain), Snapshots: n.folder().snapshots}
			found.Name = n.name
			all = append(all, found)
		}
	}
	slices.SortFunc(all, func(a, b Snapshottable) int { return strings.Compare(a.Path, b.Path) })
	return all
}

// Snapshot is a folder as it once was. Its Status bears the snapshot's name.
type Snapshot struct {
	Status
	Number uint64 // Counts the file system's snapshots from zero.
}

// Snapshots lists a folder's snapshots by name.
func (v *View) Snapshots(c *Caller, path string) (all []Snapshot, err error) {
	p, err := v.snapshottable(c, path, toRead)
	if err == nil {
		err = v.require(c, p.chain, edit.Read)
	}
	if err != nil {
		return nil, err
	}
	for name, s := range v.snapshotsOf(p.deepest().id, "") {
		all = append(all, Snapshot{v.snapshotStatus(p.deepest().id, name, s), s.number})
	}
	return all, nil
}

// snapshottable resolves such a folder. To change its snapshots, the caller must own it.
func (v *View) snapshottable(c *Caller, path string, purpose intent) (place, error) {
	p, err := v.existingFolder(c, path, purpose)
	if err == nil && purpose != toRead && !v.exempt(c) {
		err = v.requireOwner(c, &p)
	}
	if err == nil && (!p.deepest().snapshottable || p.view.at != 0) {
		err = refuse(SnapshotRefused, p.path, "Directory is not a snapshottable directory: %s", p.path)
	}
	return p, err
}
