package protocol

import (
	"slices"
	"time"
)

const (
	// retryAfter is how long a request waits for its reply, and a member that refused is left alone.
	retryAfter = 200 * time.Millisecond
	// relayPatience is longer, since a relayed read that times out is not repeated but moved.
	relayPatience = time.Second
	// spareEvery spaces the batches of a member beyond the fastest majority. On
	// fast disks that saves a third of all syncs.
	spareEvery = 20 * time.Millisecond
	// stallPatience is how long a commit waits for that majority before the other members get it too.
	stallPatience = 4 * time.Millisecond
)

// A peer is the writer's view of one member. It has one call in flight, so
// what is flushed meanwhile goes out as one batch, and a frozen member costs nothing.
type peer struct {
	call      call
	notBefore time.Time
	probeAt   time.Time
	heard     time.Time
	done      bool // It has given what the phase wants.
	refusal   Refusal
	problem   string

	promised   epoch
	rivalUntil time.Time // When another writer's lease ends there.
	vote       Reply
	follows    bool // It knows this writer and its epoch.
	renewAt    time.Time
	leaseFrom  time.Time
	joining    uint64 // Its disk, while it does not vote.
	admissible uint64 // The disk that it had when this epoch was proposed.

	newest       Span
	known        bool // newest is up to date.
	skip         txid // A previous segment that it need not finish.
	watched      bool
	fast         bool      // It was among the majority of the last commit.
	fedAt        time.Time // When it was last sent records.
	told         txid      // The last committed txid sent.
	source       int       // Where to look first for records to relay.
	failedRelays int
}

type call struct {
	id      uint64 // 0 when none is in flight.
	to      int    // Another member, for a relayed read.
	phase   phase
	request Request
	sent    time.Time
	retryAt time.Time
}

func (w *Writer) request(op Op) Request {
	return Request{Op: op, Log: w.config.Meta.ID, Epoch: w.epoch, Token: w.token}
}

func (w *Writer) claim(i int, op Op) Request {
	r := w.request(op)
	r.Application = w.config.Meta.Application
	r.Claim = &Claim{Holder: w.config.Holder, Lease: w.config.Lease}
	r.Roster = &Roster{Members: w.config.Members, Self: i}
	return r
}

func (w *Writer) send(p *peer, to int, r Request) {
	r.ID = w.newID()
	p.call = call{id: r.ID, to: to, phase: w.phase, request: r, sent: w.now, retryAt: w.now.Add(retryAfter)}
	w.post(to, r)
}

// drive sends member i what it needs next.
func (w *Writer) drive(i int) {
	p := &w.peers[i]
	if p.call.id != 0 && w.now.After(p.call.retryAt) {
		w.retry(p)
	}
	if p.call.id == 0 && !p.done && !w.now.Before(p.notBefore) {
		w.callNext(i, p)
	}
	if p.watched {
		w.tell(i)
	}
}

// tell sends member i a commit notice, unless an append has carried it. Where
// no tailer waits that is left to the next tick, and so mostly to the next append.
func (w *Writer) tell(i int) {
	if p := &w.peers[i]; p.told < w.committed && w.phase == writing && w.committed >= w.segment.First {
		p.told = w.committed
		w.post(i, Request{Op: OpCommit, Log: w.config.Meta.ID, Segment: w.segment, Committed: w.committed})
	}
}

func (w *Writer) retry(p *peer) {
	switch {
	case p.call.request.Op == OpRead:
		p.relayFailed()
	case len(p.call.request.Records) > 0: // Ask where it stands, and spare its socket.
		p.call, p.known = call{}, false
	default: // The same id, so that a slow member's reply to any copy counts.
		p.call.retryAt = w.now.Add(retryAfter)
		w.post(p.call.to, p.call.request)
	}
}

func (p *peer) relayFailed() {
	p.source, p.call = p.call.to+1, call{}
	p.failedRelays++
}

func (w *Writer) callNext(i int, p *peer) {
	switch {
	case w.phase == asking:
		r := w.request(OpAsk)
		r.Claim = &Claim{Holder: w.config.Holder}
		w.send(p, i, r)
	case w.phase == promising, w.phase == raising && p.follows:
		if p.vote.Disk == 0 || w.votes() >= w.majority {
			r := w.claim(i, OpPromise)
			r.Epoch, r.Claim.Prior, r.Claim.Raise = w.proposal, p.promised, w.phase == raising
			w.send(p, i, r)
		}
	case p.refusal == NoLog:
		if w.now.Before(w.leaseUntil) {
			r := w.claim(i, OpJoin)
			r.Meta = &w.config.Meta
			w.send(p, i, r)
		}
	case !p.follows:
		r := w.claim(i, OpFollow)
		if w.epochStart != 0 && w.phase != raising {
			r.Claim.Admit, r.From = p.admissible, w.epochStart
		}
		w.send(p, i, r)
	case w.phase == releasing && !w.owesPrevious(p):
		w.send(p, i, w.request(OpRelease))
	default:
		w.replicate(i, p)
	}
}

// held is how far p has synced a segment.
func (p *peer) held(s Span) txid {
	if p.newest.Same(s) {
		return min(p.newest.Last, s.Last)
	}
	return s.First - 1
}

func (w *Writer) heldByMajority() txid {
	held := make([]txid, 0, MaxMembers)
	for i := range w.peers {
		held = append(held, w.peers[i].held(w.segment))
	}
	slices.Sort(held)
	return held[len(held)-w.majority]
}

// owesPrevious says that p was a little slow for the last roll. Finishing that
// segment from memory spares it a copy of the whole file.
func (w *Writer) owesPrevious(p *peer) bool {
	s := w.previous
	return s.First > p.skip && p.newest.First <= s.First && (p.newest.First != s.First || !p.newest.Final) &&
		p.held(s)+1 >= w.window.First()
}

func (w *Writer) replicate(i int, p *peer) {
	r := w.request(OpAppend)
	r.Segment = w.segment
	decided := w.phase == finalizing
	if w.owesPrevious(p) {
		r.Segment, decided = w.previous, true
	}
	r.From, r.Committed = p.held(r.Segment)+1, min(w.committed, r.Segment.Last)
	switch lacks := r.From <= r.Segment.Last; {
	case !p.known:
	case lacks && r.From < w.window.First():
		w.relay(i, p, r.From)
		return
	case lacks && !decided && w.canWait(p):
		return
	case lacks:
		r.Records, p.fedAt = w.window.Read(r.From, r.Segment.Last), w.now
	case decided:
		r.Op = OpFinalize
	case w.phase == accepting:
		r.Op = OpAccept
	case w.now.Before(p.probeAt):
		return
	}
	p.told, p.probeAt = r.Committed, w.now.Add(w.config.Lease/5)
	w.send(p, i, r)
}

// canWait says that p is not needed for the next commit, and notes when its next batch is due.
func (w *Writer) canWait(p *peer) bool {
	due := p.fedAt.Add(spareEvery)
	if stalled := w.progressAt.Add(stallPatience); w.committed < w.flushed && stalled.Before(due) {
		due = stalled
	}
	if p.fast || p.watched || w.closing || !w.now.Before(due) ||
		w.count(func(other *peer) bool { return other.fast && other.known }) < w.majority {
		return false
	}
	if w.wakeAt.IsZero() || due.Before(w.wakeAt) {
		w.wakeAt = due
	}
	return true
}

// relay reads for p, from another member, records that are not in memory.
func (w *Writer) relay(i int, p *peer, from txid) {
	for n := range w.peers {
		source := (p.source + n) % len(w.peers)
		if source != i && w.peers[source].held(w.segment) >= from {
			w.send(p, source, Request{Op: OpRead, Log: w.config.Meta.ID, Segment: w.segment, From: from})
			p.call.retryAt = w.now.Add(relayPatience)
			return
		}
	}
	p.failedRelays++
	p.notBefore = w.now.Add(retryAfter)
}

func (w *Writer) relayed(i int, p *peer, reply *Reply) {
	read := p.call.request
	records := reply.Records.Between(read.From, read.From, read.Segment.Last)
	if len(records) == 0 || !reply.Segment.Same(read.Segment) {
		p.relayFailed()
		p.notBefore = w.now.Add(retryAfter)
		return
	}
	p.call, p.failedRelays = call{}, 0
	if read.Segment.Same(w.segment) {
		r := w.request(OpAppend)
		r.Segment, r.From, r.Committed, r.Records = w.segment, read.From, min(w.committed, w.segment.Last), records
		w.send(p, i, r)
	}
}

// Receive takes the reply of the member with index from.
func (w *Writer) Receive(now time.Time, from int, reply *Reply) {
	if w.phase == stopped {
		return
	}
	w.now = now
	p := &w.peers[from]
	if now.Sub(p.heard) > w.config.Lease {
		p.renewAt = now
	}
	p.heard = now
	switch asked := w.born.Add(time.Duration(reply.ID)); {
	case reply.ID == 0:
	case reply.Op == OpRenew && reply.Refusal == "":
		w.renewed(p, asked)
	case reply.Op == OpRenew && reply.Refusal == NoLog: // Nobody listens for the writes of a log that is not there.
		if w.phase > promising && p.call.request.Op != OpJoin {
			p.call = call{}
			w.refused(p, reply)
		}
	case reply.Op == OpRenew:
		if reply.Refusal == Fenced && reply.Promised > w.epoch && w.phase > promising {
			w.refused(p, reply)
		}
	case reply.Op == OpRead:
		if i := slices.IndexFunc(w.peers, func(p peer) bool { return p.call.id == reply.ID }); i >= 0 {
			w.relayed(i, &w.peers[i], reply)
		}
	case reply.ID == p.call.id:
		w.answered(p, reply)
	}
	w.step()
}

func (w *Writer) answered(p *peer, reply *Reply) {
	asked := p.call
	p.call = call{}
	if reply.Refusal != "" {
		if reply.Refusal == Stale && asked.request.Segment.Same(w.previous) {
			p.skip = w.previous.First
		}
		w.refused(p, reply)
		return
	}
	if p.problem != "" && len(asked.request.Records) > 0 {
		p.problem = ""
	}
	p.refusal, p.joining = "", 0
	switch reply.Op {
	case OpJoin:
		return
	case OpAsk:
		p.promised, p.rivalUntil, p.done = reply.Promised, w.now.Add(reply.LeaseLeft), reply.LeaseLeft == 0
		p.notBefore = w.now.Add(min(reply.LeaseLeft, w.config.Lease/10))
		return
	case OpRelease:
		p.done = true
		return
	case OpPromise, OpFollow:
		w.renewed(p, asked.sent)
		p.follows = asked.request.Epoch >= w.epoch && w.phase != promising
		if reply.Op == OpPromise && asked.phase == w.phase && asked.request.Epoch == w.proposal {
			w.countVote(p, reply)
		}
	}
	p.newest, p.known, p.watched = reply.Segment, true, reply.Watched
	closed := p.newest.Same(w.segment) && p.newest.Final
	if w.phase == finalizing && closed || w.phase == accepting && (closed || reply.Op == OpAccept) {
		p.done = true
	}
}

func (w *Writer) refused(p *peer, reply *Reply) {
	if reply.Refusal == Fenced && reply.Promised <= w.epoch && w.phase > promising {
		p.follows = false // The request was older than our own raise.
		return
	}
	if problem := reply.Err().Error(); problem != p.problem {
		p.problem = problem
		if reply.Refusal == Failed || reply.Refusal == Damaged || reply.Refusal == WrongLog {
			w.config.Logger.Warn("a journal member fails", "member", w.config.Members[w.index(p)], "error", problem)
		}
	}
	p.refusal, p.known, p.promised = reply.Refusal, false, max(p.promised, reply.Promised)
	switch reply.Refusal {
	case Stranger:
		p.follows = false
		return
	case NoLog, Joining:
		news := reply.Refusal == NoLog || reply.Disk != p.joining
		p.follows, p.newest, p.joining = false, Span{}, reply.Disk
		if news && w.phase > promising {
			return
		}
	}
	p.notBefore = w.now.Add(retryAfter)
}

func (w *Writer) index(p *peer) (i int) {
	for p != &w.peers[i] {
		i++
	}
	return i
}
