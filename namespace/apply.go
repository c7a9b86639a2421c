package namespace

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Result is what the reply to an edit needs. A retry gets the same.
type Result struct {
	// Status is the file's, after a create or an append.
	Status Status
	// Block is the file's last, if it is being written or recovered. After NewStamp it bears the new stamp.
	Block *FileBlock
	// Snapshot is the name of the one that was created.
	Snapshot string
	// Open says that the file is open now: after a truncate or BeginRecovery, its last block awaits recovery.
	Open bool
}

// Apply is the only mutator. It returns the edit's result and its effects on blocks. An error means that the edit
// does not belong to this history, and that nothing has changed.
func (t *Tree) Apply(txid uint64, e *edit.Edit) (Result, []edit.BlockChange, error) {
	if txid <= t.v.txid {
		return Result{}, nil, fmt.Errorf("apply txid %d: the namespace is already at txid %d", txid, t.v.txid)
	}
	t.txid, t.now, t.user, t.changes = txid, e.Time, e.User, nil
	if len(t.seenBy) > usualSeen { // Clearing takes as long as the map was ever large.
		t.seenBy = map[edit.InodeID]snapshot{}
	}
	clear(t.seenBy)
	var written file
	if err := t.apply(e, &written); err != nil {
		return Result{}, nil, fmt.Errorf("apply txid %d, %v of %q (inode %d): %w", txid, e.Op.Kind(), e.Path, e.Inode, err)
	}
	t.v.txid = txid
	outcome := t.v.outcome(e.Op, &written)
	t.remember(e.Call, outcome)
	return t.v.result(outcome), t.changes, nil
}

// Skip accounts for a txid that holds no edit, such as a writer's marker.
func (t *Tree) Skip(txid uint64) { t.v.txid = max(t.v.txid, txid) }

// apply leaves in f the file that the edit has written, if any.
func (t *Tree) apply(e *edit.Edit, f *file) error {
	switch op := e.Op.(type) {
	case *edit.Mkdir:
		return t.applyMkdir(e, op)
	case *edit.Create:
		return t.applyCreate(e, op, f)
	case *edit.Reclaim:
		t.applyReclaim(op)
		return nil
	case *edit.Undelete:
		return t.applyUndelete(e, op)
	case *edit.Purge:
		t.applyPurge(op)
		return nil
	case *edit.FinishHeld:
		return t.applyFinishHeld(e.Inode, op)
	case *edit.RaiseFloors:
		t.issue(op.Block, op.Stamp)
		return nil
	}
	n, ok := t.v.inode(e.Inode)
	if !n.storesName() || e.Op.Kind() == edit.KindRename || e.Op.Kind() == edit.KindDelete {
		ok = ok && t.v.confirmName(&n, e.Path)
	}
	if !ok {
		return errors.New("there is no such inode")
	}
	switch op := e.Op.(type) {
	case *edit.Rename:
		return t.applyRename(&n, op)
	case *edit.Delete:
		if n.usage().snapshots > 0 {
			return errSnapshotState
		}
		t.detach(&n, e.Path)
		return nil
	case *edit.AllowSnapshot, *edit.CreateSnapshot, *edit.RenameSnapshot, *edit.DeleteSnapshot:
		return t.applySnapshot(&n, op)
	case *edit.SetQuota:
		return t.applyQuota(&n, op)
	case *edit.SetAccess, *edit.SetTimes, *edit.SetPolicy, *edit.SetXAttr, *edit.RemoveXAttr:
		t.applyAttribute(&n, op)
		return nil
	}
	if n.isFolder {
		return errors.New("it is a folder")
	}
	*f = n.file()
	before := f.usage()
	if err := t.applyToFile(f, e.Op); err != nil {
		return err
	}
	if t.putFile(f); f.length() < before.length {
		t.lose(f.id, f.length())
	}
	if after := f.usage(); after != before || e.Op.Kind() == edit.KindSetReplication {
		t.propagate(f.parent, after.minus(before), entriesKept)
	}
	return nil
}

// confirmName gives an inode the name that ends its path, and reports whether its parent knows it by that name.
func (v *View) confirmName(n *inode, path string) bool {
	_, n.name = splitPath(path)
	listed, ok := v.child(n.parent, n.name)
	return ok && listed.id == n.id
}

func (t *Tree) applyMkdir(e *edit.Edit, op *edit.Mkdir) error {
	names, err := t.claim(e, op.Parent, len(op.Folders), 0)
	if err == nil {
		t.addFolders(op.Parent, names, op.Folders, usage{})
	}
	return err
}

func (t *Tree) applyCreate(e *edit.Edit, op *edit.Create, f *file) error {
	names, err := t.claim(e, op.Parent, len(op.Folders)+1, op.Replaces)
	if err != nil {
		return err
	}
	parent := op.Parent
	if len(op.Folders) > 0 {
		parent = e.Inode - 1
	}
	*f = file{inode: t.newInode(e.Inode, parent, names[len(op.Folders)], op.Access), contents: contents{replication: op.Replication, blockSize: op.BlockSize}}
	f.accessed, f.policy = t.now, op.Policy
	t.grant(f, op.Lease)
	t.putFile(f)
	t.putEntry(&f.inode)
	t.addFolders(op.Parent, names, op.Folders, f.usage())
	t.v.lastInode = e.Inode
	return nil
}

// claim makes room below parent for the last count components of an edit's path, and returns them.
func (t *Tree) claim(e *edit.Edit, parent edit.InodeID, count int, replaces edit.InodeID) ([]string, error) {
	if count == 0 || count > strings.Count(e.Path, "/") || e.Inode != t.v.lastInode+edit.InodeID(count) {
		return nil, fmt.Errorf("%d new inodes cannot follow inode %d", count, t.v.lastInode)
	}
	if n, _ := t.v.inode(parent); !n.isFolder {
		return nil, fmt.Errorf("its parent, inode %d, is no folder", parent)
	}
	names, rest := make([]string, count), e.Path
	for i := count - 1; i >= 0; i-- {
		rest, names[i] = splitPath(rest)
	}
	return names, t.vacate(parent, names[0], replaces, e.Path)
}

// vacate deletes what an edit replaces, after checking that just this, or nothing, has the name.
func (t *Tree) vacate(parent edit.InodeID, name string, replaces edit.InodeID, path string) error {
	old, exists := t.v.child(parent, name)
	if old.id != replaces {
		return fmt.Errorf("%q is inode %d, where %d was expected", name, old.id, replaces)
	}
	if exists {
		t.detach(&old, path)
	}
	return nil
}

// addFolders nests new folders under parent. The innermost holds one inode of the given usage, unless that is zero.
func (t *Tree) addFolders(parent edit.InodeID, names []string, folders []edit.Access, inner usage) {
	first := t.v.lastInode + 1
	for i := len(folders) - 1; i >= 0; i-- {
		id := first + edit.InodeID(i)
		f := folder{inode: t.newInode(id, id-1, names[i], folders[i]), touched: t.txid, below: inner}
		if i == 0 {
			f.parent = parent
		}
		if inner.names() > 0 {
			f.children = 1
		}
		t.putFolder(&f)
		t.putEntry(&f.inode)
		inner = f.usage()
	}
	t.v.lastInode += edit.InodeID(len(folders))
	t.propagate(parent, inner, entryAdded)
}

func (t *Tree) applyQuota(n *inode, op *edit.SetQuota) error {
	if !n.isFolder {
		return errors.New("it is a file")
	}
	f := n.folder()
	f.setQuota(op.Quota)
	t.putFolder(&f)
	t.touch(n)
	return nil
}

func (t *Tree) applyAttribute(n *inode, op edit.Op) {
	switch op := op.(type) {
	case *edit.SetAccess:
		t.setAccess(n, op.Access)
	case *edit.SetTimes:
		if op.Modified >= 0 {
			n.modified = op.Modified
		}
		if op.Accessed >= 0 {
			n.accessed = op.Accessed
		}
	case *edit.SetPolicy:
		before := n.usage()
		n.policy = op.Policy
		t.propagate(n.parent, n.usage().minus(before), entriesKept)
	case *edit.SetXAttr:
		n.hasXAttrs = true
		t.put(xattrTable, xattrKey(n.id, op.XAttr), []byte(op.XAttr.Value))
	case *edit.RemoveXAttr:
		t.remove(xattrTable, xattrKey(n.id, edit.XAttr{Space: op.Space, Name: op.Name}))
	}
	t.putInode(n)
	if op.Kind() != edit.KindSetTimes {
		t.touch(n)
	}
}
