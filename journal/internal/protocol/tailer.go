package protocol

import (
	"fmt"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	// pollWait is how long a member holds a read while nothing is committed.
	pollWait = 200 * time.Millisecond
	// SurveyGrace is how long a survey that has a majority waits for the rest.
	SurveyGrace = 20 * time.Millisecond
	// maxPatience bounds the wait for a reply, which doubles from retryAfter while none comes.
	maxPatience = 5 * time.Second
)

// Delivery is a step's output: consecutive committed records.
type Delivery struct {
	From     txid
	Records  segment.Packed
	CaughtUp bool
}

// Tailer reads a log's committed records, gapless and once. It reads from one
// member, which answers as soon as it hears of a commit. When that member is
// silent, behind or idle, a survey of all finds the end and the best member.
type Tailer struct {
	outbox
	log     uint64
	members int
	next    txid
	err     error
	pause   time.Duration

	id       uint64 // Of the survey or read in flight; 0 while resting.
	deadline time.Time
	patience time.Duration
	replies  []*Reply // Of the survey in flight; nil during a read.
	source   int
	ranked   []int // The members that answered the survey, best first.
	tried    int   // How many of them have lacked the next record.
	refusals []Refusal
	pausing  bool // The rest ends with a read, and not with a survey.

	summary  Summary
	endKnown bool // A majority took part in the survey.
	caughtUp bool
}

// NewTailer starts at from, or at the oldest record if that is 0.
func NewTailer(log uint64, members int, from txid) *Tailer {
	return &Tailer{log: log, members: members, next: from, patience: retryAfter, refusals: make([]Refusal, members)}
}

// Paced makes the tailer rest for so long whenever it has caught up.
func (t *Tailer) Paced(pause time.Duration) *Tailer {
	t.pause = pause
	return t
}

// Err is nil until the tailer cannot go on.
func (t *Tailer) Err() error { return t.err }

// Deadline is when Tick is due.
func (t *Tailer) Deadline() time.Time { return t.deadline }

// Tick starts the tailer, and moves on when a reply is overdue.
func (t *Tailer) Tick(now time.Time) (Delivery, bool) {
	switch {
	case t.err != nil || now.Before(t.deadline):
	case t.replies != nil:
		return t.surveyed(now)
	case t.id != 0:
		t.patience = min(2*t.patience, maxPatience)
		t.source = (t.source + 1) % t.members
		t.survey(now)
	case t.pausing:
		// A read that may wait would have the writer send a notice for every commit.
		t.pausing = false
		t.read(now, 0)
	default:
		t.survey(now)
	}
	return Delivery{}, false
}

// Receive takes the reply of the member with index from.
func (t *Tailer) Receive(now time.Time, from int, reply *Reply) (Delivery, bool) {
	if t.err != nil || reply.ID != t.id || t.id == 0 {
		return Delivery{}, false
	}
	if t.replies == nil {
		return t.received(now, reply)
	}
	if reply.State == nil {
		t.refusedBy(from, reply)
		return Delivery{}, false
	}
	t.replies[from] = reply
	if !slices.Contains(t.replies, nil) {
		return t.surveyed(now)
	}
	if soon := now.Add(SurveyGrace); Voters(t.replies) >= Majority(t.members) && soon.Before(t.deadline) {
		t.deadline = soon
	}
	return Delivery{}, false
}

func (t *Tailer) survey(now time.Time) {
	t.id, t.deadline, t.replies = t.newID(), now.Add(t.patience), make([]*Reply, t.members)
	clear(t.refusals)
	for i := range t.members {
		t.post(i, Request{Op: OpSurvey, ID: t.id, Log: t.log})
	}
}

func (t *Tailer) surveyed(now time.Time) (Delivery, bool) {
	replies := t.replies
	t.replies, t.ranked, t.tried = nil, nil, 0
	t.summary, t.endKnown = Summarize(replies), Voters(replies) >= Majority(t.members)
	var first txid
	for n := range t.members {
		if i := (t.source + n) % t.members; replies[i] != nil {
			t.ranked, first = append(t.ranked, i), max(first, replies[i].First)
		}
	}
	if !t.endKnown {
		t.patience = min(2*t.patience, maxPatience)
	}
	if len(t.ranked) == 0 {
		t.survey(now)
		return Delivery{}, false
	}
	if t.next == 0 {
		t.next = first
	}
	// The present source keeps its place unless another is better, since the writer knows it to be watched.
	merit := func(i int) (score int) {
		r := replies[i]
		if r.Committed >= t.next {
			score += 2
		}
		if r.State.Voting && r.Segment.Last >= t.summary.Newest.Last {
			score++
		}
		return score
	}
	slices.SortStableFunc(t.ranked, func(a, b int) int { return merit(b) - merit(a) })
	t.source = t.ranked[0]
	t.read(now, pollWait)
	was := t.caughtUp
	t.caughtUp = t.Passed()
	return Delivery{From: t.next, CaughtUp: true}, t.caughtUp && !was
}

func (t *Tailer) readElsewhere(now time.Time) {
	if t.tried++; t.tried == len(t.ranked) {
		t.id, t.deadline = 0, now.Add(SurveyGrace)
		return
	}
	t.source = t.ranked[(slices.Index(t.ranked, t.source)+1)%len(t.ranked)]
	t.read(now, pollWait)
}

func (t *Tailer) read(now time.Time, wait time.Duration) {
	t.id, t.deadline = t.newID(), now.Add(wait+t.patience)
	t.post(t.source, Request{
		Op: OpRead, ID: t.id, Log: t.log, From: t.next, Segment: t.summary.Newest, WaitMillis: wait.Milliseconds(),
	})
}

func (t *Tailer) received(now time.Time, reply *Reply) (Delivery, bool) {
	t.patience = max(retryAfter, t.patience/2)
	count, _ := reply.Records.Count()
	switch {
	case reply.Refusal != "":
		t.refusedBy(t.source, reply)
		t.readElsewhere(now)
	case count == 0:
		t.survey(now)
	default:
		delivery := Delivery{From: t.next, Records: reply.Records}
		t.next, t.tried = t.next+count, 0
		clear(t.refusals)
		// Under a steady load the end keeps moving, so only a full batch means "behind".
		t.caughtUp = t.Passed() && (t.next > reply.Committed || len(reply.Records) < MaxBatchBytes/2 && !reply.Segment.Final)
		delivery.CaughtUp = t.caughtUp
		switch {
		case !t.endKnown && t.next > reply.Committed:
			t.survey(now)
		case t.caughtUp && t.pause > 0:
			t.id, t.deadline, t.pausing = 0, now.Add(t.pause), true
		default:
			t.read(now, pollWait)
		}
		return delivery, true
	}
	return Delivery{}, false
}

// Passed says that all that was committed at the last survey has been delivered.
func (t *Tailer) Passed() bool { return t.endKnown && t.next > t.summary.End }

func (t *Tailer) refusedBy(member int, reply *Reply) {
	t.refusals[member] = reply.Refusal
	alike := 0
	for _, refusal := range t.refusals {
		if refusal == reply.Refusal {
			alike++
		}
	}
	nowhere := !slices.ContainsFunc(t.refusals, func(r Refusal) bool { return r != Damaged && r != Missing })
	switch {
	case reply.Refusal == Purged:
		t.err = fmt.Errorf("%w: txid %d is wanted, and the log now starts at %d", ErrPurged, t.next, reply.First)
	case (reply.Refusal == WrongLog || reply.Refusal == NoLog) && alike >= Majority(t.members):
		t.err = reply.Err()
	case nowhere && slices.Contains(t.refusals, Damaged):
		t.err = fmt.Errorf("%w: no member has a sound copy of txid %d", segment.ErrCorrupt, t.next)
	}
}
