package namespace

import (
	"fmt"
	"iter"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// OpenFile is a file with a lease.
type OpenFile struct {
	edit.Lease
	ID            edit.InodeID
	Path          string
	Opened        int64 // In milliseconds since 1970.
	Replication   uint16
	BlockSize     int64
	Last          FileBlock  // Zero if the file has no block.
	RecoveryStamp edit.Stamp // Of the latest attempt, while Last is recovered.
	Truncating    bool       // Recovery must cut the replicas to Last.Length.
}

func (f *file) open(path string) OpenFile {
	return OpenFile{
		Lease: f.lease, ID: f.id, Path: path, Opened: f.opened, Replication: f.replication, BlockSize: f.blockSize,
		Last: f.last, RecoveryStamp: f.recoveryStamp, Truncating: f.truncating,
	}
}

func (v *View) openFile(id edit.InodeID) (file, string, bool) {
	f, _ := v.file(id)
	if !f.isOpen {
		return f, "", false
	}
	path, ok := v.Path(id)
	return f, path, ok
}

// OpenFile returns a file by id, if it is open.
func (v *View) OpenFile(id edit.InodeID) (OpenFile, bool) {
	f, path, ok := v.openFile(id)
	if !ok {
		return OpenFile{}, false
	}
	return f.open(path), true
}

// OpenFiles yields the open files with ids above after, in order.
func (v *View) OpenFiles(after edit.InodeID) iter.Seq[OpenFile] {
	return func(yield func(OpenFile) bool) {
		for k := range v.tables[openTable].From(keyOf(after).text("\x00")) {
			if f, ok := v.OpenFile(edit.InodeID(key(k).numberAt(0))); ok && !yield(f) {
				return
			}
		}
	}
}

func checkLease(path string, lease edit.Lease) error {
	if lease.Holder == "" {
		return refuse(InvalidArgument, path, "A client needs a name to write %s", path)
	}
	return checkNames(path, lease.Holder, lease.Machine)
}

// leaseConflict refuses a client who wants a file that is open.
func leaseConflict(action, path string, f *file, wanted edit.Lease) error {
	held := f.open(path)
	err := &Error{Kind: AlreadyOpen, Path: path, Held: &held}
	reason := fmt.Sprintf("this file lease is currently owned by %s on %s", held.Holder, held.Machine)
	switch {
	case held.Holder == wanted.Holder:
		reason, err.Held = wanted.Holder+" is already the current lease holder.", nil
	case held.Last.State == edit.BlockRecovering:
		reason, err.Kind = fmt.Sprintf("another recovery is in progress by %s on %s", held.Holder, held.Machine), Recovering
	}
	err.Message = fmt.Sprintf("Failed to %s %s for %s on %s because %s", action, path, wanted.Holder, wanted.Machine, reason)
	return err
}

// LeaseToRecover checks a request to recover a file's lease. It returns nil if the file is closed.
func (v *View) LeaseToRecover(c *Caller, path string) (*OpenFile, error) {
	p, f, err := v.existingFile(c, path, toChange, 0)
	if err != nil || !f.isOpen {
		return nil, err
	}
	if err := v.require(c, p.chain, edit.Write); err != nil {
		return nil, err
	}
	open := f.open(p.path)
	return &open, nil
}

// BeginRecovery gives the lease to holder and issues a recovery stamp, or closes the file at once if no block is
// being written. It gives no edit if the file is closed or gone.
func (t *Tree) BeginRecovery(c *Caller, id edit.InodeID, holder string) *edit.Edit {
	f, path, ok := t.v.openFile(id)
	switch {
	case !ok:
		return nil
	case !f.last.unfinished():
		return c.edit(id, path, &edit.Close{FileLength: f.length()})
	case checkLease(path, edit.Lease{Holder: holder}) != nil:
		holder = f.lease.Holder // The block's state alone keeps the old writer out.
	}
	return c.edit(id, path, &edit.BeginRecovery{Holder: holder, Stamp: t.v.lastStamp + 1})
}

// EndRecovery closes the file. The block has the recovery's stamp and the agreed length; an empty one is dropped.
// It refuses an attempt that a later one has superseded.
func (t *Tree) EndRecovery(c *Caller, id edit.InodeID, block edit.Block) (*edit.Edit, error) {
	f, path, ok := t.v.openFile(id)
	switch {
	case !ok || f.last.State != edit.BlockRecovering || f.last.ID != block.ID:
		return nil, refuse(Refused, path, "%s of inode %d is not being recovered", blockName(block), id)
	case block.Stamp != f.recoveryStamp:
		return nil, refuse(Refused, path, "The recovery of %s is superseded by the one with stamp %d", blockName(block), f.recoveryStamp)
	case block.Length < 0 || block.Length > MaxBlockLength || f.truncating && block.Length != f.last.Length:
		return nil, refuse(Refused, path, "%s of %s cannot be recovered to %d bytes", blockName(block), path, block.Length)
	}
	return c.edit(id, path, &edit.Close{Stamp: block.Stamp, Length: block.Length, FileLength: f.last.Offset + block.Length}), nil
}

// RaiseFloors makes later block ids and stamps exceed the given ones. It gives no edit if they already do.
func (t *Tree) RaiseFloors(c *Caller, block edit.BlockID, stamp edit.Stamp) *edit.Edit {
	if block <= t.v.lastBlock && stamp <= t.v.lastStamp {
		return nil
	}
	return c.edit(0, "", &edit.RaiseFloors{Block: block, Stamp: stamp})
}
