package blocks

import (
	"math/bits"
	"slices"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const (
	pageIDs       = 64 // A full page's entries fill one of the allocator's size classes exactly.
	packedHolders = 3
)

// table stores records. Nearly all are of finished blocks with up to three matching replicas: those are packed
// into 28 bytes with no pointer. The rest are kept loose, as they are.
type table struct {
	pages map[edit.BlockID]*page
	loose map[edit.BlockID]*Record
}

// page holds the entries of pageIDs consecutive ids, with no room for absent ones.
type page struct {
	present uint64
	entries []entry
}

type entry struct {
	stamp, length, file uint48
	replication         uint16 // Zero if the namespace does not have the block.
	holders             [packedHolders]placement.Slot
	health              health
	loose               bool
}

type uint48 [3]uint16

func to48(v uint64) uint48   { return uint48{uint16(v), uint16(v >> 16), uint16(v >> 32)} }
func (u uint48) get() uint64 { return uint64(u[0]) | uint64(u[1])<<16 | uint64(u[2])<<32 }

func (p *page) find(id edit.BlockID) (at int, bit uint64) {
	bit = 1 << (id % pageIDs)
	return bits.OnesCount64(p.present & (bit - 1)), bit
}

// get returns a copy of a block's record, with the holdings appended to scratch.
func (t *table) get(id edit.BlockID, scratch []Holding) (r Record, h health, found bool) {
	r.ID, r.Holdings = id, scratch
	p := t.pages[id/pageIDs]
	if p == nil {
		return r, 0, false
	}
	at, bit := p.find(id)
	if p.present&bit == 0 {
		return r, 0, false
	}
	e := &p.entries[at]
	if e.loose {
		loose := t.loose[id]
		return Record{loose.BlockChange, append(scratch, loose.Holdings...)}, e.health, true
	}
	stamp, length := edit.Stamp(e.stamp.get()), int64(e.length.get())
	if e.replication > 0 {
		r.State, r.Stamp, r.Length, r.Replication, r.File = edit.BlockFinished, stamp, length, e.replication, edit.InodeID(e.file.get())
	}
	for _, node := range e.holders {
		if node != 0 {
			scratch = append(scratch, Holding{Node: node, State: event.Finalized, Stamp: stamp, Length: length})
		}
	}
	r.Holdings = scratch
	return r, e.health, true
}

// put stores a record, which must be owned or have a holding.
func (t *table) put(r *Record, h health) {
	p := t.pages[r.ID/pageIDs]
	if p == nil {
		p = &page{}
		t.pages[r.ID/pageIDs] = p
	}
	at, bit := p.find(r.ID)
	if p.present&bit == 0 {
		p.present |= bit
		p.entries = slices.Insert(p.entries, at, entry{})
	}
	e := pack(r)
	e.health = h
	switch wasLoose := p.entries[at].loose; {
	case e.loose && wasLoose:
		loose := t.loose[r.ID]
		*loose = Record{r.BlockChange, append(loose.Holdings[:0], r.Holdings...)}
	case e.loose:
		t.loose[r.ID] = &Record{r.BlockChange, slices.Clone(r.Holdings)}
	case wasLoose:
		delete(t.loose, r.ID)
	}
	p.entries[at] = e
}

func pack(r *Record) entry {
	version := r.Block
	if !r.Owned() {
		version = r.Holdings[0].replica(r.ID).Block
	}
	tooLarge := (uint64(version.Stamp)|uint64(version.Length)|uint64(r.File))>>48 != 0
	if tooLarge || r.Open() || r.Owned() && r.Replication == 0 || len(r.Holdings) > packedHolders {
		return entry{loose: true}
	}
	e := entry{stamp: to48(uint64(version.Stamp)), length: to48(uint64(version.Length)), file: to48(uint64(r.File)), replication: r.Replication}
	for i, h := range r.Holdings {
		if !h.Matches(version) {
			return entry{loose: true}
		}
		e.holders[i] = h.Node
	}
	return e
}

// remove drops a record that is present.
func (t *table) remove(id edit.BlockID) {
	p := t.pages[id/pageIDs]
	at, bit := p.find(id)
	p.entries = deleteAt(p.entries, at)
	delete(t.loose, id)
	if p.present &^= bit; p.present == 0 {
		delete(t.pages, id/pageIDs)
	}
}
