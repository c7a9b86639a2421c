// Package namespace is the file tree as a pure state machine, with no I/O, clock or goroutine.
//
// The operations of a Tree only decide: each gives an edit, or nil when there is nothing to do, or an *Error.
// Apply is the one mutator, for new edits and for replay alike. Reads go to a View, an immutable snapshot.
package namespace

import (
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// RootID is the root folder's id, as in Apache HDFS.
const RootID edit.InodeID = 16385

// firstStamp is the lowest generation stamp, as in Apache HDFS.
const firstStamp edit.Stamp = 1001

// Caller is who makes a request, and when.
type Caller struct {
	User    string
	Groups  []string
	Address string
	Context string
	Call    edit.CallID // Kept only by operations that must take effect at most once.
	Time    int64       // Milliseconds since 1970. Reads ignore it.
}

func (c *Caller) edit(id edit.InodeID, path string, op edit.Op) *edit.Edit {
	return &edit.Edit{Time: c.Time, User: c.User, Address: c.Address, Context: c.Context, Inode: id, Path: path, Op: op}
}

// editOnce is edit for a call that would do harm, or give another answer, if it ran again.
func (c *Caller) editOnce(id edit.InodeID, path string, op edit.Op) *edit.Edit {
	e := c.edit(id, path, op)
	e.Call = c.Call
	return e
}

// View is an immutable state of the namespace, for any number of goroutines.
type View struct {
	options *Options
	hints   *hints // Nil until the first Fork.
	at      uint64 // If not zero, inodes and their rows are read as the snapshot of this txid has them.

	txid         uint64
	lastInode    edit.InodeID
	lastBlock    edit.BlockID
	lastStamp    edit.Stamp
	unreclaimed  int64
	held         Held
	snapshots    int
	nextSnapshot uint64
	sweep        sweep
	names        []string // Users and groups, by nameID. It only grows, so views share it.
	generations  [retryGenerations]generation
	lastEdit     int64 // Its time.

	inodes packed.Dense
	tables [tableCount]packed.Sorted
}

// Tree is the working tree. One goroutine at a time may use it.
type Tree struct {
	v       View
	owner   *packed.Owner
	nameIDs map[string]nameID

	// The edit being applied.
	txid    uint64
	now     int64
	user    string
	changes []edit.BlockChange
	seenBy  map[edit.InodeID]snapshot
}

// Empty returns the namespace at txid 0: a root folder with the given owner and group.
func Empty(owner, group string) *View {
	blank := View{lastInode: RootID, lastBlock: edit.FirstBlockID - 1, lastStamp: firstStamp - 1, names: []string{""}}
	t := blank.Fork(Options{})
	root := folder{inode: t.newInode(RootID, 0, "", edit.Access{Owner: owner, Group: group, Mode: 0o755})}
	quota := unlimited()
	quota.Names = rootNameQuota
	root.setQuota(quota)
	t.putFolder(&root)
	return t.View()
}

// Fork returns a working tree that starts from the view. Its views read by the same options.
func (v *View) Fork(options Options) *Tree {
	t := &Tree{v: *v, owner: new(packed.Owner), nameIDs: make(map[string]nameID, len(v.names)), seenBy: map[edit.InodeID]snapshot{}}
	t.v.options, t.v.hints = &options, new(hints)
	t.v.names = slices.Clip(v.names)
	for id, name := range v.names {
		t.nameIDs[name] = nameID(id)
	}
	return t
}

// View returns the tree's present state, in constant time.
func (t *Tree) View() *View {
	t.owner = new(packed.Owner)
	view := t.v
	return &view
}

// Peek returns a view that follows the tree, for the tree's own goroutine. Unlike View, it costs the next edit no copying.
func (t *Tree) Peek() *View { return &t.v }

// Txid is that of the last edit applied.
func (v *View) Txid() uint64 { return v.txid }

// Totals are figures about the whole namespace.
type Totals struct {
	Files, Folders int64
	Unreclaimed    int64 // Deleted files and folders that still take up room.
	Held           Held  // The part of those that can be undeleted.
	Snapshots      int
	LastBlock      edit.BlockID // The highest issued.
	LastStamp      edit.Stamp   // The highest issued.
}

// Totals takes constant time.
func (v *View) Totals() Totals {
	root, _ := v.inode(RootID)
	all := root.usage()
	return Totals{all.files, all.folders, v.unreclaimed, v.held, v.snapshots, v.lastBlock, v.lastStamp}
}

// nameID stands for the name of a user or a group. Zero is the empty name.
type nameID uint32

func (v *View) name(id nameID) string {
	if int(id) >= len(v.names) {
		return ""
	}
	return v.names[id]
}

func (t *Tree) intern(name string) nameID {
	id, known := t.nameIDs[name]
	if !known {
		id = nameID(len(t.v.names))
		t.nameIDs[name] = id
		t.v.names = append(t.v.names, name)
	}
	return id
}
