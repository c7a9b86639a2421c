package namespace

import (
	"cmp"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Locator returns the DataNodes that hold a finished block. Its error refuses the request as it is.
type Locator func(edit.Block) ([]edit.NodeID, error)

// Append opens a file again, and its last block too unless that is full or newBlock is set.
func (t *Tree) Append(c *Caller, path string, lease edit.Lease, newBlock bool, locate Locator) (*edit.Edit, error) {
	v := &t.v
	p, err := v.resolve(c, path, toChange)
	switch err = cmp.Or(err, checkLease(path, lease)); {
	case err != nil:
		return nil, err
	case !p.found():
		return nil, refuse(NotFound, p.path, "Failed to append to non-existent file %s for client %s", p.path, lease.Machine)
	case p.deepest().isFolder:
		return nil, refuse(Exists, p.path, "Cannot append to directory %s; already exists as a directory.", p.path)
	}
	if err := v.require(c, p.chain, edit.Write); err != nil {
		return nil, err
	}
	f := p.deepest().file()
	if f.isOpen {
		return nil, leaseConflict("APPEND_FILE", p.path, &f, lease)
	}
	op := &edit.Reopen{Lease: lease, NewBlock: newBlock, LastBlock: !newBlock && f.blocks > 0 && f.last.Length < f.blockSize && f.last.Tail == 0}
	if op.LastBlock {
		reopened := f
		reopened.last.State = edit.BlockWriting
		if err := v.checkGrowth(&p, &f, &reopened); err != nil {
			return nil, err
		}
		nodes, err := locate(f.last.Block)
		if err != nil {
			return nil, err
		}
		op.Pipeline = slices.Clone(nodes)
	}
	return c.editOnce(f.id, p.path, op), nil
}

// Truncate shortens a file. With no edit, done is the answer; with one, the answer is !Result.Open.
func (t *Tree) Truncate(c *Caller, path string, length int64, lease edit.Lease, locate Locator) (e *edit.Edit, done bool, err error) {
	if length < 0 {
		return nil, false, refuse(InvalidArgument, path, "Cannot truncate to a negative file size: %d.", length)
	}
	p, f, err := t.v.existingFile(c, path, toChange, edit.Write)
	switch err = cmp.Or(err, checkLease(path, lease)); {
	case err != nil:
		return nil, false, err
	case f.truncating && length == f.length():
		return nil, false, nil
	case f.isOpen:
		return nil, false, leaseConflict("TRUNCATE_FILE", p.path, &f, lease)
	case length == f.length():
		return nil, true, nil
	case length > f.length():
		return nil, false, refuse(InvalidArgument, p.path, "Cannot truncate to a larger file size. Current size: %d, truncate size: %d.",
			f.length(), length)
	}
	op := &edit.Truncate{Length: length}
	if cut := t.v.blockAt(&f, length); cut.Offset < length && !t.v.seen(f.id).hasBlock(cut.ID) {
		nodes, err := locate(cut.stored())
		if err != nil {
			return nil, false, err
		}
		op.Lease, op.Stamp, op.Pipeline = lease, t.v.lastStamp+1, slices.Clone(nodes)
	}
	return c.editOnce(f.id, p.path, op), op.Stamp == 0, nil
}

// blockAt returns the block that holds a byte of the file.
func (v *View) blockAt(f *file, offset int64) FileBlock {
	for b := range v.blocks(f, offset) {
		return b
	}
	return FileBlock{}
}
