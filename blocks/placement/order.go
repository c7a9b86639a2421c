package placement

import (
	"cmp"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"strings"
)

// distance counts the hops between two sites, up to their common switch and down again.
func distance(a, b Site) int {
	if a == b {
		return 0
	}
	hops := 2
	for a.Rack != b.Rack {
		if len(a.Rack) < len(b.Rack) {
			a, b = b, a
		}
		a.Rack = a.Rack[:max(0, strings.LastIndexByte(a.Rack, '/'))]
		hops++
	}
	return hops
}

// chain orders a pipeline so that each node is followed by the nearest of the rest.
func (c *Cluster) chain(pipeline []Slot) {
	for i := 1; i < len(pipeline)-1; i++ {
		c.sortFrom(c.Node(pipeline[i-1]).Site, pipeline[i:], func(*Node) int { return 0 })
	}
}

var readerSeed = maphash.MakeSeed()

// SortForReader puts the nearest nodes first and those that may not answer last. The order of equals differs by host and
// by draw. With a block's id as the draw, readers are spread, and a host that reads it again finds it in a cache.
func (c *Cluster) SortForReader(reader Site, draw uint64, holders []Slot) {
	order := rand.NewPCG(maphash.String(readerSeed, reader.Host), draw)
	for i := 1; i < len(holders); i++ {
		j := order.Uint64() % uint64(i+1)
		holders[i], holders[j] = holders[j], holders[i]
	}
	c.sortFrom(reader, holders, func(n *Node) int {
		return slices.Index([]bool{n.Away, n.Stale, n.Retiring, n.Slow, true}, true)
	})
}

// sortFrom sorts by falling merit, then by distance.
func (c *Cluster) sortFrom(from Site, slots []Slot, merit func(*Node) int) {
	slices.SortStableFunc(slots, func(x, y Slot) int {
		a, b := c.Node(x), c.Node(y)
		return cmp.Or(merit(b)-merit(a), distance(from, a.Site)-distance(from, b.Site))
	})
}

// Surplus returns the index of the holder whose replica is least missed: one that shares its rack if any does,
// and among those the fullest.
func (c *Cluster) Surplus(holders []Slot) int {
	alone := func(slot Slot) int { return -min(2, c.onRack(holders, c.Node(slot).Rack)) }
	return slices.Index(holders, slices.MinFunc(holders, func(a, b Slot) int {
		return cmp.Or(alone(a)-alone(b), cmp.Compare(c.Node(a).Free, c.Node(b).Free))
	}))
}
