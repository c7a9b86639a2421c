package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const (
	maxWatchPeriod = time.Second
	probeTimeout   = 2 * time.Second
)

// watch ages the nodes by one period a tick. Ticks that are missed, or pass off the bus, age nobody: the silence
// was ours.
func (f *Fleet) watch(ctx context.Context) {
	period := min(f.options.Heartbeat, maxWatchPeriod)
	clock.Every(ctx, f.options.Clock, period, func() { f.tick(period) })
}

func (f *Fleet) tick(period time.Duration) {
	changed := f.onBus() && f.age(period)
	inSlices(&f.mu, func() bool { return f.blocks.Review() })
	if changed {
		f.wakeRepair()
		f.options.OnChange()
	}
}

func (f *Fleet) age(period time.Duration) (changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watched += period
	slow := map[edit.NodeID]bool{}
	for _, m := range f.slots[1:] {
		if !m.dead {
			for _, peer := range m.status.SlowPeers {
				slow[peer] = true
			}
		}
	}
	for _, m := range f.slots[1:] {
		if m.silence += period; m.dead {
			continue
		}
		stale := m.silence > f.options.StaleAfter
		switch {
		case m.silence > f.options.DeadAfter:
			f.bury(m, "its heartbeats have stopped")
			changed = true
		case stale != m.stale || slow[m.id] != m.slow:
			m.stale, m.slow, changed = stale, slow[m.id], true
			f.describe(m)
		case m.silence > f.options.Heartbeat+period && !stale:
			f.suspect(m)
		}
		if (m.stale || m.away) && f.planner != nil {
			f.planner.GiveUpCopies(m.slot)
		}
	}
	return changed
}

// silenceOf is how long a node has not been heard, be it one that this NameNode has never met.
func (f *Fleet) silenceOf(id edit.NodeID) time.Duration {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if m := f.members[id]; m != nil {
		return m.silence
	}
	return f.watched
}

// bury counts a node dead, so that its replicas are forgotten and made again.
func (f *Fleet) bury(m *member, reason string) {
	f.log.Warn("a DataNode is dead", "address", m.node.Name(), "node", m.id, "reason", reason)
	m.dead, m.inStep, m.pull = true, false, nil
	if f.planner != nil {
		f.planner.Forget(m.slot)
	}
	f.describe(m)
}

// suspect has a node probed. The read lock is enough.
func (f *Fleet) suspect(m *member) {
	if !m.dead && !m.away && m.probing.CompareAndSwap(false, true) && !offer(f.probesDue, m) {
		m.probing.Store(false)
	}
}

// probe finds a killed DataNode long before it is stale: the bus server knows at once that nobody is listening.
// That only keeps clients away from it. A slow answer proves nothing.
func (f *Fleet) probe(ctx context.Context, m *member) {
	defer m.probing.Store(false)
	f.mu.RLock()
	to, sequence := m.contact, m.sequence
	f.mu.RUnlock()
	if err := to.server.request(ctx, probeTimeout, f.subjects.Ping(to.id), nil, nil); !errors.Is(err, nats.ErrNoResponders) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if m.contact == to && m.sequence == sequence {
		m.away = true
		f.describe(m)
	}
}
