package namespace

import (
	"fmt"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// Handle is how a writer names its open file: by id, or by path if the id is zero.
type Handle struct {
	ID     edit.InodeID
	Path   string
	Holder string
}

func blockName(b edit.Block) string { return fmt.Sprintf("blk_%d_%d", b.ID, b.Stamp) }

func sameVersion(a, b edit.Block) bool { return a.ID == b.ID && a.Stamp == b.Stamp }

// locateHandle finds a handle's inode, whatever its state.
func (v *View) locateHandle(c *Caller, h Handle) (place, error) {
	if h.ID == 0 {
		return v.existing(c, h.Path, toChange, 0)
	}
	chain, ok := v.chainOf(h.ID)
	if !ok {
		return place{}, refuse(NotFound, h.Path, "File does not exist: %s (inode %d) Holder %s does not have it open.", h.Path, h.ID, h.Holder)
	}
	return place{view: v, path: pathOf(chain), chain: chain}, nil
}

// leased returns the file if the handle holds its lease. A closed file comes with the error.
func (v *View) leased(c *Caller, h Handle) (place, file, error) {
	p, err := v.locateHandle(c, h)
	if err != nil {
		return p, file{}, err
	}
	n := p.deepest()
	if n.isFolder {
		return p, file{}, refuse(LeaseLost, p.path, "INode is not a regular file: %s (inode %d)", p.path, n.id)
	}
	f := n.file()
	switch {
	case !f.isOpen:
		err = refuse(LeaseLost, p.path, "File is not open for writing: %s (inode %d)", p.path, f.id)
	case f.lease.Holder != h.Holder:
		err = refuse(LeaseLost, p.path, "Client (=%s) is not the lease owner (=%s): %s (inode %d)", h.Holder, f.lease.Holder, p.path, f.id)
	case f.last.State == edit.BlockRecovering:
		err = refuse(LeaseLost, p.path, "File is being recovered: %s (inode %d)", p.path, f.id)
	}
	return p, f, err
}

// Writing returns the file if the handle holds its lease.
func (v *View) Writing(c *Caller, h Handle) (OpenFile, error) {
	p, f, err := v.leased(c, h)
	if err != nil {
		return OpenFile{}, err
	}
	return f.open(p.path), nil
}

// checkLength refuses a length that would take back bytes already recorded.
func (f *file) checkLength(path string, length int64) error {
	if length < f.last.Length || length > MaxBlockLength {
		return refuse(Refused, path, "%s of %s holds %d bytes, so its length cannot become %d",
			blockName(f.last.Block), path, f.last.Length, length)
	}
	return nil
}

// AddBlock finishes previous, which is zero if there is none, and starts a block. A repeated call gives no edit:
// its answer is the file's last block.
func (t *Tree) AddBlock(c *Caller, h Handle, previous edit.Block, pipeline []edit.NodeID) (*edit.Edit, error) {
	v := &t.v
	p, f, err := v.leased(c, h)
	if err != nil {
		return nil, err
	}
	writing, matches := f.last.State == edit.BlockWriting, sameVersion(previous, f.last.Block)
	grown := f
	switch {
	case writing && matches:
		if err := f.checkLength(p.path, previous.Length); err != nil {
			return nil, err
		}
		grown.last.Length = previous.Length
	case !writing && (matches || previous.ID == 0): // A client that appends may not know the last block.
	case writing && f.last.Length == 0 && (previous.ID == 0 || sameVersion(previous, v.penultimate(&f).Block)):
		return nil, nil
	default:
		return nil, refuse(Refused, p.path, "Cannot allocate block in %s: passed 'previous' block %s does not match actual "+
			"last block in file %s", p.path, blockName(previous), blockName(f.last.Block))
	}
	if limit := v.options.MaxBlocksPerFile; exceeds(f.blocks+1, limit) {
		return nil, refuse(Refused, p.path, "File has reached the limit on maximum number of blocks "+
			"(dfs.namenode.fs-limits.max-blocks-per-file): %d >= %d", f.blocks, limit)
	}
	op := &edit.AddBlock{PreviousLength: grown.last.Length, ID: v.lastBlock + 1, Stamp: v.lastStamp + 1, Pipeline: slices.Clone(pipeline)}
	grown.last = FileBlock{Offset: grown.length(), State: edit.BlockWriting}
	if err := t.v.checkGrowth(&p, &f, &grown); err != nil {
		return nil, err
	}
	return c.edit(f.id, p.path, op), nil
}

// AbandonBlock drops the block being written. A repeated call gives no edit.
func (t *Tree) AbandonBlock(c *Caller, h Handle, block edit.BlockID) (*edit.Edit, error) {
	p, f, err := t.v.leased(c, h)
	if err != nil || f.last.ID != block || f.last.State != edit.BlockWriting {
		return nil, err
	}
	if err := f.checkLength(p.path, 0); err != nil {
		return nil, err
	}
	return c.edit(f.id, p.path, &edit.AbandonBlock{}), nil
}

// Sync records the length of the block being written, if it has grown.
func (t *Tree) Sync(c *Caller, h Handle, lastLength int64) (*edit.Edit, error) {
	p, f, err := t.v.leased(c, h)
	if err != nil || f.last.State != edit.BlockWriting || lastLength <= f.last.Length {
		return nil, err
	}
	if err := f.checkLength(p.path, lastLength); err != nil {
		return nil, err
	}
	return c.edit(f.id, p.path, &edit.Sync{Length: lastLength}), nil
}

// Complete closes a file. If last is zero, the block being written keeps the length last recorded, so Sync that
// length before telling a client to try again. A repeated call gives no edit.
func (t *Tree) Complete(c *Caller, h Handle, last edit.Block) (*edit.Edit, error) {
	p, f, err := t.v.leased(c, h)
	if f.id != 0 && !f.isOpen && (last.ID == 0 || sameVersion(last, f.last.Block)) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if last.ID == 0 || f.last.State != edit.BlockWriting {
		last = f.last.Block
	}
	if !sameVersion(last, f.last.Block) {
		return nil, refuse(Refused, p.path, "Commit block with mismatching id or stamp. NN has %s, client submits %s",
			blockName(f.last.Block), blockName(last))
	}
	if err := f.checkLength(p.path, last.Length); err != nil {
		return nil, err
	}
	return c.edit(f.id, p.path, &edit.Close{Stamp: last.Stamp, Length: last.Length, FileLength: f.last.Offset + last.Length}), nil
}

// leasedByBlock returns the file whose last block a client is writing.
func (v *View) leasedByBlock(c *Caller, holder string, block edit.BlockID) (place, file, error) {
	value, ok := v.tables[writingTable].Get(keyOf(block))
	if !ok {
		return place{}, file{}, refuse(Refused, "", "blk_%d does not exist or is not under construction.", block)
	}
	r := packed.Read(value)
	p, f, err := v.leased(c, Handle{ID: edit.InodeID(r.Uint()), Path: fmt.Sprintf("the file of blk_%d", block), Holder: holder})
	if err == nil && f.last.ID != block {
		err = refuse(Refused, p.path, "blk_%d is no longer part of %s.", block, p.path)
	}
	return p, f, err
}

// NewStamp issues a stamp for a new pipeline. The block keeps its own, as some clients never use the new one.
func (t *Tree) NewStamp(c *Caller, holder string, block edit.BlockID) (*edit.Edit, error) {
	p, f, err := t.v.leasedByBlock(c, holder, block)
	if err != nil {
		return nil, err
	}
	return c.edit(f.id, p.path, &edit.NewStamp{Stamp: t.v.lastStamp + 1}), nil
}

// UpdatePipeline gives a block the stamp that NewStamp issued.
func (t *Tree) UpdatePipeline(c *Caller, holder string, block edit.Block, pipeline []edit.NodeID) (*edit.Edit, error) {
	p, f, err := t.v.leasedByBlock(c, holder, block.ID)
	if err != nil {
		return nil, err
	}
	if block.Stamp <= f.last.Stamp || block.Stamp > t.v.lastStamp {
		return nil, refuse(Refused, p.path, "The new block %s does not have an issued generation stamp larger than that of "+
			"the last block %s", blockName(block), blockName(f.last.Block))
	}
	if len(pipeline) == 0 {
		return nil, refuse(Refused, p.path, "The new pipeline of %s has no DataNode", blockName(block))
	}
	if err := f.checkLength(p.path, block.Length); err != nil {
		return nil, err
	}
	return c.editOnce(f.id, p.path, &edit.UpdatePipeline{Stamp: block.Stamp, Length: block.Length, Pipeline: slices.Clone(pipeline)}), nil
}
