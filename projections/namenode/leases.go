package namenode

import (
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

const (
	// recoveryHolder holds a lease while it is recovered. The name is Apache's.
	recoveryHolder = "HDFS_NameNode"
	// recoveryPatience is how long a call waits for a recovery that it started or joined.
	recoveryPatience = time.Second
	// leaseCheckPeriod is how often leases are checked for expiry, and the first pause after a failed recovery.
	leaseCheckPeriod = time.Second
	// maxRecoveryPause is how far that pause doubles. Each attempt costs an edit, and may fail for days.
	maxRecoveryPause = 30 * time.Second
	// maxExpiryRecoveries bounds the recoveries that run at once with no caller waiting.
	maxExpiryRecoveries = 256
)

// leases is the soft state of the leases. It starts afresh with each term, as if everybody had just renewed.
type leases struct {
	mu         sync.Mutex
	began      time.Time
	renewed    map[holderKey]time.Time
	recoveries map[edit.InodeID]chan struct{} // Closed when the attempt ends.
	retries    map[edit.InodeID]retry         // Of lapsed files that were due before.
}

// A holderKey stands for a holder's name, so that renewals under made-up names cost little memory. Were two names to
// share one, a lease would only lapse later.
type holderKey uint64

var holderSeed = maphash.MakeSeed()

func keyOf(holder string) holderKey { return holderKey(maphash.String(holderSeed, holder)) }

type retry struct {
	at    time.Time
	pause time.Duration
}

func (l *leases) reset(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.began, l.renewed, l.retries = now, map[holderKey]time.Time{}, nil
}

func (l *leases) renew(holder string, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed[keyOf(holder)] = now
}

// lapsed tells whether a file's writer has been silent for longer than limit, or has lost the lease already.
func (l *leases) lapsed(file *namespace.OpenFile, limit time.Duration, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	renewed, known := l.renewed[keyOf(file.Holder)]
	if !known {
		renewed = l.began
	}
	return file.Last.State == edit.BlockRecovering || now.Sub(renewed) > limit
}

// due picks which of the lapsed files to recover now. Those that have waited longest come first, so that files that
// cannot be recovered keep no others open.
func (l *leases) due(lapsed []edit.InodeID, now time.Time) []edit.InodeID {
	l.mu.Lock()
	defer l.mu.Unlock()
	retries := make(map[edit.InodeID]retry, len(lapsed))
	var due []edit.InodeID
	for _, id := range lapsed {
		if retries[id] = l.retries[id]; l.recoveries[id] == nil && !now.Before(retries[id].at) {
			due = append(due, id)
		}
	}
	slices.SortStableFunc(due, func(a, b edit.InodeID) int { return retries[a].at.Compare(retries[b].at) })
	due = due[:min(len(due), max(0, maxExpiryRecoveries-len(l.recoveries)))]
	for _, id := range due {
		pause := min(max(2*retries[id].pause, leaseCheckPeriod), maxRecoveryPause)
		retries[id] = retry{now.Add(pause), pause}
	}
	l.retries = retries
	return due
}

// forget drops those who have no open file. A recent one's may not be committed yet.
func (l *leases) forget(writers map[holderKey]bool, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.renewed, func(holder holderKey, renewed time.Time) bool {
		return !writers[holder] && now.Sub(renewed) > electionPatience
	})
}

// RenewLease renews all of a holder's leases. Unlike Apache's it works in safe mode, so that writers outlast it.
func (n *NameNode) RenewLease(call Call, holder string, answer func()) {
	n.ReadActive(call, func(*namespace.View) {
		n.leases.renew(holder, n.clock.Now())
		answer()
	})
}

// WriteWithLease is Write for a mutation that gives holder the lease on a file. If a lapsed lease is in the way, it
// recovers the file and decides again.
func (n *NameNode) WriteWithLease(call Call, holder string, m Mutation, answer func(*Outcome)) {
	decide := m.Decide
	m.Decide = func(tree *namespace.Tree) (*edit.Edit, error) {
		e, err := decide(tree)
		if e != nil {
			n.leases.renew(holder, n.clock.Now())
		}
		return e, err
	}
	n.Write(takeover{call, n, holder, func() { n.Write(call, m, answer) }}, m, answer)
}

// takeover is a call that does not take a lapsed lease for an answer.
type takeover struct {
	Call
	n      *NameNode
	holder string
	again  func()
}

func (t takeover) Fail(err error) {
	n := t.n
	refused, ok := errors.AsType[*namespace.Error](err)
	if !ok || refused.Held == nil || refused.Held.Holder == t.holder || errors.Is(err, ErrInDoubt) ||
		!n.leases.lapsed(refused.Held, n.options.LeaseSoftLimit, n.clock.Now()) {
		t.Call.Fail(err)
		return
	}
	go func() {
		n.awaitRecovery(t.Context(), refused.Held)
		t.again()
	}()
}

// RecoverLease takes a file from its writer, and answers whether it is closed yet.
func (n *NameNode) RecoverLease(call Call, caller *namespace.Caller, path string, answer func(closed bool)) {
	n.readToWrite(call, "Cannot recover the lease of ", path, func(view *namespace.View) {
		file, err := view.LeaseToRecover(caller, path)
		switch {
		case err != nil:
			call.Fail(err)
		case file == nil:
			answer(true)
		default:
			go n.closeByRecovery(call, file, answer)
		}
	})
}

func (n *NameNode) closeByRecovery(call Call, file *namespace.OpenFile, answer func(closed bool)) {
	n.awaitRecovery(call.Context(), file)
	n.ReadActive(call, func(view *namespace.View) {
		_, open := view.OpenFile(file.ID)
		answer(!open)
	})
}

func (n *NameNode) awaitRecovery(ctx context.Context, file *namespace.OpenFile) {
	patience := n.clock.NewTimer(recoveryPatience)
	defer patience.Stop()
	select {
	case <-n.startRecovery(file):
	case <-patience.C():
	case <-ctx.Done():
	}
}

// startRecovery joins the file's running recovery, if it has one: a new attempt would supersede it, and a caller who
// polls would never see one end.
func (n *NameNode) startRecovery(file *namespace.OpenFile) <-chan struct{} {
	n.leases.mu.Lock()
	defer n.leases.mu.Unlock()
	if ended, running := n.leases.recoveries[file.ID]; running {
		return ended
	}
	ended := make(chan struct{})
	n.leases.recoveries[file.ID] = ended
	go func() {
		if err := n.recoverFile(file); err != nil && n.ctx.Err() == nil {
			n.log.Warn("lease recovery failed, and will be tried again", "path", file.Path, "err", err)
		}
		n.leases.mu.Lock()
		defer n.leases.mu.Unlock()
		delete(n.leases.recoveries, file.ID)
		close(ended)
	}()
	return ended
}

func (n *NameNode) recoverFile(seen *namespace.OpenFile) error {
	active := n.term.Load()
	if active == nil {
		return ErrStandby
	}
	if seen.Path == "" {
		return n.recoverOrphan(active.ctx, seen)
	}
	caller := n.ownCaller()
	m := Mutation{Caller: caller, Refusal: "Cannot recover the lease of ", Path: seen.Path}
	m.Decide = func(tree *namespace.Tree) (*edit.Edit, error) {
		if now, _ := tree.View().OpenFile(seen.ID); now.Holder != seen.Holder && now.Holder != recoveryHolder {
			return nil, nil // It was closed meanwhile, and perhaps opened by a writer who is well.
		}
		return tree.BeginRecovery(caller, seen.ID, recoveryHolder), nil
	}
	begun, err := n.Mutate(active.ctx, m)
	if err != nil || !begun.Open {
		return err
	}
	file, open := begun.View.OpenFile(seen.ID)
	if !open {
		return nil
	}
	block, err := n.fleet.RecoverBlock(active.ctx, fleet.Recovery{
		Block: file.Last.Block, Pipeline: file.Last.Pipeline, Stamp: file.RecoveryStamp, Truncate: file.Truncating,
	})
	if err != nil {
		return err
	}
	m.Decide = func(tree *namespace.Tree) (*edit.Edit, error) { return tree.EndRecovery(caller, file.ID, block) }
	_, err = n.Mutate(active.ctx, m)
	return err
}

// recoverOrphan finishes a block that only snapshots hold, so that it is repaired like any other.
func (n *NameNode) recoverOrphan(ctx context.Context, orphan *namespace.OpenFile) error {
	caller, recovery := n.ownCaller(), fleet.Recovery{Block: orphan.Last.Block, Pipeline: orphan.Last.Pipeline, Truncate: true}
	m := Mutation{Caller: caller, Decide: func(tree *namespace.Tree) (e *edit.Edit, _ error) {
		e, recovery.Stamp = tree.IssueStamp(caller)
		return e, nil
	}}
	if _, err := n.Mutate(ctx, m); err != nil {
		return err
	}
	if _, err := n.fleet.RecoverBlock(ctx, recovery); err != nil {
		return err
	}
	m.Decide = func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.FinishOrphan(caller, orphan.ID, orphan.Last.ID, recovery.Stamp), nil
	}
	_, err := n.Mutate(ctx, m)
	return err
}

// expireLeases recovers the files whose writers are past the hard limit, and those whose recovery has not ended.
func (n *NameNode) expireLeases(ctx context.Context) {
	clock.Every(ctx, n.clock, leaseCheckPeriod, func() {
		now, view, writers := n.clock.Now(), n.View(), map[holderKey]bool{}
		lapsed := map[edit.InodeID]namespace.OpenFile{}
		for file := range view.Orphans() {
			lapsed[file.ID] = file
		}
		for file := range view.OpenFiles(0) {
			writers[keyOf(file.Holder)] = true
			if n.leases.lapsed(&file, n.options.LeaseHardLimit, now) {
				lapsed[file.ID] = file
			}
		}
		if n.leases.forget(writers, now); n.InSafeMode() {
			return
		}
		for _, id := range n.leases.due(slices.Sorted(maps.Keys(lapsed)), now) {
			n.startRecovery(new(lapsed[id]))
		}
	})
}
