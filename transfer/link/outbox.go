package link

import (
	"sync"
	"sync/atomic"

	"github.com/tuskfs/tuskfs/blocks/event"
)

// maxQueuedChanges bounds the changes held while the bus is away. Past it, the NameNodes pull a full report.
const maxQueuedChanges = 1 << 16

// outbox holds what is waiting to be published, and numbers the updates.
type outbox struct {
	wake    chan struct{}
	beatDue atomic.Bool

	mu       sync.Mutex
	changes  []event.Replica
	sequence uint64 // Of the last update taken.
}

func newOutbox() *outbox { return &outbox{wake: make(chan struct{}, 1)} }

func (b *outbox) add(change event.Replica) {
	b.mu.Lock()
	if len(b.changes) == maxQueuedChanges {
		b.changes = nil
		b.sequence++ // The gap tells of the loss.
	}
	b.changes = append(b.changes, change)
	b.mu.Unlock()
	b.signal()
}

func (b *outbox) beat() {
	b.beatDue.Store(true)
	b.signal()
}

func (b *outbox) signal() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// take numbers the waiting changes as updates. The heartbeat, if any, rides on the last.
func (b *outbox) take(heartbeat *event.Heartbeat) (updates []event.Update) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.changes) > 0 || heartbeat != nil {
		count := min(len(b.changes), event.MaxReplicas)
		b.sequence++
		update := event.Update{Sequence: b.sequence, Replicas: b.changes[:count:count]}
		if b.changes = b.changes[count:]; len(b.changes) == 0 {
			b.changes, update.Heartbeat, heartbeat = nil, heartbeat, nil
		}
		updates = append(updates, update)
	}
	return updates
}
