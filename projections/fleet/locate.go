package fleet

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// usualReplicas sizes buffers on the stack. More replicas only cost an allocation.
const usualReplicas = 8

// Placement asks for DataNodes to write a block to.
type Placement struct {
	Count    int
	Size     int64         // The block size.
	Writer   string        // The client's IP address; empty to ignore where it is.
	Existing []edit.NodeID // Already in the pipeline. They count toward the racks, and are not returned.
	Excluded []edit.NodeID
	Favoured []string // As host:port or host.
}

// Choose returns up to p.Count nodes in pipeline order: fewer, or none, if no more can take the block.
func (f *Fleet) Choose(p Placement) []*Node {
	f.mu.RLock()
	defer f.mu.RUnlock()
	request := placement.Request{Count: p.Count, Size: p.Size, Writer: f.site(p.Writer), Existing: f.slotsOf(p.Existing)}
	if excluded := f.slotsOf(p.Excluded); len(excluded) > 0 {
		slices.Sort(excluded)
		request.Accept = func(slot placement.Slot) bool {
			_, found := slices.BinarySearch(excluded, slot)
			return !found
		}
		for _, slot := range excluded {
			f.suspect(f.slots[slot]) // The client failed on it: spare the next one.
		}
	}
	for _, name := range p.Favoured {
		if m := f.byName[name]; m != nil {
			request.Favoured = append(request.Favoured, m.slot)
		}
	}
	return f.nodesOf(f.cluster.Choose(request))
}

func (f *Fleet) slotsOf(ids []edit.NodeID) (slots []placement.Slot) {
	for _, id := range ids {
		if m := f.members[id]; m != nil && !m.dead {
			slots = append(slots, m.slot)
		}
	}
	return slots
}

func (f *Fleet) nodesOf(slots []placement.Slot) []*Node {
	nodes := make([]*Node, len(slots))
	for i, slot := range slots {
		nodes[i] = f.slots[slot].node
	}
	return nodes
}

// Locate returns the live nodes to read a block from, the best for the reader's IP address first. If all its
// replicas are bad it returns those, and corrupt.
func (f *Fleet) Locate(id edit.BlockID, reader string) (nodes []*Node, corrupt bool) {
	return f.locate(id, reader, uint64(id))
}

// LocateAfresh is Locate for a reader who gets only the first node. Equals take turns, so that a retry can reach another.
func (f *Fleet) LocateAfresh(id edit.BlockID, reader string) (nodes []*Node, corrupt bool) {
	return f.locate(id, reader, rand.Uint64())
}

func (f *Fleet) locate(id edit.BlockID, reader string, draw uint64) (nodes []*Node, corrupt bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	record := f.blocks.Get(id, make([]blocks.Holding, 0, usualReplicas))
	slots := make([]placement.Slot, 0, usualReplicas)
	switch {
	case record.Open():
		slots = f.writers(&record)
	case record.Owned():
		if slots = f.matching(slots, record.Holdings, record.Block); len(slots) == 0 {
			for _, h := range record.Holdings {
				slots = append(slots, h.Node)
				corrupt = corrupt || h.Damaged(record.Block)
			}
		}
	}
	f.cluster.SortForReader(f.site(reader), draw, slots)
	if record.Open() {
		f.sortForLength(&record, slots)
	}
	return f.nodesOf(slots), corrupt
}

// sortForLength puts a node that may have restarted behind those that have not, and the longest replica first among
// such. Readers take an open block's length from the first node that answers, and a power cut loses flushed bytes.
func (f *Fleet) sortForLength(r *blocks.Record, slots []placement.Slot) {
	merit := func(slot placement.Slot) int64 {
		h, _ := r.Holding(slot)
		switch m := f.slots[slot]; {
		case m.away || m.stale:
			return -1
		case h.State == event.Reloaded || !m.inStep:
			return h.Length
		}
		return math.MaxInt64
	}
	slices.SortStableFunc(slots, func(a, b placement.Slot) int { return cmp.Compare(merit(b), merit(a)) })
}

// writers are the nodes of an open block's pipeline, and any that joined it with a newer stamp.
func (f *Fleet) writers(r *blocks.Record) []placement.Slot {
	slots := f.slotsOf(r.Pipeline)
	for _, h := range r.Holdings {
		at := slices.Index(slots, h.Node)
		if h.State == event.Corrupt && at >= 0 {
			slots = slices.Delete(slots, at, at+1)
		} else if h.State != event.Corrupt && at < 0 && h.Stamp > r.Stamp {
			slots = append(slots, h.Node)
		}
	}
	return slots
}

func (f *Fleet) matching(slots []placement.Slot, holdings []blocks.Holding, block edit.Block) []placement.Slot {
	for _, h := range holdings {
		if h.Matches(block) && !f.deleting(h, block.ID) {
			slots = append(slots, h.Node)
		}
	}
	return slots
}

func (f *Fleet) deleting(h blocks.Holding, id edit.BlockID) bool {
	return f.planner != nil && f.planner.Deleting(h.Node, id)
}

func (f *Fleet) holders(block edit.Block) []placement.Slot {
	return f.matching(nil, f.blocks.Get(block.ID, make([]blocks.Holding, 0, usualReplicas)).Holdings, block)
}

// Holders returns the pipeline for reopening a block: the nodes with a finalized replica of exactly this version,
// whatever edits have been applied. Nodes that seem to be down are left out, unless all do.
func (f *Fleet) Holders(block edit.Block) []edit.NodeID {
	f.mu.RLock()
	defer f.mu.RUnlock()
	slots := f.holders(block)
	f.cluster.SortForReader(placement.Site{}, uint64(block.ID), slots)
	var ids []edit.NodeID
	for _, slot := range slots {
		if m := f.slots[slot]; len(ids) == 0 || !m.stale && !m.away {
			ids = append(ids, m.id)
		}
	}
	return ids
}

// HasReplicas reports whether count nodes have a finalized replica of exactly this version of a block, whatever
// edits have been applied.
func (f *Fleet) HasReplicas(block edit.Block, count int) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return len(f.holders(block)) >= count
}

// AwaitReplicas waits until HasReplicas, or returns false when ctx ends.
func (f *Fleet) AwaitReplicas(ctx context.Context, block edit.Block, count int) bool {
	if f.HasReplicas(block, count) {
		return true
	}
	news := make(chan struct{}, 1)
	f.mu.Lock()
	f.waiters[block.ID] = append(f.waiters[block.ID], news)
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.waiters[block.ID] = slices.DeleteFunc(f.waiters[block.ID], func(c chan struct{}) bool { return c == news })
		if len(f.waiters[block.ID]) == 0 {
			delete(f.waiters, block.ID)
		}
	}()
	for !f.HasReplicas(block, count) {
		select {
		case <-news:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (f *Fleet) notify(id edit.BlockID) {
	for _, news := range f.waiters[id] {
		offer(news, struct{}{})
	}
}
