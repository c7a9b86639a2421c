package checkpoint

import (
	"slices"
	"time"
)

// Role is a NameNode's part in its cluster.
type Role string

// The roles.
const (
	Active   Role = "active"
	Standby  Role = "standby"
	Observer Role = "observer"
)

// A NameNode that leaves a due checkpoint to a standby waits this many checks, and this long again, for its image.
const (
	patienceChecks = 3
	patienceFloor  = time.Minute
)

// A rota decides when this NameNode takes a checkpoint.
type rota struct {
	Schedule
	self string

	image    uint64 // The newest, at the last check.
	dueSince time.Time
}

// myTurn is asked at each check. The first standby by address takes a checkpoint that is due, or the active if no
// standby answers. So that a standby with a full disk cannot hold checkpoints up, the others wait for it only so long.
func (r *rota) myTurn(now time.Time, role Role, peers []peer, status Status) bool {
	pending := status.Pending
	if pending == 0 || pending < r.Txns && now.Sub(status.ImageTime) < r.Period || role == Observer {
		r.dueSince = time.Time{}
		return false
	}
	if r.dueSince.IsZero() || r.image != status.ImageTxid {
		r.dueSince, r.image = now, status.ImageTxid
	}
	someoneElse := slices.ContainsFunc(peers, func(p peer) bool {
		return p.Role == Standby && (role == Active || p.Address < r.self)
	})
	return !someoneElse || now.Sub(r.dueSince) >= patienceChecks*r.CheckPeriod+patienceFloor
}

// A witness tracks which image another NameNode holds too, since edits may only go once two can do without them.
type witness struct {
	held     uint64 // The newest image that a peer is known to have.
	newest   uint64 // This NameNode's, at the last check.
	unshared int    // How many images it has had since a peer last held the newest.
}

// covered returns the txid up to which the log is not needed, given the images retained here, oldest first. The peers
// hold the log back until they have missed more checkpoints than are retained. After that they fetch an image.
func (w *witness) covered(retained []uint64, peers []peer, alone bool, count int) uint64 {
	oldest, newest := retained[0], retained[len(retained)-1]
	if newest != w.newest {
		w.newest = newest
		w.unshared++
	}
	for _, p := range peers {
		w.held = max(w.held, p.newest())
	}
	if w.held >= newest {
		w.unshared = 0
	}
	if alone || w.unshared > count {
		return oldest
	}
	return min(oldest, w.held)
}

// keepFrom returns the lowest txid to keep, when images cover everything up to a txid. Ends holds the last txid of each
// finalized segment, in order.
func (r Retention) keepFrom(covered uint64, ends []uint64) uint64 {
	from := covered + 1 - min(r.ExtraEdits, covered)
	first, _ := slices.BinarySearch(ends, from)
	needed, _ := slices.BinarySearch(ends, covered+1)
	if needed-first > r.ExtraSegments {
		return ends[needed-r.ExtraSegments-1] + 1
	}
	return from
}
