package fleet

import (
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// AdminState is where a DataNode stands with the operator.
type AdminState uint8

// The states, numbered as in Hadoop's protocol.
const (
	InService AdminState = iota
	Decommissioning
	Decommissioned
)

// Node describes a DataNode at one moment. It never changes: each heartbeat makes a new one.
type Node struct {
	event.Address
	Rack    string
	Version string
	Admin   AdminState
	Dead    bool
	Stale   bool
	Slow    bool // Another live DataNode calls it slow.

	Volumes                   []event.Volume
	Capacity, Used, Remaining int64 // Of the working volumes.
	Transfers, MaxTransfers   int
	Replicas                  int
	PipelineRecoveries        uint64
	Heard                     time.Time // Its last heartbeat.
	Reported                  time.Time // Its last full report.

	memoOnce sync.Once
	memo     any
}

// Name is the node's transfer address, as IP:port.
func (n *Node) Name() string { return hostPort(n.IP, n.TransferPort) }

func hostPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// Memo returns build(n), computed once for each description. A program has room for one kind of memo: the encoding.
func Memo[T any](n *Node, build func(*Node) T) T {
	n.memoOnce.Do(func() { n.memo = build(n) })
	return n.memo.(T)
}

// member is the changing state of a DataNode, under the fleet's lock.
type member struct {
	contact
	slot   placement.Slot
	node   *Node
	status event.Status
	rack   string // Empty until it is resolved.
	admin  AdminState

	heard   time.Time
	silence time.Duration // Since then, counting only the time that we were listening.
	dead    bool
	stale   bool
	away    bool // It said that it was leaving, or the bus has no trace of it.
	slow    bool
	probing atomic.Bool

	sequence uint64 // Of its last update.
	epoch    uint64 // The highest that it has seen.
	reported time.Time
	inStep   bool // The block map has a full report and every update since.
	queued   bool // It is waiting for its report to be pulled.
	pull     *pull
}

// describe passes a member's state on to readers, to placement and to the planner.
func (f *Fleet) describe(m *member) {
	n := &Node{
		Address: m.status.Address, Rack: m.rack, Version: m.status.Version, Admin: m.admin, Dead: m.dead, Stale: m.stale, Slow: m.slow,
		Volumes: m.status.Volumes, Transfers: m.status.Transfers, PipelineRecoveries: m.status.PipelineRecoveries,
		MaxTransfers: m.status.MaxTransfers, Heard: m.heard, Reported: m.reported,
	}
	if n.Rack == "" {
		n.Rack = DefaultRack
	}
	var free int64
	for _, v := range n.Volumes {
		if !v.Failed && !m.dead {
			n.Capacity, n.Used, n.Remaining = n.Capacity+v.Capacity, n.Used+v.Used, n.Remaining+v.Remaining
			free = max(free, v.Remaining)
		}
	}
	if !m.dead {
		n.Replicas = f.blocks.Held(m.slot)
	}
	if m.node == nil || m.node.Address != n.Address {
		f.rename(m, n)
	}
	m.node = n
	f.blocks.SetNode(m.slot, placement.Node{
		Site: placement.Site{Host: n.IP, Rack: n.Rack}, Free: free, Load: n.Transfers,
		Live: !m.dead, Stale: m.stale, Away: m.away, Slow: m.slow && f.options.AvoidSlow,
		Retiring: m.admin != InService || m.rack == "", // A guess at its rack could put all of a block on one.
	})
	f.confirm(m)
}

func (f *Fleet) confirm(m *member) {
	if f.planner != nil {
		f.planner.Confirm(m.slot, m.inStep && m.epoch == f.epoch && !m.dead)
	}
}

// names are the ways in which a client may name a node.
func (n *Node) names() []string {
	return []string{n.Name(), hostPort(n.Hostname, n.TransferPort), n.IP, n.Hostname}
}

// rename indexes a member by its new address. A node that had the address before cannot be serving there now.
func (f *Fleet) rename(m *member, n *Node) {
	if m.node != nil {
		for _, name := range m.node.names() {
			if f.byName[name] == m {
				delete(f.byName, name)
			}
		}
	}
	if old := f.byName[n.Name()]; old != nil && !old.dead {
		f.bury(old, "another DataNode has its address")
	}
	for _, name := range n.names() {
		f.byName[name] = m
	}
}

// Node returns a DataNode that has been heard from, dead or alive, or nil.
func (f *Fleet) Node(id edit.NodeID) *Node {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if m := f.members[id]; m != nil {
		return m.node
	}
	return nil
}

// Nodes returns the DataNodes, dead or alive, in the order in which they were first heard. It leaves out those
// that have been replaced at their address, and those that the include file does not admit.
func (f *Fleet) Nodes() []*Node {
	f.mu.RLock()
	defer f.mu.RUnlock()
	nodes := make([]*Node, 0, len(f.members))
	for _, m := range f.slots[1:] {
		if f.listed(m) {
			nodes = append(nodes, m.node)
		}
	}
	return nodes
}

func (f *Fleet) listed(m *member) bool {
	return !m.dead || f.byName[m.node.Name()] == m && f.hosts.admits(m.node.Address)
}
