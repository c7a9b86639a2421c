package member

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	// reloadEvery spaces the attempts to read a folder again after a disk error.
	reloadEvery = 200 * time.Millisecond
	// maxCursors bounds the names of cursors, deleted ones included.
	maxCursors = 1024
)

// A log is a member's copy of one log.
type log struct {
	host   *Host
	name   string
	logger *slog.Logger
	gate   gate
	meta   atomic.Pointer[protocol.Meta] // Set, with the gate, by the first load that gets so far.

	mu       sync.Mutex
	store    store
	failure  error // While set, the store's memory is not trusted.
	reloadAt time.Time
	reported string
	retired  bool

	cursors     protocol.Cursors
	writerEpoch segment.Epoch
	heard       txid // The newest commit heard of, held here or not.
	admitAt     txid // The member may vote again once it has all below.
	readers     readers
	mender      mender
	upkeep      upkeep
}

var errNotLoaded = errors.New("not loaded")

// ready loads the log if that is due, and says why it cannot be used.
func (l *log) ready(now time.Time) error {
	if l.failure != nil && !l.retired && !now.Before(l.reloadAt) {
		l.mender.reset()
		l.failure, l.reloadAt = l.load(now), now.Add(reloadEvery)
		l.report(l.failure)
	}
	return l.failure
}

func (l *log) load(now time.Time) error {
	if l.meta.Load() == nil {
		var meta protocol.Meta
		var p promise
		var m membership
		if err := l.store.folder.load(versionFile, &meta); err != nil {
			return err
		}
		if err := errors.Join(l.store.folder.load(promiseFile, &p), l.store.folder.load(membershipFile, &m), l.store.disk.SyncDir(l.store.dir)); err != nil {
			return err
		}
		// Renewals are not stored, so a lease that was not released may have just been renewed.
		l.gate.update(func() {
			l.gate.promise, l.gate.membership, l.gate.saved, l.gate.leaseUntil = p, m, true, now.Add(p.Lease)
		})
		l.meta.Store(&meta)
	}
	l.cursors = protocol.Cursors{}
	if err := l.store.loadIfPresent(cursorsFile, &l.cursors); err != nil {
		return err
	}
	_ = l.store.folder.load(writerEpochFile, &l.writerEpoch) // A hint.
	err := l.store.load()
	if !errors.Is(err, errLostVote) || l.alone() {
		return err
	}
	if err := l.loseVote(err); err != nil {
		return err
	}
	if err := l.store.load(); !errors.Is(err, errLostVote) {
		return err
	}
	return nil
}

func (l *log) alone() bool { return l.meta.Load().Members == 1 }

// loseVote treats damage to the newest segment as a lost disk. The finalized segments stay.
func (l *log) loseVote(cause error) error {
	l.logger.Error("this member stops voting until it has copied the log from its peers", "cause", cause)
	l.admitAt = 0
	if err := l.saveMembership(membership{Disk: l.host.random()}); err != nil {
		return err
	}
	return l.store.setAside()
}

func (l *log) saveMembership(m membership) error {
	err := l.store.save(membershipFile, m)
	if err == nil {
		l.gate.update(func() { l.gate.membership = m })
	}
	return err
}

func (l *log) savePromise() error {
	if l.gate.saved {
		return nil
	}
	err := l.store.save(promiseFile, l.gate.promise)
	l.gate.update(func() { l.gate.saved = err == nil })
	return err
}

// report logs an error once, however often retries repeat it.
func (l *log) report(err error) {
	if err != nil && err.Error() != l.reported {
		l.reported = err.Error()
		l.logger.Error("journal storage fails", "error", err)
	}
}

// fail answers an error after which the disk may differ from memory.
func (l *log) fail(err error) protocol.Reply {
	l.failure = err
	l.report(err)
	return refusal(err)
}

func refusal(err error) protocol.Reply {
	if errors.Is(err, segment.ErrCorrupt) {
		return protocol.Reply{Refusal: protocol.Damaged, Detail: err.Error()}
	}
	return protocol.Reply{Refusal: protocol.Failed, Detail: err.Error()}
}

func malformed(r *protocol.Request) protocol.Reply {
	return refusal(fmt.Errorf("malformed %q request", r.Op))
}

// change serves the write channel.
func (l *log) change(now time.Time, r *protocol.Request) protocol.Reply {
	if owner := l.meta.Load().Application; r.Application != owner &&
		(r.Op == protocol.OpPromise || r.Op == protocol.OpFollow || r.Op == protocol.OpPurge) {
		return protocol.Reply{Refusal: protocol.WrongLog, Detail: fmt.Sprintf("it belongs to the application %q", owner)}
	}
	switch r.Op {
	case protocol.OpPromise, protocol.OpFollow:
		return l.claim(now, r)
	case protocol.OpRelease:
		l.gate.release(r.Token)
		_ = l.savePromise() // If this is lost, a restart only waits for one lease.
		return protocol.Reply{}
	case protocol.OpCommit:
		l.noteCommit(r)
		return protocol.Reply{}
	case protocol.OpAppend, protocol.OpAccept, protocol.OpFinalize:
		return l.write(now, r)
	case protocol.OpPurge:
		if err := l.store.purge(l.store.purgeable(r.From)); err != nil {
			return l.fail(err)
		}
		return protocol.Reply{First: l.store.first}
	case protocol.OpCursor:
		if err := l.mergeCursors(r.Cursors); err != nil {
			return refusal(err)
		}
		return protocol.Reply{}
	}
	return malformed(r)
}

func validRoster(r *protocol.Roster, meta *protocol.Meta) bool {
	return r != nil && len(r.Members) == meta.Members && r.Self >= 0 && r.Self < meta.Members
}

func (l *log) claim(now time.Time, r *protocol.Request) protocol.Reply {
	if r.Claim == nil || r.Token == 0 || r.Claim.Lease <= 0 || r.Claim.Lease > protocol.MaxLease || !validRoster(r.Roster, l.meta.Load()) {
		return malformed(r)
	}
	if !l.gate.membership.Voting && r.Op == protocol.OpPromise {
		return l.gate.joining()
	}
	if refused := l.gate.claim(now, r); refused != "" {
		return protocol.Reply{Refusal: refused, Promised: l.gate.promise.Epoch}
	}
	if err := l.savePromise(); err != nil {
		l.report(err)
		return refusal(err)
	}
	if !l.gate.membership.Voting && r.Claim.Admit == l.gate.membership.Disk && l.admitAt == 0 {
		l.admitAt = r.From
		l.mender.hurry()
	}
	if l.admit(); !l.gate.membership.Voting {
		return l.gate.joining()
	}
	reply := l.position(now)
	reply.Disk, reply.First = l.gate.membership.Disk, l.store.first
	return reply
}

// admit gives the vote back to a member that has copied all that came before the admitting epoch.
func (l *log) admit() {
	if l.admitAt == 0 || l.store.holeFrom(0) < l.admitAt {
		return
	}
	err := l.saveMembership(membership{Disk: l.gate.membership.Disk, Voting: true})
	if err == nil {
		l.admitAt = 0
		l.logger.Info("this member votes again")
		err = l.store.removeSetAside()
	}
	l.report(err)
}

// position tells a writer where the member stands.
func (l *log) position(now time.Time) protocol.Reply {
	reply := protocol.Reply{Segment: l.store.newest(), Watched: now.Before(l.readers.watchedUntil)}
	if a := l.store.accepted; a.By != 0 && a.Segment.Same(reply.Segment) && a.Segment.Last <= reply.Segment.Last {
		reply.Accepted = &span{First: a.Segment.First, Last: a.Segment.Last, Epoch: a.By}
	}
	return reply
}

func (l *log) noteCommit(r *protocol.Request) {
	l.heard = max(l.heard, r.Committed)
	l.store.noteCommit(r.Segment, r.Committed)
}

func (l *log) write(now time.Time, r *protocol.Request) protocol.Reply {
	if _, whole := r.Records.Count(); !whole || r.Segment.First == 0 || r.Segment.Epoch > r.Epoch ||
		r.Op != protocol.OpAppend && r.Segment.Last < r.Segment.First {
		return malformed(r)
	}
	if !l.gate.membership.Voting {
		return l.gate.joining()
	}
	if refused := l.gate.check(r); refused != "" {
		return protocol.Reply{Refusal: refused, Promised: l.gate.promise.Epoch}
	}
	s := &l.store
	if newest := s.newest(); s.open != nil && !newest.Same(r.Segment) && newest.First >= r.Segment.First {
		if newest.Epoch >= r.Epoch {
			return protocol.Reply{Refusal: protocol.Stale}
		}
		// The new writer's majority did not choose it, so none of it was committed.
		l.logger.Debug("dropped an abandoned segment")
		if err := s.dropOpen(); err != nil {
			return l.fail(err)
		}
	}
	newest := s.newest()
	if r.Segment.First <= s.finalized() && !newest.Same(r.Segment) {
		return protocol.Reply{Refusal: protocol.Stale}
	}
	var err error
	switch {
	case r.Op == protocol.OpAppend:
		if err = s.append(r.Segment, r.From, r.Committed, r.Records, now.Before(l.readers.watchedUntil)); err != nil && s.open != nil {
			l.report(err) // The segment has undone the write by itself.
			return refusal(err)
		}
	case !newest.Same(r.Segment) || newest.Last < r.Segment.Last:
		return protocol.Reply{Refusal: protocol.Missing}
	case newest.Final:
	case r.Op == protocol.OpAccept:
		err = s.accept(acceptance{r.Segment, r.Epoch})
	default:
		err = s.finalize(r.Segment.Last)
	}
	if err != nil {
		return l.fail(err)
	}
	l.noteCommit(r)
	return l.position(now)
}

func (l *log) mergeCursors(cursors protocol.Cursors) error {
	merged := protocol.Cursors{}
	merged.Merge(l.cursors)
	if !merged.Merge(cursors) {
		return nil
	}
	if len(merged) > maxCursors {
		return fmt.Errorf("a log has at most %d names of cursors", maxCursors)
	}
	for name := range cursors {
		if err := protocol.CheckName("cursor", name); err != nil {
			return err
		}
	}
	err := l.store.save(cursorsFile, merged)
	if err == nil {
		l.cursors = merged
	}
	return err
}

func (l *log) survey(now time.Time, from txid) protocol.Reply {
	reply := l.position(now)
	reply.Promised, reply.Disk, reply.LeaseLeft = l.gate.promise.Epoch, l.gate.membership.Disk, l.gate.leaseLeft(now)
	reply.First, reply.Committed = l.store.first, l.store.knownCommitted()
	reply.State = &protocol.State{
		Meta: *l.meta.Load(), Voting: l.gate.membership.Voting, WriterEpoch: cmp.Or(reply.Segment.Epoch, l.writerEpoch),
		Finalized: l.store.finalized(), Cursors: l.cursors,
	}
	for from != 0 && len(reply.State.Files) < protocol.MaxListedFiles {
		file, ok := l.store.fileFrom(from)
		if !ok {
			break
		}
		reply.State.Files, from = append(reply.State.Files, file), file.Last+1
	}
	return reply
}
