package namespace

import (
	"iter"
	"math/bits"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// FileBlock is a block with its place in a file.
type FileBlock struct {
	edit.Block
	Offset   int64
	Tail     int64 // Bytes that the replicas hold past Length, since a truncate that spared them for a snapshot.
	State    edit.BlockState
	Pipeline []edit.NodeID // While it is written or recovered.
}

func (b *FileBlock) end() int64 { return b.Offset + b.Length }

// stored is the block as its replicas have it.
func (b *FileBlock) stored() edit.Block {
	return edit.Block{ID: b.ID, Stamp: b.Stamp, Length: b.Length + b.Tail}
}

func (b *FileBlock) unfinished() bool {
	return b.State == edit.BlockWriting || b.State == edit.BlockRecovering
}

// A file's body is:
//
//	replication | block size | blocks | [last block | its offset] | [holder | machine | opened | state | recovery | pipeline]
type file struct {
	inode
	contents

	lease         edit.Lease
	opened        int64
	recoveryStamp edit.Stamp
	truncating    bool
}

// contents is the start of a file's body, and all that a status needs.
type contents struct {
	replication uint16
	blockSize   int64
	blocks      int
	last        FileBlock // Zero if it has no block.
}

func (c *contents) read(r *packed.Reader) {
	c.replication = uint16(r.Uint())
	shift := r.Uint()
	c.blockSize = int64(r.Uint() << shift)
	if c.blocks = int(r.Uint()); c.blocks > 0 {
		c.last = readBlock(r)
		c.last.Offset = int64(r.Uint())
	}
}

func (n *inode) file() (f file) {
	r := packed.Read(n.body)
	f.inode = *n
	f.contents.read(&r)
	if f.isOpen {
		f.lease = edit.Lease{Holder: r.Text(), Machine: r.Text()}
		f.opened = f.modified + r.Int()
		f.last.State, f.recoveryStamp, f.truncating = edit.BlockState(r.Uint()), edit.Stamp(r.Uint()), r.Uint() != 0
		nodes := r.Rest()
		if count := len(nodes) / len(edit.NodeID{}); count > 0 {
			f.last.Pipeline = make([]edit.NodeID, count)
		}
		for i := range f.last.Pipeline {
			nodes = nodes[copy(f.last.Pipeline[i][:], nodes):]
		}
	}
	return f
}

func (f *file) appendTo(w packed.Writer) packed.Writer {
	shift := uint64(bits.TrailingZeros64(uint64(f.blockSize)))
	w = f.appendHead(w).Uint(uint64(f.replication)).Uint(shift).Uint(uint64(f.blockSize) >> shift).Uint(uint64(f.blocks))
	if f.blocks > 0 {
		w = appendBlock(w, &f.last).Uint(uint64(f.last.Offset))
	}
	if f.isOpen {
		w = w.Text(f.lease.Holder).Text(f.lease.Machine).Int(f.opened - f.modified).
			Uint(uint64(f.last.State)).Uint(uint64(f.recoveryStamp)).Uint(bit(f.truncating, 1))
		for _, node := range f.last.Pipeline {
			w = append(w, node[:]...)
		}
	}
	return w
}

func appendBlock(w packed.Writer, b *FileBlock) packed.Writer {
	w = w.Uint(uint64(b.ID - edit.FirstBlockID)).Uint(uint64(b.Stamp)).Uint(uint64(b.Length)<<1 | bit(b.Tail > 0, 1))
	if b.Tail > 0 {
		w = w.Uint(uint64(b.Tail))
	}
	return w
}

func readBlock(r *packed.Reader) FileBlock {
	b := FileBlock{Block: edit.Block{ID: edit.BlockID(r.Uint()) + edit.FirstBlockID, Stamp: edit.Stamp(r.Uint())}, State: edit.BlockFinished}
	length := r.Uint()
	if b.Length = int64(length >> 1); length&1 != 0 {
		b.Tail = int64(r.Uint())
	}
	return b
}

func (t *Tree) putFile(f *file) {
	t.store(f.id, f.appendTo(make(packed.Writer, 0, usualRecord)))
}

func (v *View) file(id edit.InodeID) (file, bool) {
	n, ok := v.inode(id)
	if !ok || n.isFolder {
		return file{}, false
	}
	return n.file(), true
}

func (f *file) length() int64 { return f.last.end() }

// usage is what the file counts for in its parent.
func (f *file) usage() usage {
	reserved := f.length()
	if f.last.unfinished() {
		reserved = f.last.Offset + max(f.last.Length, f.blockSize)
	}
	u := replicas(reserved, f.replication)
	u.files, u.length = 1, f.length()
	return u.under(f.policy)
}

func (f *file) change(b FileBlock) edit.BlockChange {
	return edit.BlockChange{Block: b.stored(), State: b.State, Replication: f.replication, File: f.id, Pipeline: b.Pipeline}
}

func blockKey(id edit.InodeID, end int64, index int) key {
	return keyOf(id).number(uint64(end)).number(uint64(index))
}

func finishedBlock(value string, end int64) FileBlock {
	r := packed.Read(value)
	b := readBlock(&r)
	b.Offset = end - b.Length
	return b
}

// penultimate returns the block before the last, or zero.
func (v *View) penultimate(f *file) FileBlock {
	if f.blocks < 2 {
		return FileBlock{}
	}
	value, _ := v.row(blockTable, blockKey(f.id, f.last.Offset, f.blocks-2))
	return finishedBlock(value, f.last.Offset)
}

// blocks yields the blocks that end past offset, and an unfinished last one in any case.
func (v *View) blocks(f *file, offset int64) iter.Seq[FileBlock] {
	return func(yield func(FileBlock) bool) {
		if f.blocks > 1 && offset < f.last.Offset {
			for k, value := range v.rows(blockTable, blockKey(f.id, offset+1, 0)) {
				if k.numberAt(2) >= uint64(f.blocks-1) {
					break // A snapshot shows this one as the last, in place of one with no bytes yet.
				}
				if !yield(finishedBlock(value, int64(k.numberAt(1)))) {
					return
				}
			}
		}
		if offset < f.length() || f.last.unfinished() {
			yield(f.last)
		}
	}
}

// Blocks yields a file's blocks, from the one that holds offset. A block being written is always yielded.
func (v *View) Blocks(id edit.InodeID, offset int64) iter.Seq[FileBlock] {
	return func(yield func(FileBlock) bool) {
		if f, ok := v.file(id); ok {
			v.blocks(&f, max(offset, 0))(yield)
		}
	}
}

// LastBlock returns a file's last block, if it has any.
func (v *View) LastBlock(id edit.InodeID) (FileBlock, bool) {
	f, _ := v.file(id)
	return f.last, f.blocks > 0
}

// AllBlocks yields every block, those of deleted files that are not yet reclaimed and those of snapshots too.
func (v *View) AllBlocks() iter.Seq[edit.BlockChange] {
	return func(yield func(edit.BlockChange) bool) {
		for k, value := range v.tables[heldBlockTable].From(nil) {
			if !yield(readHeldBlock(k, value)) {
				return
			}
		}
		for id, record := range v.inodes.All() {
			n := readInode(edit.InodeID(id), record)
			if n.isFolder {
				continue
			}
			f := n.file()
			for b := range v.blocks(&f, 0) {
				if !yield(f.change(b)) {
					return
				}
			}
		}
	}
}
