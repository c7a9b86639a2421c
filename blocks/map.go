// Package blocks knows where replicas are and plans where they should be. It does no I/O and takes no lock. Long
// jobs come in slices of SliceSize blocks, so that a caller who holds a lock can let others in between.
package blocks

import (
	"slices"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// SliceSize is the most blocks that one call of a long job handles.
const SliceSize = 256

// Map joins the namespace's blocks with the replicas that DataNodes report. Methods that only read may run
// concurrently.
type Map struct {
	cluster      *placement.Cluster
	safeReplicas int
	table        table
	held         []*idSet // By node.
	issued       Issued
	reported     Issued

	queues      [needs]idSet
	future      idSet
	futureSizes map[edit.BlockID]int64
	futureTotal int64
	byHealth    [256]int64
	owned       int64
	reviews     reviews
	scratch     []Holding
}

// NewMap returns an empty map. Change the cluster's nodes only through SetNode from then on.
// A block is safe once it has safeReplicas good replicas.
func NewMap(cluster *placement.Cluster, safeReplicas int) *Map {
	return &Map{
		cluster: cluster, safeReplicas: safeReplicas, futureSizes: map[edit.BlockID]int64{}, scratch: make([]Holding, 0, 16),
		table: table{pages: map[edit.BlockID]*page{}, loose: map[edit.BlockID]*Record{}},
	}
}

// Get returns a copy of a block's record, with the holdings appended to scratch. Those of dead nodes are left out.
func (m *Map) Get(id edit.BlockID, scratch []Holding) Record {
	r, _, _ := m.table.get(id, scratch)
	return Record{r.BlockChange, slices.DeleteFunc(r.Holdings, m.onDeadNode)}
}

func (m *Map) onDeadNode(h Holding) bool { return !m.cluster.Node(h.Node).Live }

// Apply takes a committed edit's effect on a block, and reports whether it finished an open one.
func (m *Map) Apply(change edit.BlockChange) (closed bool) {
	switch change.State {
	case edit.BlockGone:
		change = edit.BlockChange{Block: edit.Block{ID: change.ID}}
	case edit.BlockFinished:
		change.Pipeline = nil
	}
	c := m.open(change.ID)
	closed = c.Open() && change.State == edit.BlockFinished
	c.BlockChange = change
	m.store(&c)
	return closed
}

// SetIssued records the highest id and stamp of the edits applied so far. A replica at or below them whose block
// the namespace does not have is deleted. It returns the job of finding those, which does one slice a call and
// reports whether to go on.
func (m *Map) SetIssued(issued Issued) (review func() bool) {
	m.issued = issued
	scan := &Scan{m: m, set: &m.future}
	return func() bool {
		return scan.slice(func(id edit.BlockID) bool { return id <= issued.ID && m.rejudge(id) })
	}
}

// Reported returns the highest id and stamp that any replica has had.
func (m *Map) Reported() Issued { return m.reported }

// Observe takes a DataNode's latest word on a replica.
func (m *Map) Observe(node placement.Slot, replica event.Replica) {
	c := m.open(replica.ID)
	at, found := c.find(node)
	holding := Holding{Node: node, State: replica.State, Stamp: replica.Stamp, Length: replica.Length}
	switch deleted := replica.State == event.Deleted; {
	case deleted && !found, found && c.Holdings[at] == holding:
		return
	case deleted:
		c.Holdings = slices.Delete(c.Holdings, at, at+1)
		m.heldBy(node).remove(replica.ID)
	case found:
		c.Holdings[at] = holding
	default:
		c.Holdings = slices.Insert(c.Holdings, at, holding)
		m.heldBy(node).add(replica.ID)
	}
	m.reported = Issued{max(m.reported.ID, replica.ID), max(m.reported.Stamp, replica.Stamp)}
	m.store(&c)
}

// Held returns the number of replicas on a node.
func (m *Map) Held(node placement.Slot) int { return m.readHeld(node).size }

func (m *Map) heldBy(node placement.Slot) *idSet {
	for int(node) >= len(m.held) {
		m.held = append(m.held, &idSet{})
	}
	return m.held[node]
}

// readHeld is heldBy for readers, who may change nothing.
func (m *Map) readHeld(node placement.Slot) *idSet {
	if int(node) >= len(m.held) {
		return &idSet{}
	}
	return m.held[node]
}

// change is a record being changed, and how it was counted before.
type change struct {
	Record
	health  health
	existed bool
	owned   bool
}

func (m *Map) open(id edit.BlockID) change {
	r, h, existed := m.table.get(id, m.scratch)
	return change{Record: r, health: h, existed: existed, owned: r.Owned()}
}

// store judges a record and puts it back, keeping the queues and counts in step.
func (m *Map) store(c *change) {
	c.Holdings = slices.DeleteFunc(c.Holdings, func(h Holding) bool {
		dead := m.onDeadNode(h)
		if dead {
			m.heldBy(h.Node).remove(c.ID)
		}
		return dead
	})
	var now health
	if c.Owned() || len(c.Holdings) > 0 {
		now = m.judge(&c.Record)
		m.table.put(&c.Record, now)
		m.byHealth[now]++
	} else if c.existed {
		m.table.remove(c.ID)
	}
	if c.existed {
		m.byHealth[c.health]--
	}
	if c.Owned() && !c.owned {
		m.owned++
	} else if c.owned && !c.Owned() {
		m.owned--
	}
	m.requeue(c, now)
}

func (m *Map) requeue(c *change, now health) {
	if before := c.health.need(); before != now.need() {
		m.queues[before].remove(c.ID)
		if now.need() != satisfied {
			m.queues[now.need()].add(c.ID)
		}
	}
	if c.health&future != 0 {
		m.future.remove(c.ID)
		m.futureTotal -= m.futureSizes[c.ID]
		delete(m.futureSizes, c.ID)
	}
	if now&future != 0 {
		m.future.add(c.ID)
		m.futureSizes[c.ID] = m.futureBytes(&c.Record)
		m.futureTotal += m.futureSizes[c.ID]
	}
}
