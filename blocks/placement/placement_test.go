package placement

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

const trials = 200

// grid has node 1 on /r0, node 2 on /r1, and so on round the racks.
func grid(nodes, racks int) *Cluster {
	c := NewCluster(2, rand.New(rand.NewPCG(1, 2)).IntN)
	for i := range nodes {
		c.Set(Slot(i+1), Node{Site: Site{fmt.Sprint("h", i+1), fmt.Sprint("/r", i%racks)}, Free: 100, Live: true})
	}
	return c
}

func (c *Cluster) change(slot Slot, edit func(*Node)) {
	node := *c.Node(slot)
	edit(&node)
	c.Set(slot, node)
}

func TestWritersNodeThenAnotherRackTwice(t *testing.T) {
	c := grid(12, 4)
	seen := map[Slot]bool{}
	for range trials {
		got := c.Choose(Request{Count: 3, Writer: c.Node(5).Site})
		if len(got) != 3 || got[0] != 5 || got[1] == got[2] || c.Node(got[1]).Rack == "/r0" || c.Node(got[1]).Rack != c.Node(got[2]).Rack {
			t.Fatalf("chose %v", got)
		}
		seen[got[1]] = true
	}
	if len(seen) != 9 {
		t.Errorf("the second replica went to %d of the 9 nodes on other racks", len(seen))
	}
}

func TestAPipelineEntersEachRackOnce(t *testing.T) {
	c := grid(12, 3)
	for range trials {
		var racks []string
		for _, slot := range c.Choose(Request{Count: 7}) {
			racks = append(racks, c.Node(slot).Rack)
		}
		visits := len(slices.Compact(slices.Clone(racks)))
		if len(racks) != 7 || visits != len(slices.Compact(slices.Sorted(slices.Values(racks)))) {
			t.Fatalf("racks %v", racks)
		}
	}
}

func TestUnfitNodesAreSkipped(t *testing.T) {
	for name, c := range map[string]struct {
		spoil       func(*Node)
		ifNoOther   bool // Chosen to complete a pipeline.
		ifNoneAtAll bool
	}{
		"dead":       {spoil: func(n *Node) { n.Live = false }},
		"away":       {spoil: func(n *Node) { n.Away = true }},
		"retiring":   {spoil: func(n *Node) { n.Retiring = true }},
		"full":       {spoil: func(n *Node) { n.Free = 9 }},
		"stale":      {spoil: func(n *Node) { n.Stale = true }, ifNoneAtAll: true},
		"slow":       {spoil: func(n *Node) { n.Slow = true }, ifNoOther: true, ifNoneAtAll: true},
		"overloaded": {spoil: func(n *Node) { n.Load = 50 }, ifNoOther: true, ifNoneAtAll: true},
	} {
		cluster := grid(4, 1)
		cluster.change(1, c.spoil)
		chooses := func(r Request) bool {
			r.Size, r.Writer = 10, cluster.Node(1).Site
			return slices.Contains(cluster.Choose(r), 1)
		}
		for range trials {
			if chooses(Request{Count: 3}) {
				t.Fatalf("%s: chosen before three fit nodes", name)
			}
		}
		if got := chooses(Request{Count: 4}); got != c.ifNoOther {
			t.Errorf("%s: completes a pipeline: %v", name, got)
		}
		if got := chooses(Request{Count: 3, Accept: func(s Slot) bool { return s == 1 }}); got != c.ifNoneAtAll {
			t.Errorf("%s: chosen as the only node: %v", name, got)
		}
	}
}

func TestFavouredAndExistingNodes(t *testing.T) {
	c := grid(12, 4)
	c.change(9, func(n *Node) { n.Retiring = true })
	for range trials {
		got := c.Choose(Request{Count: 3, Favoured: []Slot{9, 5, 1, 5}})
		if len(got) != 3 || got[0] != 5 || got[1] != 1 || c.Node(got[2]).Rack == "/r0" {
			t.Fatalf("favouring 5 and 1, both on /r0, chose %v", got)
		}
		if got := c.Choose(Request{Count: 1, Existing: []Slot{2, 6}}); len(got) != 1 || c.Node(got[0]).Rack == "/r1" {
			t.Fatalf("beside two replicas on /r1, chose %v", got)
		}
	}
}

func TestTheOneNodeOnAnotherRackIsFound(t *testing.T) {
	c := grid(500, 1)
	c.change(77, func(n *Node) { n.Rack = "/other" })
	for range trials {
		if got := c.Choose(Request{Count: 3}); len(got) != 3 || !slices.Contains(got, 77) {
			t.Fatalf("chose %v", got)
		}
	}
}

func TestTheWorkOfChoosingDoesNotGrowWithTheCluster(t *testing.T) {
	looks := func(nodes int) (count int) {
		c := grid(nodes, nodes/10)
		for range trials {
			c.Choose(Request{Count: 3, Accept: func(Slot) bool { count++; return true }})
		}
		return count
	}
	if small, large := looks(50), looks(5000); large > small*11/10 {
		t.Errorf("looked at %d nodes among 5000, and %d among 50", large, small)
	}
}

func TestReadersGetTheNearestFirst(t *testing.T) {
	c := grid(6, 1)
	for slot, rack := range map[Slot]string{1: "/a/1", 2: "/a/1", 3: "/a/2", 4: "/b/1", 5: "/a/1", 6: "/a/1"} {
		c.change(slot, func(n *Node) { n.Rack, n.Retiring, n.Stale = rack, slot == 5, slot == 6 })
	}
	first := func(host string, block uint64) Slot {
		holders := []Slot{6, 5, 4, 3, 2, 1}
		c.SortForReader(Site{host, "/a/1"}, block, holders)
		return holders[0]
	}
	byBlock, byHost := map[Slot]bool{}, map[Slot]bool{}
	for block := range uint64(trials) {
		holders := []Slot{6, 5, 4, 3, 2, 1}
		if c.SortForReader(c.Node(1).Site, block, holders); !slices.Equal(holders, []Slot{1, 2, 3, 4, 5, 6}) {
			t.Fatalf("order %v", holders)
		}
		sent := first("client", block)
		if again := first("client", block); again != sent {
			t.Fatalf("a host was sent to %d and then to %d for one block", sent, again)
		}
		byBlock[sent], byHost[first(fmt.Sprint("client", block), 1)] = true, true
	}
	if want := map[Slot]bool{1: true, 2: true}; !maps.Equal(byBlock, want) || !maps.Equal(byHost, want) {
		t.Errorf("on the rack of 1 and 2, one host's blocks went to %v, and one block's readers to %v", byBlock, byHost)
	}
}

func TestASurplusReplicaNeverCostsARack(t *testing.T) {
	c := grid(6, 2)
	c.change(2, func(n *Node) { n.Free = 1 })
	c.change(3, func(n *Node) { n.Free = 50 })
	if got := c.Surplus([]Slot{1, 2, 3, 5}); got != 2 {
		t.Errorf("gave up index %d, not the fullest of the crowded rack", got)
	}
}

func BenchmarkChoose(b *testing.B) {
	for _, nodes := range []int{50, 5000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			c := grid(nodes, nodes/10)
			for b.Loop() {
				c.Choose(Request{Count: 3, Writer: c.Node(7).Site})
			}
		})
	}
}
