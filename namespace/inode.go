package namespace

import (
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// An inode is the decoded start of a record, which is all that resolving a path needs:
//
//	flags | parent | owner | group | mode | modified | accessed | [moved] | [policy] | [ACL] | [name] | body
//
// Only folders and open files store their name, as their paths are needed all the time. A closed file's name is in
// its folder's entries alone, where it is coded against its neighbours.
type inode struct {
	id            edit.InodeID
	parent        edit.InodeID // Zero for the root, and for the top of a deleted tree.
	owner, group  nameID
	mode          edit.Mode
	policy        edit.PolicyID
	isFolder      bool
	isOpen        bool
	hasXAttrs     bool // It has, or once had, extended attributes.
	snapshottable bool
	moved         uint64 // The txid that gave it its parent. A file has it only if there were snapshots then.
	modified      int64
	accessed      int64
	acl           string // For each entry, its flags and its name.
	name          string
	body          string
}

const (
	flagFolder = 1 << iota
	flagOpen
	flagPolicy
	flagACL
	flagXAttrs
	flagMoved
	flagSnapshottable
)

// usualRecord is the size up to which records are built on the stack.
const usualRecord = 256

func (v *View) inode(id edit.InodeID) (n inode, ok bool) {
	ok = v.load(&n, id, new(packed.Cursor))
	return n, ok
}

// load is inode for the hot paths, where copying the result would cost as much as decoding it.
func (v *View) load(n *inode, id edit.InodeID, cursor *packed.Cursor) (ok bool) {
	if v.at != 0 {
		*n, ok = v.pastInode(id)
		return ok
	}
	record := cursor.Get(&v.inodes, uint64(id))
	n.read(id, record)
	return record != ""
}

func readInode(id edit.InodeID, record string) (n inode) {
	n.read(id, record)
	return n
}

func (n *inode) read(id edit.InodeID, record string) {
	r := packed.Read(record)
	flags := r.Uint()
	n.id, n.isFolder, n.isOpen = id, flags&flagFolder != 0, flags&flagOpen != 0
	n.hasXAttrs, n.snapshottable = flags&flagXAttrs != 0, flags&flagSnapshottable != 0
	n.parent = edit.InodeID(r.Uint())
	n.owner = nameID(r.Uint())
	n.group = nameID(r.Uint())
	n.mode = edit.Mode(r.Uint())
	n.modified = int64(r.Uint())
	n.moved, n.policy, n.acl, n.name = 0, 0, "", ""
	if n.accessed = r.Int(); !n.isFolder {
		n.accessed += n.modified
	}
	if flags&flagMoved != 0 {
		n.moved = r.Uint()
	}
	if flags&flagPolicy != 0 {
		n.policy = edit.PolicyID(r.Uint())
	}
	if flags&flagACL != 0 {
		n.acl = r.Text()
	}
	if n.storesName() {
		n.name = r.Text()
	}
	n.body = r.Rest()
}

func (n *inode) storesName() bool { return n.isFolder || n.isOpen }

// appendHead appends all but the body.
func (n *inode) appendHead(w packed.Writer) packed.Writer {
	flags := bit(n.isFolder, flagFolder) | bit(n.isOpen, flagOpen) | bit(n.policy != 0, flagPolicy) |
		bit(n.acl != "", flagACL) | bit(n.hasXAttrs, flagXAttrs) | bit(n.moved != 0, flagMoved) | bit(n.snapshottable, flagSnapshottable)
	accessed := n.accessed
	if !n.isFolder {
		accessed -= n.modified // A file's two times lie close together. A folder's access time is mostly zero.
	}
	w = w.Uint(flags).Uint(uint64(n.parent)).Uint(uint64(n.owner)).Uint(uint64(n.group)).Uint(uint64(n.mode)).
		Uint(uint64(n.modified)).Int(accessed)
	if n.moved != 0 {
		w = w.Uint(n.moved)
	}
	if n.policy != 0 {
		w = w.Uint(uint64(n.policy))
	}
	if n.acl != "" {
		w = w.Text(n.acl)
	}
	if n.storesName() {
		w = w.Text(n.name)
	}
	return w
}

// store replaces an inode's record. An empty one erases it.
func (t *Tree) store(id edit.InodeID, record []byte) {
	if t.v.snapshots > 0 {
		t.preserveInode(id)
	}
	t.v.inodes.Set(t.owner, uint64(id), record)
}

// reparent stores an inode under another parent, or under none.
func (t *Tree) reparent(n *inode, parent edit.InodeID, name string) {
	t.lose(n.id, allLost)
	n.parent, n.name = parent, name
	if n.isFolder || t.v.snapshots > 0 {
		n.moved = t.txid
	}
	t.putInode(n)
}

// putInode stores an inode whose body has not changed.
func (t *Tree) putInode(n *inode) {
	t.store(n.id, append(n.appendHead(make(packed.Writer, 0, usualRecord)), n.body...))
}

func (t *Tree) newInode(id, parent edit.InodeID, name string, access edit.Access) inode {
	n := inode{id: id, parent: parent, name: name, modified: t.now}
	t.setAccess(&n, access)
	return n
}

func (t *Tree) setAccess(n *inode, access edit.Access) {
	n.owner, n.group, n.mode = t.intern(access.Owner), t.intern(access.Group), access.Mode
	var w packed.Writer
	for _, e := range access.ACL {
		w = w.Uint(bit(e.Default, 1<<5) | uint64(e.Type)<<3 | uint64(e.Allow)).Uint(uint64(t.intern(e.Name)))
	}
	n.acl = string(w)
}

func (v *View) access(n *inode) edit.Access {
	access := edit.Access{Owner: v.name(n.owner), Group: v.name(n.group), Mode: n.mode}
	for r := packed.Read(n.acl); r.More(); {
		access.ACL = append(access.ACL, v.readACLEntry(&r))
	}
	return access
}

func (v *View) readACLEntry(r *packed.Reader) edit.ACLEntry {
	flags := r.Uint()
	return edit.ACLEntry{
		Default: flags>>5 != 0, Type: edit.ACLType(flags >> 3 & 3), Allow: edit.Action(flags & 7),
		Name: v.name(nameID(r.Uint())),
	}
}
