package blocks

import (
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// settleTime is how long a block is left alone after its pipeline or a copy ends. The news of the other replicas
// is then on its way, perhaps through another bus server.
const settleTime = time.Second

// account is what one node has been told to do, and has not yet answered.
type account struct {
	confirmed bool
	deleting  map[edit.BlockID]uint64 // The command's number.
	copying   map[edit.BlockID]copyInFlight
}

type copyInFlight struct {
	command  uint64
	deadline time.Time
}

func (p *Planner) account(node placement.Slot) *account {
	a := p.accounts[node]
	if a == nil {
		a = &account{deleting: map[edit.BlockID]uint64{}, copying: map[edit.BlockID]copyInFlight{}}
		p.accounts[node] = a
	}
	return a
}

// Confirm says whether a node has seen this epoch and the map has all its news since. Until then an earlier
// NameNode's deletions may be pending there, so its replicas are not counted on, and it gets no orders.
func (p *Planner) Confirm(node placement.Slot, confirmed bool) { p.account(node).confirmed = confirmed }

func (p *Planner) reliable(slot placement.Slot) bool {
	a, node := p.accounts[slot], p.blocks.cluster.Node(slot)
	return a != nil && a.confirmed && !node.Stale && !node.Away
}

// Deleting reports whether a node has been told to delete its replica, and has not answered.
func (p *Planner) Deleting(node placement.Slot, id edit.BlockID) bool {
	a := p.accounts[node]
	return a != nil && a.deleting[id] != 0
}

// Copying returns the number of blocks being copied.
func (p *Planner) Copying() int { return len(p.copied) }

// NextCommand numbers a command. Commands must be sent in the order of their numbers.
func (p *Planner) NextCommand() uint64 {
	p.command++
	return p.command
}

// Answer takes a heartbeat of this epoch, and reports whether it ended any order.
func (p *Planner) Answer(node placement.Slot, heartbeat *event.Heartbeat, now time.Time) (progress bool) {
	a := p.account(node)
	before := len(a.deleting) + len(a.copying)
	for id, command := range a.deleting {
		if command <= heartbeat.Command {
			delete(a.deleting, id)
			// If the replica is still there, the node refused: do not ask again at once.
			if r := p.blocks.Get(id, p.blocks.scratch); slices.ContainsFunc(r.Holdings, func(h Holding) bool { return h.Node == node }) {
				p.Defer(id, now)
			}
		}
	}
	for id, order := range a.copying {
		if order.command <= heartbeat.Command && !slices.Contains(heartbeat.Copying, id) || now.After(order.deadline) {
			p.endCopy(a, id)
			p.Defer(id, now)
		}
	}
	return len(a.deleting)+len(a.copying) < before
}

// GiveUpCopies lets other nodes make the copies that a silent node was told to make.
func (p *Planner) GiveUpCopies(node placement.Slot) {
	a := p.account(node)
	for id := range a.copying {
		p.endCopy(a, id)
	}
}

// Forget drops the orders of a node that died or restarted. It is not confirmed any more.
func (p *Planner) Forget(node placement.Slot) {
	p.GiveUpCopies(node)
	delete(p.accounts, node)
}

func (p *Planner) endCopy(a *account, id edit.BlockID) {
	delete(a.copying, id)
	delete(p.copied, id)
}

// Defer leaves a block alone for a moment, if it needs anything.
func (p *Planner) Defer(id edit.BlockID, now time.Time) {
	if _, h, _ := p.blocks.table.get(id, p.blocks.scratch); h.need() != satisfied {
		p.deferred[id] = now.Add(settleTime)
	}
}
