package blocks

import (
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Need is what a block is waiting for. The map keeps a queue of the blocks in each need.
type Need uint8

// The needs. Those from Endangered to Unowned are repaired, in this order.
const (
	satisfied  Need = iota
	Endangered      // Too few replicas, and at most one on a node in service.
	Low             // Under a third of its replicas.
	Short           // Too few replicas.
	Misplaced       // All replicas on one rack.
	Surplus         // Too many replicas, or a bad one.
	Unowned         // Replicas of a block that was deleted.
	Lost            // No good replica.
	Open            // Being written or recovered.
	needs
)

// health is a Need and flags. It is stored with each block, so that totals never need a scan.
type health uint8

const (
	needMask health = 0x0f
	safe     health = 1 << 4 // Finished, with the replicas that safe mode waits for.
	damaged  health = 1 << 5 // Finished, with a corrupt or outdated replica.
	single   health = 1 << 6 // Its replication is one.
	future   health = 1 << 7 // A replica has an id or stamp that the namespace has not issued.
)

func (h health) need() Need { return Need(h & needMask) }

// judge works out a record's health. Replicas on dead nodes have been dropped from it.
func (m *Map) judge(r *Record) (h health) {
	if m.futureBytes(r) > 0 {
		h = future
	}
	switch {
	case !r.Owned() && (h == future || r.ID > m.issued.ID):
		return future
	case !r.Owned():
		return health(Unowned)
	case r.Open():
		return h | health(Open)
	}
	var scratch [8]placement.Slot
	serving, readable := scratch[:0], 0
	for _, holding := range r.Holdings {
		if holding.Matches(r.Block) {
			readable++
			if !m.cluster.Node(holding.Node).Retiring {
				serving = append(serving, holding.Node)
			}
		} else if holding.Damaged(r.Block) {
			h |= damaged
		}
	}
	if r.Length == 0 && readable == 0 {
		return h | safe // A client allocated it and wrote nothing.
	}
	if readable >= m.safeReplicas {
		h |= safe
	}
	if r.Replication == 1 {
		h |= single
	}
	return h | health(m.needOf(r, serving, readable))
}

func (m *Map) needOf(r *Record, serving []placement.Slot, readable int) Need {
	have, want := len(serving), int(r.Replication)
	switch {
	case readable == 0:
		return Lost
	case have < want && have <= 1:
		return Endangered
	case have*3 < want:
		return Low
	case have < want:
		return Short
	case want > 1 && !m.cluster.Spread(serving):
		return Misplaced
	case have > want || readable < len(r.Holdings):
		return Surplus
	}
	return satisfied
}

// futureBytes is the size of the largest replica from the future, and at least 1 if there is one.
func (m *Map) futureBytes(r *Record) (bytes int64) {
	for _, holding := range r.Holdings {
		if r.ID > m.issued.ID || holding.Stamp > m.issued.Stamp {
			bytes = max(bytes, holding.Length, 1)
		}
	}
	return bytes
}

// Counts are numbers of blocks.
type Counts struct {
	Finished        int64
	Open            int64
	Safe            int64 // Finished, with the replicas that safe mode waits for.
	UnderReplicated int64 // Readable, but with too few replicas.
	Endangered      int64 // Of those, with at most one replica on a node in service.
	Misplaced       int64
	Corrupt         int64 // With a corrupt or outdated replica.
	Missing         int64 // With no good replica.
	MissingSingle   int64 // Of those, with a replication of one.
	Deleting        int64 // Deleted from the namespace, but not yet from all DataNodes.
	Future          int64 // With a replica whose id or stamp the namespace has not issued.
	FutureBytes     int64
}

// Counts takes constant time.
func (m *Map) Counts() Counts {
	queued := func(need Need) int64 { return int64(m.queues[need].size) }
	c := Counts{
		Finished: m.owned - queued(Open), Open: queued(Open), Missing: queued(Lost), Misplaced: queued(Misplaced),
		UnderReplicated: queued(Endangered) + queued(Low) + queued(Short), Endangered: queued(Endangered),
		Deleting: queued(Unowned), Future: int64(m.future.size), FutureBytes: m.futureTotal,
	}
	for i, count := range m.byHealth {
		h := health(i)
		if h&safe != 0 {
			c.Safe += count
		}
		if h&damaged != 0 {
			c.Corrupt += count
		}
		if h&single != 0 && h.need() == Lost {
			c.MissingSingle += count
		}
	}
	return c
}

// Issued is the highest block id and stamp of some kind.
type Issued struct {
	ID    edit.BlockID
	Stamp edit.Stamp
}
