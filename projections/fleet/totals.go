package fleet

import (
	"iter"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Totals are figures about all DataNodes and blocks.
type Totals struct {
	blocks.Counts
	Copying int // Blocks being copied.

	Live, Dead, Stale, Decommissioning int
	Reporting                          int // Live nodes whose full report is still to come.
	Racks                              int
	// Capacity and Remaining cover the live nodes in service; Used covers those being decommissioned too.
	Capacity, Used, Remaining int64

	// Highest is the highest id and stamp that any DataNode has reported. A restored namespace must start above them.
	Highest blocks.Issued
}

// Totals takes time in proportion to the number of DataNodes.
func (f *Fleet) Totals() Totals {
	f.mu.RLock()
	defer f.mu.RUnlock()
	t := Totals{Counts: f.blocks.Counts(), Racks: f.cluster.Racks(), Highest: f.blocks.Reported()}
	if f.planner != nil {
		t.Copying = f.planner.Copying()
	}
	for _, m := range f.slots[1:] {
		if m.dead {
			t.Dead += count(f.listed(m))
			continue
		}
		t.Live++
		t.Stale += count(m.stale)
		t.Decommissioning += count(m.admin == Decommissioning)
		t.Reporting += count(!m.inStep)
		if m.admin == InService {
			t.Capacity, t.Remaining = t.Capacity+m.node.Capacity, t.Remaining+m.node.Remaining
		}
		if m.admin != Decommissioned {
			t.Used += m.node.Used
		}
	}
	return t
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (f *Fleet) nextNeeding(need blocks.Need, after edit.BlockID) (slice []edit.BlockChange, last edit.BlockID, more bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	scan := f.blocks.Needing(need)
	scan.After = after
	more = scan.Next(func(r *blocks.Record) bool { slice = append(slice, r.BlockChange); return true })
	return slice, scan.After, more
}

// Needing yields the blocks in a need, with ids above after, in order. No lock is held while it yields.
func (f *Fleet) Needing(need blocks.Need, after edit.BlockID) iter.Seq[edit.BlockChange] {
	return func(yield func(edit.BlockChange) bool) {
		for at, more := after, true; more; {
			var slice []edit.BlockChange
			slice, at, more = f.nextNeeding(need, at)
			for _, block := range slice {
				if !yield(block) {
					return
				}
			}
		}
	}
}

// Inspection is the state of a block's replicas on live nodes.
type Inspection struct {
	edit.BlockChange         // Only its ID is set if the namespace does not have the block.
	Good             []*Node // For an open block, those that write it.
	Corrupt          []*Node // Corrupt or outdated.
	Misplaced        bool    // The good replicas in service are all on one rack, and need not be.
}

// Inspect describes a block for an operator.
func (f *Fleet) Inspect(id edit.BlockID) Inspection {
	f.mu.RLock()
	defer f.mu.RUnlock()
	r := f.blocks.Get(id, nil)
	if r.Open() {
		return Inspection{BlockChange: r.BlockChange, Good: f.nodesOf(f.writers(&r))}
	}
	good := f.matching(nil, r.Holdings, r.Block)
	i := Inspection{BlockChange: r.BlockChange, Good: f.nodesOf(good)}
	serving := good[:0]
	for _, slot := range good {
		if f.slots[slot].admin == InService {
			serving = append(serving, slot)
		}
	}
	i.Misplaced = r.Replication > 1 && len(serving) > 0 && !f.cluster.Spread(serving)
	for _, h := range r.Holdings {
		if h.Damaged(r.Block) {
			i.Corrupt = append(i.Corrupt, f.slots[h.Node].node)
		}
	}
	return i
}
