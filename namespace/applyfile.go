package namespace

import (
	"encoding/binary"
	"errors"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

var errFileState = errors.New("the file or its last block is in another state")

// applyToFile changes f, which the caller stores and accounts for.
func (t *Tree) applyToFile(f *file, op edit.Op) error {
	switch op := op.(type) {
	case *edit.SetReplication:
		f.replication = op.Replication
		for b := range t.v.blocks(f, 0) {
			t.changes = append(t.changes, f.change(b))
		}
		return nil
	case *edit.Concat:
		return t.applyConcat(f, op)
	case *edit.Reopen:
		return t.applyReopen(f, op)
	case *edit.Truncate:
		return t.applyTruncate(f, op)
	}
	if !f.isOpen {
		return errFileState
	}
	switch op := op.(type) {
	case *edit.AddBlock:
		t.finishLast(f, f.last.Stamp, op.PreviousLength)
		t.push(f, FileBlock{Block: edit.Block{ID: op.ID, Stamp: op.Stamp}, State: edit.BlockWriting, Pipeline: op.Pipeline})
		t.issue(op.ID, op.Stamp)
		return nil
	case *edit.Close:
		t.finishLast(f, op.Stamp, op.Length)
		t.remove(openTable, keyOf(f.id))
		f.isOpen, f.modified = false, t.now
		return nil
	}
	return t.applyToLastBlock(f, op)
}

func (t *Tree) applyToLastBlock(f *file, op edit.Op) error {
	if !f.last.unfinished() {
		return errFileState
	}
	last := f.last
	switch op := op.(type) {
	case *edit.AbandonBlock:
		t.dropLast(f)
		return nil
	case *edit.NewStamp:
		t.issue(0, op.Stamp)
		return nil
	case *edit.Sync:
		last.Length = op.Length
	case *edit.UpdatePipeline:
		last.Stamp, last.Length, last.Pipeline = op.Stamp, op.Length, op.Pipeline
	case *edit.BeginRecovery:
		last.State = edit.BlockRecovering
		f.lease.Holder, f.recoveryStamp = op.Holder, op.Stamp
		t.issue(0, op.Stamp)
	}
	t.setLast(f, last)
	return nil
}

func (t *Tree) applyReopen(f *file, op *edit.Reopen) error {
	if f.isOpen || op.LastBlock && f.blocks == 0 {
		return errFileState
	}
	t.grant(f, op.Lease)
	if op.LastBlock {
		last := f.last
		last.State, last.Pipeline = edit.BlockWriting, op.Pipeline
		t.setLast(f, last)
	}
	return nil
}

func (t *Tree) applyTruncate(f *file, op *edit.Truncate) error {
	if f.isOpen || op.Length < 0 || op.Length >= f.length() {
		return errFileState
	}
	for f.blocks > 0 && f.last.Offset >= op.Length {
		t.dropLast(f)
	}
	f.modified = t.now
	if last := f.last; last.end() > op.Length && op.Stamp == 0 {
		f.last.Length = op.Length - last.Offset
		f.last.Tail += last.Length - f.last.Length
	} else if last.end() > op.Length {
		t.grant(f, op.Lease)
		f.recoveryStamp, f.truncating = op.Stamp, true
		last.Length, last.Tail, last.State, last.Pipeline = op.Length-last.Offset, 0, edit.BlockRecovering, op.Pipeline
		t.setLast(f, last)
		t.issue(0, op.Stamp)
	}
	return nil
}

func (t *Tree) issue(block edit.BlockID, stamp edit.Stamp) {
	t.v.lastBlock, t.v.lastStamp = max(t.v.lastBlock, block), max(t.v.lastStamp, stamp)
}

func (t *Tree) grant(f *file, lease edit.Lease) {
	f.isOpen, f.lease, f.opened = true, lease, t.now
	t.put(openTable, keyOf(f.id), nil)
}

// setLast records and announces a new condition of the last block.
func (t *Tree) setLast(f *file, b FileBlock) {
	if b.unfinished() && !f.last.unfinished() {
		t.put(writingTable, keyOf(b.ID), make(packed.Writer, 0, binary.MaxVarintLen64).Uint(uint64(f.id)))
	} else if !b.unfinished() && f.last.unfinished() {
		t.remove(writingTable, keyOf(b.ID))
	}
	f.last = b
	t.changes = append(t.changes, f.change(b))
}

// finishLast ends the writing of the last block. An empty block is dropped, as no DataNode need have it.
func (t *Tree) finishLast(f *file, stamp edit.Stamp, length int64) {
	switch {
	case !f.last.unfinished():
	case length == 0:
		t.dropLast(f)
	default:
		t.setLast(f, FileBlock{Block: edit.Block{ID: f.last.ID, Stamp: stamp, Length: length}, Offset: f.last.Offset, State: edit.BlockFinished})
	}
}

// push adds a block after the last, which must be finished.
func (t *Tree) push(f *file, b FileBlock) {
	b.Offset = f.length()
	if f.blocks > 0 {
		t.put(blockTable, blockKey(f.id, b.Offset, f.blocks-1), appendBlock(make(packed.Writer, 0, usualRecord), &f.last))
	}
	f.blocks++
	t.setLast(f, b)
}

// pop takes the last block from a file.
func (t *Tree) pop(f *file) {
	f.last = t.v.penultimate(f)
	if f.blocks--; f.blocks > 0 {
		t.remove(blockTable, blockKey(f.id, f.length(), f.blocks-1))
	}
}

// dropLast takes the last block from a file for good. It dies, unless a snapshot has it.
func (t *Tree) dropLast(f *file) {
	if f.last.Length > 0 && t.v.snapshots > 0 && t.seen(f.id).hasBlock(f.last.ID) {
		t.holdBlock(f, t.txid)
	} else {
		t.bury(f.change(f.last))
	}
	t.pop(f)
}

// bury is the one place where a block dies.
func (t *Tree) bury(b edit.BlockChange) {
	if b.State != edit.BlockFinished {
		t.remove(writingTable, keyOf(b.ID))
	}
	b.State, b.Pipeline = edit.BlockGone, nil
	t.changes = append(t.changes, b)
}
