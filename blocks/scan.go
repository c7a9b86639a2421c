package blocks

import (
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Scan walks a set of blocks in ascending order of id. The map may change between its slices.
type Scan struct {
	After edit.BlockID // The last block visited.
	m     *Map
	set   *idSet
}

// Needing starts a scan of the blocks in a need.
func (m *Map) Needing(need Need) *Scan { return &Scan{m: m, set: &m.queues[need]} }

// On starts a scan of the blocks that a node holds.
func (m *Map) On(node placement.Slot) *Scan { return &Scan{m: m, set: m.readHeld(node)} }

// Next visits one slice, and reports whether to go on: not at the end, nor once visit has returned false.
// The record is valid only during the visit.
func (s *Scan) Next(visit func(*Record) bool) bool {
	var r Record
	return s.slice(func(id edit.BlockID) bool {
		r = s.m.Get(id, r.Holdings[:0])
		return visit(&r)
	})
}

func (s *Scan) slice(visit func(edit.BlockID) bool) bool {
	for range SliceSize {
		id, ok := s.set.next(s.After)
		if !ok {
			return false
		}
		if s.After = id; !visit(id) {
			return false
		}
	}
	return true
}

// reviews are the nodes' sets of blocks that must be judged again.
type reviews struct {
	waiting []*idSet
	listed  map[*idSet]bool
	running *Scan
}

func (r *reviews) request(set *idSet) {
	if set.size == 0 || r.listed[set] {
		return
	}
	if r.listed == nil {
		r.listed = map[*idSet]bool{}
	}
	r.listed[set] = true
	r.waiting = append(r.waiting, set)
}

// SetNode adds or updates a DataNode. Its replicas are forgotten if it is dead. Counts and queues follow by Review.
func (m *Map) SetNode(slot placement.Slot, node placement.Node) {
	old, manyRacks := *m.cluster.Node(slot), m.cluster.Racks() > 1
	m.cluster.Set(slot, node)
	if manyRacks != (m.cluster.Racks() > 1) {
		for _, held := range m.held {
			m.reviews.request(held)
		}
	} else if old.Live != node.Live || old.Retiring != node.Retiring || old.Rack != node.Rack {
		m.reviews.request(m.heldBy(slot))
	}
}

// Review judges one slice of the blocks that SetNode affected, and reports whether to go on.
func (m *Map) Review() bool {
	r := &m.reviews
	if r.running == nil {
		if len(r.waiting) == 0 {
			return false
		}
		r.running, r.waiting = &Scan{m: m, set: r.waiting[0]}, r.waiting[1:]
		delete(r.listed, r.running.set)
	}
	if !r.running.slice(m.rejudge) {
		r.running = nil
	}
	return true
}

// rejudge always returns true, to suit a scan.
func (m *Map) rejudge(id edit.BlockID) bool {
	c := m.open(id)
	m.store(&c)
	return true
}

// Report is a stretch of a node's full report: all its replicas with ids above After, up to Through.
type Report struct {
	Node           placement.Slot
	After, Through edit.BlockID
	Replicas       []event.Replica // In ascending order of id.
	// Newer holds the blocks that the node has told of since the report was asked for. The report leaves them be.
	Newer map[edit.BlockID]struct{}
}

// Reconcile consumes one slice of a report, and reports whether to go on. What the map has in that stretch and
// the report has not is forgotten.
func (m *Map) Reconcile(r *Report) bool {
	held := m.heldBy(r.Node)
	for range SliceSize {
		id, known := held.next(r.After)
		replica := event.Replica{Block: edit.Block{ID: id}, State: event.Deleted}
		if len(r.Replicas) > 0 && (!known || r.Replicas[0].ID <= id) {
			replica, r.Replicas = r.Replicas[0], r.Replicas[1:]
		} else if !known || id > r.Through {
			r.After = r.Through
			return false
		}
		r.After = replica.ID
		if _, newer := r.Newer[replica.ID]; !newer {
			m.Observe(r.Node, replica)
		}
	}
	return true
}
