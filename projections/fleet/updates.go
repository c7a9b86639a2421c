package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
)

// strangerWarnings is the least time between warnings about updates that are turned away.
const strangerWarnings = time.Minute

// receive takes an update. Its replicas go in before its heartbeat, which vouches for them.
func (f *Fleet) receive(from *server, u *event.Update) {
	f.intake.Lock()
	f.mu.Lock()
	m := f.sequence(from, u)
	f.mu.Unlock()
	changed := false
	if m != nil {
		for slice := range slices.Chunk(u.Replicas, blocks.SliceSize) {
			f.observe(m, slice)
		}
		changed = u.Heartbeat != nil && f.heartbeat(m, u.Heartbeat)
	}
	f.intake.Unlock()
	if changed {
		f.options.OnChange()
	}
}

// sequence returns the member whose next update this is, or nil if the update is to be dropped.
func (f *Fleet) sequence(from *server, u *event.Update) *member {
	m, sender := f.members[u.Node], contact{u.Node, u.Incarnation, from}
	following := m != nil && !m.dead && u.Incarnation == m.incarnation
	if following && u.Sequence <= m.sequence || m != nil && !m.dead && u.Incarnation < m.incarnation {
		return nil
	}
	if u.Heartbeat == nil && !following || u.Heartbeat != nil && !f.admit(sender, u.Heartbeat) {
		return nil
	}
	if m == nil {
		m = &member{slot: placement.Slot(len(f.slots))}
		f.members[u.Node], f.slots = m, append(f.slots, m)
	}
	m.contact = sender
	if !following {
		f.welcome(m, u.Heartbeat)
	} else if u.Sequence != m.sequence+1 {
		f.needReport(m)
	}
	m.sequence = u.Sequence
	return m
}

// admit reports whether a heartbeat is from one of our DataNodes. The active answers the others too: a new one
// learns the cluster's identity from that, and one of another cluster learns of the mismatch.
func (f *Fleet) admit(sender contact, h *event.Heartbeat) bool {
	var refusal string
	switch address := h.Status.Address; {
	case !f.hosts.admits(address):
		refusal = fmt.Sprintf("%s is not in the NameNode's list of hosts (dfs.hosts)", hostPort(address.IP, address.TransferPort))
	case f.members[sender.id] == nil && len(f.members) == placement.MaxSlot:
		refusal = fmt.Sprintf("the NameNode has met its limit of %d DataNodes since it started", placement.MaxSlot)
	case h.Identity == f.options.Identity:
		return true
	case h.Identity != (event.Identity{}):
		refusal = fmt.Sprintf("it belongs to cluster %s, not %s", h.Identity.Cluster, f.options.Identity.Cluster)
	}
	if refusal != "" {
		f.strangers.Do(func() { f.log.Warn("turned a DataNode away", "node", sender.id, "reason", refusal) })
	}
	if f.planner != nil {
		f.command(sender, event.Command{Refusal: refusal})
	}
	return false
}

// welcome starts to follow a node that is new, has restarted, or was taken for dead.
func (f *Fleet) welcome(m *member, h *event.Heartbeat) {
	m.status, m.dead, m.away, m.pull = h.Status, false, true, nil // It is away until its heartbeat is taken.
	if f.planner != nil {
		f.planner.Forget(m.slot)
	}
	f.applyHosts(m)
	f.place(m)
	f.describe(m)
	f.needReport(m)
	f.log.Info("a DataNode joined", "address", m.node.Name(), "node", m.id)
}

func (f *Fleet) observe(m *member, changes []event.Replica) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, change := range changes {
		f.blocks.Observe(m.slot, change)
		if m.pull != nil {
			m.pull.newer[change.ID] = struct{}{}
		}
		f.notify(change.ID)
	}
}

// heartbeat reports whether the node's state changed.
func (f *Fleet) heartbeat(m *member, h *event.Heartbeat) (changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m.dead {
		return false
	}
	changed = m.stale || m.away != h.Leaving || m.epoch != h.Epoch
	m.status, m.epoch = h.Status, h.Epoch
	m.heard, m.silence, m.stale, m.away = f.options.Clock.Now(), 0, false, h.Leaving
	f.place(m)
	f.describe(m)
	f.queueReport(m)
	if f.planner == nil {
		return changed
	}
	if h.Epoch == f.epoch && f.planner.Answer(m.slot, h, m.heard) || changed {
		f.wakeRepair()
	}
	f.command(m.contact, event.Command{})
	return changed
}
