package member

import (
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

// A promise names the one writer that a member obeys.
type promise struct {
	Epoch  segment.Epoch
	Token  uint64
	Holder string
	Lease  time.Duration // 0 once released.
	Roster protocol.Roster
}

// membership ties votes to one life of a disk.
type membership struct {
	Disk   uint64
	Voting bool
}

// A gate holds the promise and its lease. Its lock is never held during I/O,
// so a slow disk delays no renewal. Its other fields change only under the
// log's lock as well.
type gate struct {
	mu         sync.Mutex
	membership membership
	promise    promise
	saved      bool // The promise is on the disk.
	leaseUntil time.Time
}

func (g *gate) leaseLeft(now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return max(0, g.leaseUntil.Sub(now))
}

func (g *gate) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

func (g *gate) extend(now time.Time) {
	if until := now.Add(g.promise.Lease); until.After(g.leaseUntil) {
		g.leaseUntil = until
	}
}

func (g *gate) heldBy(claim *protocol.Claim) bool {
	return claim != nil && claim.Holder != "" && claim.Holder == g.promise.Holder
}

// answer serves the lease channel.
func (g *gate) answer(now time.Time, r *protocol.Request) protocol.Reply {
	g.mu.Lock()
	defer g.mu.Unlock()
	reply := protocol.Reply{Promised: g.promise.Epoch}
	switch {
	case !g.membership.Voting:
		return g.joining()
	case r.Op == protocol.OpAsk:
		if !g.heldBy(r.Claim) {
			reply.LeaseLeft = max(0, g.leaseUntil.Sub(now))
		}
	case r.Token == g.promise.Token && g.saved && g.promise.Lease > 0:
		g.extend(now)
	case g.promise.Epoch > r.Epoch && r.Token != g.promise.Token:
		reply.Refusal = protocol.Fenced
	default:
		reply.Refusal = protocol.Stranger
	}
	return reply
}

func (g *gate) joining() protocol.Reply {
	return protocol.Reply{
		Refusal: protocol.Joining, Disk: g.membership.Disk, Promised: g.promise.Epoch,
		Detail: "it lost data, and votes again once a writer has won an epoch without it",
	}
}

// check lets through the requests of the promised writer alone.
func (g *gate) check(r *protocol.Request) protocol.Refusal {
	switch {
	case r.Epoch < g.promise.Epoch:
		return protocol.Fenced
	case r.Epoch > g.promise.Epoch || r.Token != g.promise.Token || !g.saved:
		return protocol.Stranger
	}
	return ""
}

// claim grants a promise, or follows a winner, in memory. It takes effect
// before it is saved, lest the old writer renew its lease meanwhile.
func (g *gate) claim(now time.Time, r *protocol.Request) protocol.Refusal {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.promise
	same, vote := r.Token == old.Token, r.Op == protocol.OpPromise
	switch {
	case r.Epoch < old.Epoch:
		return protocol.Fenced
	case same && old.Lease == 0:
		return protocol.Stale
	case same || !vote:
	case r.Epoch == old.Epoch:
		return protocol.Fenced
	case r.Claim.Raise:
		return protocol.Stranger
	case now.Before(g.leaseUntil) && (!g.heldBy(r.Claim) || r.Claim.Prior != old.Epoch):
		return protocol.Leased
	}
	if !same || r.Epoch != old.Epoch {
		g.promise, g.saved = promise{r.Epoch, r.Token, r.Claim.Holder, r.Claim.Lease, *r.Roster}, false
	}
	g.extend(now)
	return ""
}

// release ends the promised writer's lease, and bars its late renewals.
func (g *gate) release(token uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if token == g.promise.Token && g.promise.Lease > 0 {
		g.promise.Lease, g.leaseUntil, g.saved = 0, time.Time{}, false
	}
}
