package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// stand proposes an epoch. A candidate asks first, so that it raises no promise while a writer is well.
func (w *Writer) stand() {
	w.attempt, w.token = w.now, w.config.Random.Uint64()|1
	w.leaseUntil = w.now
	w.propose(promising)
}

func (w *Writer) propose(vote phase) {
	w.proposal = w.epoch + 1
	for i := range w.peers {
		p := &w.peers[i]
		w.proposal = max(w.proposal, p.promised+1)
		// This epoch is won after the member lost its data, and without it.
		p.admissible, p.vote = p.joining, Reply{}
	}
	w.enter(vote)
}

// countVote takes a promise. A voter that loses its disk forgets its promise,
// so a first vote counts only when a majority have voted and then repeat it
// from the same disks: there was a moment when they all held it.
func (w *Writer) countVote(p *peer, vote *Reply) {
	repeated := p.vote.Disk == vote.Disk
	p.vote = *vote
	if w.phase == raising || repeated {
		p.done = true
		return
	}
	for i := range w.peers {
		if other := &w.peers[i]; other.vote.Disk != 0 {
			other.done, other.call = false, call{}
		}
	}
}

func (w *Writer) votes() int { return w.count(func(p *peer) bool { return p.vote.Disk != 0 }) }

func (w *Writer) win() {
	w.epoch, w.epochStart = w.proposal, 0
	for i := range w.peers {
		p := &w.peers[i]
		p.follows = p.done
		if p.refusal == Fenced || p.refusal == Leased {
			p.refusal, p.call = "", call{}
		}
	}
	if w.phase == raising {
		w.raiseAfter = w.now.Add(w.config.Lease)
		w.config.Logger.Info("raised the journal's epoch to take a member back", "epoch", w.epoch)
	}
}

// recover chooses the end of the last writer's segment from the votes.
func (w *Writer) recover() {
	w.win()
	var best Reply
	var first txid
	for i := range w.peers {
		if p := &w.peers[i]; p.done {
			first = max(first, p.vote.First)
			if compareCopies(&p.vote, &best) > 0 {
				best = p.vote
			}
		}
	}
	w.segment = best.Segment
	w.segment.Last, w.segment.Final = votedLast(&best), false
	w.window.Reset(w.segment.Last + 1)
	switch {
	case w.segment.Last < first:
		w.openSegment(first)
	case best.Segment.Final:
		w.committed = w.segment.Last
		w.enter(finalizing)
	default:
		w.config.Logger.Debug("recovering the journal's open segment", "first", w.segment.First, "last", w.segment.Last)
		w.enter(accepting)
	}
}

// compareCopies ranks members' newest segments: the later one, a finalized
// one, the higher epoch (its writer's or an accepted recovery's), the longer.
func compareCopies(a, b *Reply) int {
	rank := func(r *Reply) epoch {
		switch {
		case r.Segment.Final:
			return ^epoch(0)
		case r.Accepted != nil:
			return r.Accepted.Epoch
		}
		return r.Segment.Epoch
	}
	return cmp.Or(cmp.Compare(a.Segment.First, b.Segment.First), cmp.Compare(rank(a), rank(b)), cmp.Compare(votedLast(a), votedLast(b)))
}

func votedLast(r *Reply) txid {
	if r.Accepted != nil {
		return r.Accepted.Last
	}
	return r.Segment.Last
}

// wantsRaise says that only a new epoch can bring a member back: one that lost
// its data, or gave its promise to a candidate that lost.
func (w *Writer) wantsRaise() bool {
	return !w.now.Before(w.raiseAfter) &&
		w.count(func(p *peer) bool { return p.refusal == Fenced || p.joining != 0 && p.joining != p.admissible }) > 0
}

// renew keeps the lease on one member. One that has been silent is only asked:
// a writer that cannot hear must not keep the others out.
func (w *Writer) renew(i int) {
	p := &w.peers[i]
	if w.phase == asking || w.phase == releasing || w.now.Before(p.renewAt) {
		return
	}
	p.renewAt = w.now.Add(w.config.Lease / 5)
	request := w.request(OpRenew)
	request.ID = uint64(w.now.Sub(w.born))
	if w.now.Sub(p.heard) > w.config.Lease {
		request.Op, request.ID = OpAsk, 0
	}
	w.post(i, request)
}

// renewed counts a lease from when it was asked for. A tenth is left for clocks that differ in speed.
func (w *Writer) renewed(p *peer, asked time.Time) {
	if asked.Before(w.attempt) || !asked.After(p.leaseFrom) {
		return
	}
	p.leaseFrom = asked
	starts := make([]time.Time, 0, MaxMembers)
	for i := range w.peers {
		starts = append(starts, w.peers[i].leaseFrom)
	}
	slices.SortFunc(starts, time.Time.Compare)
	if until := starts[len(starts)-w.majority].Add(w.config.Lease * 9 / 10); until.After(w.leaseUntil) {
		w.leaseUntil = until
	}
}

func (w *Writer) abandonLease() {
	for i := range w.peers {
		if w.token != 0 && (w.phase != releasing || !w.peers[i].done) {
			w.post(i, w.request(OpRelease))
		}
	}
}

// checkHealth gives up what cannot succeed.
func (w *Writer) checkHealth() {
	spare := len(w.peers) - w.majority
	refusing := func(kinds ...Refusal) int {
		return w.count(func(p *peer) bool { return slices.Contains(kinds, p.refusal) })
	}
	rivals := refusing(Fenced, Leased)
	lapsed := w.now.Sub(w.leaseUntil)
	idle := w.phase == writing && w.committed == w.flushed
	switch {
	case w.phase == stopped:
	case refusing(WrongLog) > spare:
		w.Stop(fmt.Errorf("%w: it has been created anew", ErrWrongLog))
	case w.phase == asking:
		if refusing(NoLog) > spare {
			w.Stop(ErrNotFound)
		}
	case rivals > spare, rivals > 0 && lapsed > 0 && w.now.Sub(w.attempt) > w.config.Lease/5:
		w.fail(ErrFenced)
	case !w.Serving() && w.count(func(p *peer) bool { return p.failedRelays > len(w.peers) }) > spare:
		w.fail(errors.New("no member can supply the chosen segment"))
	case lapsed > w.config.Timeouts.Write, !idle && w.now.After(w.deadline):
		w.fail(w.noQuorum())
	}
}

// fail stops a writer. A candidate starts over instead, after a random pause that parts rivals.
func (w *Writer) fail(err error) {
	if w.Serving() {
		w.Stop(err)
		return
	}
	w.config.Logger.Debug("lost a journal election", "error", err)
	w.abandonLease()
	pause := w.now.Add(1 + time.Duration(w.config.Random.Int64N(int64(w.config.Lease/5))))
	for i := range w.peers {
		w.peers[i] = peer{notBefore: pause, heard: w.peers[i].heard, problem: w.peers[i].problem}
	}
	w.token, w.marker, w.flushed, w.committed, w.previous = 0, 0, 0, 0, Span{}
	w.enter(asking)
}

// Obstacle says what keeps a candidate from serving.
func (w *Writer) Obstacle() error {
	if w.count(func(p *peer) bool { return p.rivalUntil.After(w.now) }) > 0 {
		return ErrLeaseHeld
	}
	return w.noQuorum()
}

func (w *Writer) noQuorum() error {
	problems := make([]string, len(w.peers))
	for i := range w.peers {
		p := &w.peers[i]
		problem := cmp.Or(p.problem, "answers")
		if p.call.id != 0 && w.now.Sub(p.call.sent) > retryAfter || w.now.Sub(p.heard) > w.config.Lease {
			problem = "no answer"
		}
		problems[i] = w.config.Members[i] + ": " + problem
	}
	return fmt.Errorf("%w (%s)", ErrNoQuorum, strings.Join(problems, "; "))
}
