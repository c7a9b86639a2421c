package blocks

import (
	"maps"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// A round looks at this many slices of each queue, and one more for every nodesPerSlice DataNodes. The next round
// goes on from there, so blocks that cannot be helped do not starve the rest.
const (
	slicesPerQueue = 16
	nodesPerSlice  = 32
)

// Limits throttle repair.
type Limits struct {
	Streams       int           // Copies that one node sends at once.
	UrgentStreams int           // The same, for endangered blocks and from nodes being decommissioned.
	Deletions     int           // Unanswered deletions on one node.
	CopyTimeout   time.Duration // After which another copy is ordered.
}

// Order is the work of one command.
type Order struct {
	Node   placement.Slot
	Number uint64
	Delete []event.Replica
	Copy   []Copy
}

// Copy is a block to send through a pipeline of targets.
type Copy struct {
	Block   edit.Block
	Targets []placement.Slot
}

// Planner decides which replicas to copy and to delete. It lasts for one epoch of the active NameNode.
type Planner struct {
	blocks   *Map
	limits   Limits
	command  uint64
	accounts map[placement.Slot]*account
	copied   map[edit.BlockID]struct{}
	deferred map[edit.BlockID]time.Time
	scans    [needs]*Scan

	// The round in progress.
	now    time.Time
	need   Need
	slices int
	orders []Order
}

// NewPlanner returns a planner for which no node is confirmed yet.
func NewPlanner(m *Map, limits Limits) *Planner {
	p := &Planner{
		blocks: m, limits: limits, need: Lost,
		accounts: map[placement.Slot]*account{}, copied: map[edit.BlockID]struct{}{}, deferred: map[edit.BlockID]time.Time{},
	}
	for need := range needs {
		p.scans[need] = m.Needing(need)
	}
	return p
}

// BeginRound starts a pass over the queues, the most endangered blocks first.
func (p *Planner) BeginRound(now time.Time) {
	p.now, p.need, p.slices = now, Endangered, 0
	maps.DeleteFunc(p.deferred, func(_ edit.BlockID, until time.Time) bool { return !now.Before(until) })
}

// Step plans one slice of the round, and reports whether to go on. The orders count as sent.
func (p *Planner) Step() (orders []Order, more bool) {
	if p.need > Unowned {
		return nil, false
	}
	scan := p.scans[p.need]
	atEnd := !scan.Next(func(r *Record) bool { p.plan(r); return true })
	if atEnd {
		scan.After = 0
	}
	if p.slices++; atEnd || p.slices >= slicesPerQueue+p.blocks.cluster.Size()/nodesPerSlice {
		p.need, p.slices = p.need+1, 0
	}
	orders, p.orders = p.orders, nil
	return orders, p.need <= Unowned
}

func (p *Planner) plan(r *Record) {
	_, copying := p.copied[r.ID]
	if _, deferred := p.deferred[r.ID]; deferred {
		return
	}
	if !r.Owned() {
		for _, h := range r.Holdings {
			p.delete(r.ID, h)
		}
		return
	}
	if copying {
		return
	}
	c := p.census(r)
	want := int(r.Replication)
	stuck := false
	if len(c.serving) < want || want > 1 && !p.blocks.cluster.Spread(c.serving) {
		stuck = p.replicate(r, &c)
	}
	if _, copying = p.copied[r.ID]; !copying {
		p.trim(r, c.survivors)
	}
	if len(c.survivors) == 0 {
		return // A bad replica may be all that is left of the data.
	}
	for _, h := range c.bad {
		// A bad replica goes once the good ones are complete, or to make room for one. An outdated one is no use.
		if h.Stamp < r.Stamp || len(c.survivors) >= want || stuck && !c.deleting {
			c.deleting = p.delete(r.ID, h) || c.deleting
		}
	}
}

// census sorts a finished block's replicas, leaving out those being deleted.
type census struct {
	serving   []placement.Slot // Good, on nodes in service.
	survivors []placement.Slot // Of those, the ones that are surely there.
	sources   []placement.Slot // Good and surely there, on any node.
	bad       []Holding
	deleting  bool
}

func (p *Planner) census(r *Record) (c census) {
	for _, h := range r.Holdings {
		switch {
		case p.Deleting(h.Node, r.ID):
			c.deleting = true
		case !h.Matches(r.Block):
			c.bad = append(c.bad, h)
		default:
			reliable := p.reliable(h.Node)
			if reliable {
				c.sources = append(c.sources, h.Node)
			}
			if !p.blocks.cluster.Node(h.Node).Retiring {
				c.serving = append(c.serving, h.Node)
				if reliable {
					c.survivors = append(c.survivors, h.Node)
				}
			}
		}
	}
	if len(c.survivors) == 0 && len(c.serving) == 0 && len(c.sources) > 0 {
		c.survivors = c.sources[:1] // Or bad replicas on all other nodes would hold up a decommission for ever.
	}
	return c
}

// replicate orders a copy if a source is free, and reports whether it is stuck for want of a target.
func (p *Planner) replicate(r *Record, c *census) (stuck bool) {
	source := p.freeSource(c.sources)
	if source == 0 {
		return false
	}
	cluster, missing := p.blocks.cluster, int(r.Replication)-len(c.serving)
	targets := cluster.Choose(placement.Request{
		Count: max(missing, 1), Size: r.Length, Existing: c.serving, Writer: placement.Site{Rack: cluster.Node(source).Rack},
		Accept: func(slot placement.Slot) bool {
			_, holds := r.find(slot)
			return !holds && p.reliable(slot) && !p.Deleting(slot, r.ID)
		},
	})
	if len(targets) == 0 || missing <= 0 && !cluster.Spread(slices.Concat(c.serving, targets)) {
		return true
	}
	order := p.orderFor(source)
	order.Copy = append(order.Copy, Copy{Block: r.Block, Targets: targets})
	p.account(source).copying[r.ID] = copyInFlight{command: order.Number, deadline: p.now.Add(p.limits.CopyTimeout)}
	p.copied[r.ID] = struct{}{}
	return false
}

// freeSource returns the source with the most streams to spare, or zero.
func (p *Planner) freeSource(sources []placement.Slot) (best placement.Slot) {
	most := 0
	for _, slot := range sources {
		limit := p.limits.Streams
		if p.need == Endangered || p.blocks.cluster.Node(slot).Retiring {
			limit = max(limit, p.limits.UrgentStreams)
		}
		if spare := limit - len(p.account(slot).copying); spare > most {
			best, most = slot, spare
		}
	}
	return best
}

// trim deletes good replicas until only the wanted number of survivors is left.
func (p *Planner) trim(r *Record, survivors []placement.Slot) {
	for want := max(1, int(r.Replication)); len(survivors) > want; {
		at := p.blocks.cluster.Surplus(survivors)
		h, _ := r.Holding(survivors[at])
		if !p.delete(r.ID, h) {
			return
		}
		survivors = slices.Concat(survivors[:at], survivors[at+1:])
	}
}

func (p *Planner) delete(id edit.BlockID, h Holding) bool {
	a := p.account(h.Node)
	if !p.reliable(h.Node) || a.deleting[id] != 0 || len(a.deleting) >= p.limits.Deletions {
		return false
	}
	order := p.orderFor(h.Node)
	order.Delete = append(order.Delete, h.replica(id))
	a.deleting[id] = order.Number
	return true
}

func (p *Planner) orderFor(node placement.Slot) *Order {
	at := slices.IndexFunc(p.orders, func(o Order) bool { return o.Node == node })
	if at < 0 {
		at, p.orders = len(p.orders), append(p.orders, Order{Node: node, Number: p.NextCommand()})
	}
	return &p.orders[at]
}
