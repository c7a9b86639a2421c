package member

import (
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	// peerPatience is how long a peer gets to answer.
	peerPatience = time.Second
	// holeRetry spaces the passes while something is known to be missing.
	holeRetry = time.Second
)

// A mender copies missing and damaged finalized segments from peers. A pass
// surveys them, and then fills each hole, one request at a time.
type mender struct {
	lastPass time.Time
	hurried  bool

	id       uint64 // Of the request in flight; 0 between passes.
	asked    string
	deadline time.Time

	unsurveyed []string
	sources    []string // The peers that answered.
	finalized  txid     // The most that any of them has.
	hole       txid
	failures   int // In a row, at this place.
	copy       *segment.Writer
}

func (m *mender) hurry() { m.hurried = true }

func (m *mender) reset() {
	m.dropCopy()
	*m = mender{hurried: true}
}

func (m *mender) dropCopy() {
	if m.copy != nil {
		_ = m.copy.Discard() // A leftover goes at the next load.
		m.copy = nil
	}
}

func (l *log) tickMender(now time.Time, out *Output) {
	m := &l.mender
	if m.id != 0 {
		if now.After(m.deadline) {
			l.mend(now, &protocol.Reply{Refusal: protocol.Failed}, out)
		}
		return
	}
	rest := l.host.config.SyncInterval
	if newest := l.store.newest(); !l.gate.membership.Voting || l.store.holeFrom(0) <= max(l.store.finalized(), max(newest.First, 1)-1) {
		rest = min(rest, holeRetry)
	}
	if !m.hurried && now.Sub(m.lastPass) < rest {
		return
	}
	roster := l.gate.promise.Roster
	*m = mender{unsurveyed: slices.Delete(slices.Clone(roster.Members), roster.Self, roster.Self+1)}
	l.askNext(now, out)
}

// mend takes the reply to the request in flight.
func (l *log) mend(now time.Time, reply *protocol.Reply, out *Output) {
	m := &l.mender
	if len(m.unsurveyed) > 0 {
		m.unsurveyed = m.unsurveyed[1:]
		l.learn(reply, out)
	} else if !l.copyChunk(reply) {
		m.sources = append(m.sources[1:], m.sources[0])
		if m.failures++; m.failures == len(m.sources) {
			m.dropCopy()
			m.hole, m.failures = m.hole+1, 0
		}
	}
	if l.failure == nil {
		l.admit()
		l.askNext(now, out)
	}
}

// learn takes a peer's survey.
func (l *log) learn(reply *protocol.Reply, out *Output) {
	m, meta, p := &l.mender, l.meta.Load(), l.gate.promise
	// A log that has had no writer may be half created, and is left for Create to finish.
	if reply.Refusal == protocol.NoLog && l.gate.membership.Voting && p.Epoch > meta.EpochFloor {
		roster := protocol.Roster{Members: p.Roster.Members, Self: slices.Index(p.Roster.Members, m.asked)}
		out.Requests = append(out.Requests, PeerRequest{m.asked, l.name, protocol.Request{Op: protocol.OpJoin, Meta: meta, Roster: &roster}})
	}
	if reply.State == nil {
		return
	}
	m.sources, m.finalized = append(m.sources, m.asked), max(m.finalized, reply.State.Finalized)
	l.report(l.mergeCursors(reply.State.Cursors))
	if err := l.store.purge(reply.First); err != nil {
		l.fail(err)
	}
}

func (l *log) askNext(now time.Time, out *Output) {
	m := &l.mender
	request := protocol.Request{Op: protocol.OpRead, ID: l.host.random(), Log: l.meta.Load().ID}
	if m.copy == nil {
		m.hole = l.store.holeFrom(m.hole)
	}
	switch {
	case len(m.unsurveyed) > 0:
		m.hole, m.asked, request.Op = 0, m.unsurveyed[0], protocol.OpSurvey
	case m.copy != nil:
		m.asked, request.From = m.sources[0], m.copy.Last()+1
	case m.hole <= m.finalized:
		m.asked, request.From = m.sources[0], m.hole
	default:
		m.id, m.lastPass = 0, now
		return
	}
	m.id, m.deadline = request.ID, now.Add(peerPatience)
	out.Requests = append(out.Requests, PeerRequest{m.asked, l.name, request})
}

// copyChunk adds a peer's records to the copy, and installs that once it is whole.
func (l *log) copyChunk(reply *protocol.Reply) bool {
	m := &l.mender
	if len(reply.Records) == 0 || !reply.Segment.Final || reply.Segment.First != m.hole {
		return false
	}
	var err error
	if m.copy == nil {
		m.copy, err = l.store.startCopy(reply.Segment, "copy")
	}
	if err == nil {
		err = m.copy.Append(reply.Records, reply.Segment.Last)
	}
	if err != nil {
		l.report(err)
		return false
	}
	m.failures = 0
	if m.copy.Last() < reply.Segment.Last {
		return true
	}
	if l.store.holeFrom(m.hole) != m.hole { // It was finalized here, or purged, meanwhile.
		m.dropCopy()
		return true
	}
	whole := m.copy
	m.copy = nil
	if err := l.store.install(whole); err != nil {
		l.fail(err)
		return true
	}
	l.logger.Info("copied a segment from a peer", "first", whole.First, "last", whole.Last())
	return true
}
