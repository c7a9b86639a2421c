package namespace

import (
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// A folder's body is:
//
//	children | touched | snapshots | quota | the usage below it
type folder struct {
	inode
	children  int
	touched   uint64 // The last txid that changed more than a time of it, or of anything below.
	snapshots int
	quota     string // Packed. Empty if it has none.
	below     usage
}

func (n *inode) folder() (f folder) {
	f.inode = *n
	f.readBody()
	return f
}

func (f *folder) readBody() {
	r := packed.Read(f.body)
	f.children, f.touched, f.snapshots, f.quota = int(r.Uint()), r.Uint(), int(r.Uint()), r.Text()
	f.below.read(&r)
}

// childCount reads no more of a folder's body than it must.
func (n *inode) childCount() int {
	r := packed.Read(n.body)
	return int(r.Uint())
}

func (f *folder) appendTo(w packed.Writer) packed.Writer {
	return f.below.appendTo(f.appendHead(w).Uint(uint64(f.children)).Uint(f.touched).Uint(uint64(f.snapshots)).Text(f.quota))
}

func (t *Tree) putFolder(f *folder) {
	f.isFolder = true
	t.store(f.id, f.appendTo(make(packed.Writer, 0, usualRecord)))
}

// updateFolder stores a change to what a folder itself counts for.
func (t *Tree) updateFolder(f *folder) {
	old, _ := t.v.inode(f.id)
	t.putFolder(f)
	t.propagate(f.parent, f.usage().minus(old.usage()), entriesKept)
}

// usage is what the folder counts for in its parent.
func (f *folder) usage() usage {
	u := f.below
	u.folders++
	u.snapshottable += int64(bit(f.snapshottable, 1))
	u.snapshots += int64(f.snapshots)
	return u.under(f.policy)
}

func (n *inode) usage() usage {
	if n.isFolder {
		f := n.folder()
		return f.usage()
	}
	f := n.file()
	return f.usage()
}

func (n *inode) hasChildren() bool { return n.isFolder && n.childCount() > 0 }

// entryChange is what has happened to a folder's entries.
type entryChange uint8

const (
	entriesKept entryChange = iota
	entryAdded
	entryRemoved
	entryRenamed
)

var childrenGained = [...]int{entryAdded: 1, entryRemoved: -1, entryRenamed: 0}

// propagate accounts for a change in one of a folder's children, in the folder and all its ancestors. If the
// folder's entries change, so does its time.
func (t *Tree) propagate(id edit.InodeID, delta usage, entries entryChange) {
	for id != 0 {
		var f folder
		t.v.load(&f.inode, id, new(packed.Cursor))
		if f.readBody(); entries != entriesKept {
			f.children += childrenGained[entries]
			f.modified = max(f.modified, t.now)
		}
		f.below.add(&delta, 1)
		f.touched = t.txid
		t.putFolder(&f)
		if id, entries = f.parent, entriesKept; f.policy != 0 {
			delta = delta.under(f.policy)
		}
	}
}

// touch marks a stored inode as changed, for the walks that skip what has not. It keeps no old rows for snapshots:
// a mark that is too late only makes a walk go further.
func (t *Tree) touch(n *inode) {
	id := n.parent
	if n.isFolder {
		id = n.id
	}
	for id != 0 {
		above, _ := t.v.inode(id)
		f := above.folder()
		f.touched = t.txid
		t.v.inodes.Set(t.owner, uint64(id), f.appendTo(make(packed.Writer, 0, usualRecord)))
		id = f.parent
	}
}

// link enters a stored inode in its parent.
func (t *Tree) link(n *inode, u usage) {
	t.putEntry(n)
	t.propagate(n.parent, u, entryAdded)
}

// unlink takes an inode, whose name must be known, out of its parent. It returns the inode's usage.
func (t *Tree) unlink(n *inode) usage {
	u := n.usage()
	t.remove(entryTable, keyOf(n.parent).text(n.name))
	t.propagate(n.parent, usage{}.minus(u), entryRemoved)
	return u
}
