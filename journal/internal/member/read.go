package member

import (
	"errors"
	"io/fs"
	"syscall"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	// maxWaiting bounds the reads that wait for a commit; more are answered at once.
	maxWaiting = 4096
	// maxGuests of them may be guests'. One step answers guests until it has guestBytes of records for them, and the
	// rest wait for the next, so that a commit never waits long for them, nor do their answers fill the memory.
	maxGuests  = 256
	guestBytes = 2 << 20
	maxWait    = 10 * time.Second
	// watchedFor is how long after a tailer's read the writer is asked for commit notices.
	watchedFor = time.Second
	// lagPatience is how long a read waits for committed records that are on their way here.
	lagPatience = 25 * time.Millisecond
)

// readers are the tailers that have read all there is.
type readers struct {
	waiting      []waiter
	guests       int // How many of those.
	watchedUntil time.Time
}

type waiter struct {
	call  Call
	until time.Time
}

// readOrWait answers a read, or keeps it until there is a commit.
func (l *log) readOrWait(now time.Time, call Call) (reply protocol.Reply, answered bool) {
	reply = l.read(call.Request)
	wait := time.Duration(min(call.Request.WaitMillis, maxWait.Milliseconds())) * time.Millisecond
	if wait <= 0 {
		return reply, true
	}
	if until := now.Add(wait + watchedFor); until.After(l.readers.watchedUntil) {
		l.readers.watchedUntil = until
	}
	w := waiter{call, now.Add(wait)}
	if !l.keepsWaiting(now, &w, &reply) || len(l.readers.waiting) >= maxWaiting || call.Guest && l.readers.guests >= maxGuests {
		return reply, true
	}
	if call.Guest {
		l.readers.guests++
	}
	l.readers.waiting = append(l.readers.waiting, w)
	return reply, false
}

// keepsWaiting says whether a better answer than reply may come in time.
func (l *log) keepsWaiting(now time.Time, w *waiter, reply *protocol.Reply) bool {
	lagging := reply.Refusal == protocol.Unsure || reply.Refusal == protocol.Missing && reply.From == l.store.newest().Last+1
	if soon := now.Add(lagPatience); lagging && soon.Before(w.until) {
		w.until = soon
	}
	return (lagging || reply.Refusal == "" && len(reply.Records) == 0) && now.Before(w.until)
}

// wake answers the waiting reads that now have an answer, or are out of time.
func (l *log) wake(now time.Time, out *Output) {
	still, sentToGuests := l.readers.waiting[:0], 0
	for _, w := range l.readers.waiting {
		if w.call.Guest && sentToGuests >= guestBytes {
			still = append(still, w)
			continue
		}
		reply := l.read(w.call.Request)
		if l.keepsWaiting(now, &w, &reply) {
			still = append(still, w)
			continue
		}
		out.answer(w.call, reply)
		if w.call.Guest {
			l.readers.guests--
			sentToGuests += len(reply.Records)
		}
	}
	clear(l.readers.waiting[len(still):])
	l.readers.waiting = still
}

// read returns committed records of one segment. No records and no refusal
// means that there are no more, as far as this member knows.
func (l *log) read(r *protocol.Request) protocol.Reply {
	if l.failure != nil {
		return refusal(l.failure)
	}
	s := &l.store
	reply := protocol.Reply{From: r.From, First: s.first, Committed: s.knownCommitted()}
	if reply.From == 0 {
		reply.From = s.first
	}
	file, found := s.fileFrom(reply.From)
	to := file.Last
	if found && !file.Finalized {
		to = s.committed
		if s.newest().Same(r.Segment) {
			to = max(to, min(r.Segment.Last, file.Last))
		}
	}
	switch {
	case reply.From < s.first:
		reply.Refusal = protocol.Purged
		return reply
	case found && reply.From >= file.First && reply.From <= to:
	case reply.From > max(l.heard, reply.Committed, r.Segment.Last):
		return reply
	case found && reply.From >= file.First:
		reply.Refusal = protocol.Unsure
		return reply
	default:
		reply.Refusal = protocol.Missing
		return reply
	}
	reply.Segment = span{First: file.First, Last: file.Last, Epoch: s.newest().Epoch, Final: file.Finalized}
	if !r.Stored && file.First == s.newest().First && reply.From >= s.cache.First() && to < s.cache.Next() {
		reply.Records = s.cache.Read(reply.From, to)
		return reply
	}
	var err error
	if reply.Records, reply.Segment.Epoch, err = s.readStored(file, reply.From, to); err != nil {
		l.noteDamage(file, err)
		return refusal(err)
	}
	return reply
}

// noteDamage has a segment that could not be read replaced from a peer.
func (l *log) noteDamage(file protocol.File, err error) {
	l.report(err)
	lost := errors.Is(err, segment.ErrCorrupt) || errors.Is(err, fs.ErrNotExist)
	switch {
	case file.Finalized && (lost || errors.Is(err, syscall.EIO)):
		if kept := &l.store.finals[l.store.finalFrom(file.First)]; !kept.Damaged {
			kept.Damaged = true
			l.mender.hurry()
		}
	case !l.alone() && lost:
		l.failure = err
		l.report(l.loseVote(err))
	}
}
