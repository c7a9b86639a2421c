// Package placement chooses DataNodes: for new replicas, for readers, and to give up a surplus replica.
// It does no I/O, and a choice takes the same time in a cluster of any size.
package placement

import (
	"math"
	"slices"
)

// Slot is a DataNode's short name within one NameNode process. Zero is no node.
type Slot uint16

// MaxSlot is the most DataNodes that a NameNode can meet between two restarts.
const MaxSlot = math.MaxUint16

// Site is where a DataNode or a client is.
type Site struct {
	Host string
	Rack string // A path such as /hall1/rack7; empty if unknown.
}

// Node is what placement knows of a DataNode.
type Node struct {
	Site
	Free     int64 // The most bytes that one volume can take.
	Load     int   // Transfers in progress.
	Live     bool  // Its replicas count.
	Stale    bool  // Its heartbeats are overdue.
	Away     bool  // It is known not to be serving, though not yet counted dead.
	Retiring bool  // It is being decommissioned, or has been.
	Slow     bool
}

func (n *Node) inService() bool { return n.Live && !n.Retiring }

// Cluster indexes the DataNodes by host and rack. Only Set changes it; the rest may run concurrently.
type Cluster struct {
	loadFactor float64
	random     func(n int) int
	nodes      []Node

	// These cover the nodes in service.
	all   []Slot
	racks map[string][]Slot
	hosts map[string][]Slot
	load  int
}

// NewCluster returns an empty cluster. A node is overloaded above loadFactor times the average load, or never
// if that is zero. random gives a number below n.
func NewCluster(loadFactor float64, random func(n int) int) *Cluster {
	return &Cluster{loadFactor: loadFactor, random: random, nodes: make([]Node, 1), racks: map[string][]Slot{}, hosts: map[string][]Slot{}}
}

// Node returns a node as last set, which the caller must not change. A slot never set is a dead node.
func (c *Cluster) Node(slot Slot) *Node {
	if int(slot) >= len(c.nodes) {
		slot = 0
	}
	return &c.nodes[slot]
}

// Size is the number of nodes in service.
func (c *Cluster) Size() int { return len(c.all) }

// Racks is the number of racks with a node in service.
func (c *Cluster) Racks() int { return len(c.racks) }

// Set adds or updates a node.
func (c *Cluster) Set(slot Slot, node Node) {
	for int(slot) >= len(c.nodes) {
		c.nodes = append(c.nodes, Node{})
	}
	old := c.nodes[slot]
	c.nodes[slot] = node
	moved := old.Site != node.Site || old.inService() != node.inService()
	if old.inService() {
		c.load -= old.Load
		if moved {
			c.all = without(c.all, slot)
			unlist(c.racks, old.Rack, slot)
			unlist(c.hosts, old.Host, slot)
		}
	}
	if node.inService() {
		c.load += node.Load
		if moved {
			c.all = append(c.all, slot)
			c.racks[node.Rack] = append(c.racks[node.Rack], slot)
			c.hosts[node.Host] = append(c.hosts[node.Host], slot)
		}
	}
}

// Spread reports whether replicas on these nodes outlast the loss of a rack, or cannot be made to.
func (c *Cluster) Spread(holders []Slot) bool {
	return len(c.racks) < 2 || len(holders) > 0 && c.onRack(holders, c.Node(holders[0]).Rack) < len(holders)
}

func (c *Cluster) onRack(slots []Slot, rack string) (count int) {
	for _, slot := range slots {
		if c.Node(slot).Rack == rack {
			count++
		}
	}
	return count
}

func without(slots []Slot, slot Slot) []Slot {
	at := slices.Index(slots, slot)
	return slices.Delete(slots, at, at+1)
}

func unlist(index map[string][]Slot, key string, slot Slot) {
	if index[key] = without(index[key], slot); len(index[key]) == 0 {
		delete(index, key)
	}
}
