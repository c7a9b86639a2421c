package placement

import "slices"

// randomTries is how many random nodes are tried before a list is searched. The search runs only when nearly
// all of the list is unfit.
const randomTries = 16

// Request asks for nodes to take new replicas of one block.
type Request struct {
	Count    int
	Size     int64 // The block's greatest size.
	Writer   Site
	Existing []Slot // Nodes that hold the block, or will. They count toward the racks, and are not returned.
	Favoured []Slot
	Accept   func(Slot) bool // Nil accepts all.
}

// fitness ranks nodes that are able to take a replica.
type fitness int

const (
	unfit   fitness = iota
	overdue         // Stale: better than failing the write, but a client without pipeline recovery will fail on it.
	busy            // Overloaded or slow: better than a replica less, or all replicas on one rack.
	fit
)

// Choose returns up to r.Count nodes, in an order that crosses racks as few times as it can. The first replica
// goes to the writer's node, the second to another rack, and the third to the second's rack.
func (c *Cluster) Choose(r Request) []Slot {
	r.Count = min(r.Count, len(c.all))
	s := choice{Cluster: c, Request: r, taken: append(make([]Slot, 0, len(r.Existing)+r.Count), r.Existing...)}
	for _, slot := range r.Favoured {
		if len(s.taken) < cap(s.taken) && s.fitness(slot) >= busy {
			s.taken = append(s.taken, slot)
		}
	}
	for len(s.taken) < cap(s.taken) && s.addNext() {
		continue
	}
	chosen := s.taken[len(r.Existing):]
	c.chain(chosen)
	return chosen
}

type choice struct {
	*Cluster
	Request
	taken []Slot
}

func (s *choice) addNext() bool {
	anywhere := func(string) bool { return true }
	if len(s.taken) == 0 {
		return s.add(s.hosts[s.Writer.Host], fit, anywhere) || s.add(s.racks[s.Writer.Rack], fit, anywhere) ||
			s.addAny(anywhere) || s.add(s.all, overdue, anywhere)
	}
	last := s.Node(s.taken[len(s.taken)-1]).Rack
	if !s.Spread(s.taken) && s.addAny(func(rack string) bool { return rack != last }) {
		return true
	}
	if len(s.taken) == 2 && s.add(s.racks[last], fit, anywhere) {
		return true
	}
	perRack := (cap(s.taken)-1)/len(s.racks) + 2
	return s.addAny(func(rack string) bool { return s.onRack(s.taken, rack) < perRack }) || s.addAny(anywhere)
}

func (s *choice) addAny(onRack func(string) bool) bool {
	return s.add(s.all, fit, onRack) || s.add(s.all, busy, onRack)
}

// add takes a random node of the list that is fit enough and on an acceptable rack.
func (s *choice) add(list []Slot, least fitness, onRack func(string) bool) bool {
	if len(list) == 0 {
		return false
	}
	tries, at := min(randomTries, 2*len(list)), 0
	for try := range tries + len(list) {
		if try < tries {
			at = s.random(len(list))
		} else {
			at = (at + 1) % len(list)
		}
		if slot := list[at]; onRack(s.Node(slot).Rack) && s.fitness(slot) >= least {
			s.taken = append(s.taken, slot)
			return true
		}
	}
	return false
}

func (s *choice) fitness(slot Slot) fitness {
	node := s.Node(slot)
	switch {
	case !node.inService() || node.Away || node.Free < s.Request.Size || slices.Contains(s.taken, slot) || s.Accept != nil && !s.Accept(slot):
		return unfit
	case node.Stale:
		return overdue
	case node.Slow || s.overloaded(node):
		return busy
	}
	return fit
}

// overloaded takes the average as at least one, or a single transfer would overload a node of an idle cluster.
func (c *Cluster) overloaded(node *Node) bool {
	return c.loadFactor > 0 && float64(node.Load) > c.loadFactor*max(1, float64(c.load)/float64(len(c.all)))
}
