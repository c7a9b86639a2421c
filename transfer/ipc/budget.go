package ipc

import (
	"container/list"
	"sync"
	"sync/atomic"
)

const (
	// MaxHeldBytes is how much a server holds for all its clients together: requests that are arriving or unanswered,
	// and replies that are unread.
	MaxHeldBytes = 512 << 20
	// grain is the unit in which a connection is charged. Most never hold a whole one, and so never take the lock.
	grain = 32 << 10
)

// A budget keeps clients from exhausting memory. When it is spent, the connections that have gone longest without
// giving anything back are closed, so that the stalled and the greedy pay, and not whoever comes next.
type budget struct {
	limit int64

	mu      sync.Mutex
	spent   int64
	holders list.List // Of *account, the most stagnant first.
}

// An account is what one connection holds.
type account struct {
	budget *budget
	evict  func()
	held   atomic.Int64

	// The budget's lock guards the rest.
	charged int64
	place   *list.Element
	closed  bool
}

// add takes bytes, or gives them back. A client's connection has no account.
func (a *account) add(bytes int) {
	if a == nil {
		return
	}
	if held := a.held.Add(int64(bytes)); held/grain != (held-int64(bytes))/grain {
		for _, evicted := range a.budget.settle(a) {
			evicted.evict()
		}
	}
}

func (b *budget) settle(a *account) (evicted []*account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !a.closed {
		b.charge(a, a.held.Load()/grain*grain)
	}
	for b.spent > b.limit {
		stagnant, _ := b.holders.Front().Value.(*account)
		b.charge(stagnant, 0)
		stagnant.closed, evicted = true, append(evicted, stagnant)
	}
	return evicted
}

func (b *budget) charge(a *account, bytes int64) {
	if bytes < a.charged {
		b.holders.Remove(a.place)
		a.place = nil
	}
	if bytes > 0 && a.place == nil {
		a.place = b.holders.PushBack(a)
	}
	b.spent += bytes - a.charged
	a.charged = bytes
}

func (a *account) close() {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.budget.charge(a, 0)
	a.closed = true
}
