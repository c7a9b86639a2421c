package protocol

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	// maxBacklogBytes bounds the staged and uncommitted records.
	maxBacklogBytes = 64 << 20
	// releaseGrace is how long a leaving writer waits for the members beyond a majority.
	releaseGrace = 50 * time.Millisecond
	// flushOverheadBytes stands for a frame's header when a segment's size is estimated.
	flushOverheadBytes = 44
)

// WriterConfig configures a [Writer]. All but Holder are required.
type WriterConfig struct {
	Meta         Meta
	Members      []string
	Holder       string
	Lease        time.Duration
	SegmentBytes int64
	// SpareBytes of committed records are kept for slow members. Those further
	// behind get theirs relayed from another member.
	SpareBytes int64
	Timeouts   Timeouts
	Random     *rand.Rand
	Logger     *slog.Logger
}

// A phase is what the writer wants from a majority.
//
//	asking -> promising -> accepting -> finalizing -> writing -> releasing
//	                                      ^    |        ^  |
//	                                      |    +-> raising |
//	                                      +----------------+
type phase uint8

const (
	asking     phase = iota // That no lease runs.
	promising               // Votes for a new epoch.
	accepting               // The recovered segment, and a record of that choice.
	finalizing              // The segment, closed.
	raising                 // Votes for its own next epoch.
	writing                 // Its records.
	releasing               // The end of its lease.
	stopped
)

// Writer wins a log's lease, recovers the log, and replicates records.
type Writer struct {
	outbox
	config   WriterConfig
	majority int
	born     time.Time
	now      time.Time
	peers    []peer
	wakeAt   time.Time

	phase      phase
	progressAt time.Time // When the phase last got on, or was given work.
	deadline   time.Time // For the phase's next progress.
	lingerTo   time.Time // When a release that has its majority ends.
	err        error

	attempt  time.Time // When token was drawn.
	token    uint64
	epoch    epoch
	proposal epoch // Being voted on.
	// epochStart is the first txid of the epoch. All before is finalized on a majority.
	epochStart txid
	raiseAfter time.Time
	leaseUntil time.Time

	// segment is being written or recovered; Last is as far as members should go.
	segment      Span
	previous     Span // Finalized on a majority.
	segmentBytes int64
	closing      bool // segment.Last is fixed.
	rollThrough  txid // A segment that holds this txid is to be closed.
	leaving      bool

	window    Window
	marker    txid
	flushed   txid
	committed txid
}

// NewWriter returns a candidate.
func NewWriter(now time.Time, config WriterConfig) *Writer {
	w := &Writer{config: config, majority: Majority(len(config.Members)), born: now}
	w.peers = make([]peer, len(config.Members))
	w.Tick(now)
	return w
}

// Serving says that the marker has been committed. It stays true after the writer stops.
func (w *Writer) Serving() bool { return w.marker != 0 && w.committed >= w.marker }

// Marker is the txid of the writer's first record.
func (w *Writer) Marker() txid { return w.marker }

// Epoch is the newest epoch that the writer has won.
func (w *Writer) Epoch() epoch { return w.epoch }

// Committed is the newest txid that a majority has synced.
func (w *Writer) Committed() txid { return w.committed }

// SegmentStart is the first txid of the segment that is not finalized yet.
func (w *Writer) SegmentStart() txid { return w.segment.First }

// Err is nil until the writer stops. It is ErrClosed after a release.
func (w *Writer) Err() error { return w.err }

// LeaseUntil is a time before which no other writer can win.
func (w *Writer) LeaseUntil() time.Time {
	if !w.Serving() || w.leaving || w.err != nil {
		return time.Time{}
	}
	return w.leaseUntil
}

// Stage copies a record and gives it the next txid. The writer must be Serving.
func (w *Writer) Stage(record []byte) (txid, error) {
	next := w.window.Next()
	switch {
	case w.err != nil:
		return 0, w.err
	case w.leaving:
		return 0, ErrClosed
	case len(record) > MaxRecordBytes:
		return 0, fmt.Errorf("%w: %d bytes, the limit is %d", ErrTooLarge, len(record), MaxRecordBytes)
	case w.window.offset(next)-w.window.offset(w.committed+1) > maxBacklogBytes:
		return 0, fmt.Errorf("%w: over %d bytes", ErrBacklog, maxBacklogBytes)
	}
	w.window.Add(segment.Record{Data: record})
	return next, nil
}

// Flush starts to replicate all that is staged, and returns its last txid.
func (w *Writer) Flush(now time.Time) txid {
	w.now = now
	w.flush()
	w.step()
	return w.flushed
}

func (w *Writer) flush() {
	next := w.window.Next()
	if next-1 <= w.flushed {
		return
	}
	if w.phase == writing && w.committed == w.flushed {
		w.extendDeadline()
	}
	w.segmentBytes += w.window.offset(next) - w.window.offset(w.flushed+1) + flushOverheadBytes
	w.flushed = next - 1
	if w.segmentBytes >= w.config.SegmentBytes && !w.closing {
		w.rollThrough = w.flushed
	}
}

// Roll closes the open segment. It is done once SegmentStart passes the returned txid.
func (w *Writer) Roll(now time.Time) txid {
	w.rollThrough = w.flushed
	w.Tick(now)
	return w.rollThrough
}

// Release commits what is staged, closes the segment, gives up the lease and stops.
func (w *Writer) Release(now time.Time) {
	w.now, w.leaving = now, true
	w.flush()
	w.Roll(now)
}

// Stop ends the writer at once with err, and tells the members as best it can.
func (w *Writer) Stop(err error) {
	if w.phase != stopped {
		w.abandonLease()
		w.phase, w.err = stopped, err
	}
}

// Tick retries, renews and gives up. Call it some forty times a lease.
func (w *Writer) Tick(now time.Time) {
	w.Wake(now)
	for i := range w.peers {
		w.tell(i)
	}
}

// WakeAt is zero, or a time before the next tick at which Wake is due.
func (w *Writer) WakeAt() time.Time { return w.wakeAt }

// Wake sends the batches that were held back.
func (w *Writer) Wake(now time.Time) {
	w.now = now
	w.step()
}

func (w *Writer) step() {
	w.wakeAt = time.Time{}
	for before := stopped; w.phase != before && w.phase != stopped; {
		before = w.phase
		w.advance()
	}
	w.checkHealth()
	if w.phase == stopped {
		return
	}
	for i := range w.peers {
		w.drive(i)
		w.renew(i)
	}
}

// advance moves to the next phase, if this one has its majority.
func (w *Writer) advance() {
	done := w.count(func(p *peer) bool { return p.done })
	switch {
	case w.phase == writing:
		w.advanceWriting()
	case done < w.majority:
	case w.phase == asking:
		w.stand()
	case w.phase == promising:
		w.recover()
	case w.phase == accepting:
		w.committed = w.segment.Last
		w.enter(finalizing)
	case w.phase == finalizing:
		w.previous = w.segment
		w.openSegment(w.segment.Last + 1)
	case w.phase == raising:
		w.win()
		w.openSegment(w.segment.First)
	case w.lingerTo.IsZero() && done < len(w.peers):
		w.lingerTo = w.now.Add(releaseGrace)
	case done == len(w.peers) || !w.now.Before(w.lingerTo):
		w.Stop(ErrClosed)
	}
}

func (w *Writer) advanceWriting() {
	if !w.closing {
		w.segment.Last = w.flushed
	}
	if held := w.heldByMajority(); held > w.committed {
		w.committed = held
		for i := range w.peers {
			w.peers[i].fast = w.peers[i].held(w.segment) >= held
		}
		w.extendDeadline()
	}
	w.trimWindow()
	raise := w.Serving() && w.wantsRaise()
	empty := w.segment.Last < w.segment.First
	switch {
	case empty && raise:
		w.propose(raising)
	case empty && w.leaving:
		w.enter(releasing)
	case !empty && (w.closing || raise || w.rollThrough >= w.segment.First):
		if !w.closing {
			w.closing, w.segmentBytes = true, 0
		}
		if w.committed == w.segment.Last {
			w.enter(finalizing)
		}
	}
}

// openSegment begins a segment. All before first must be finalized on a majority.
func (w *Writer) openSegment(first txid) {
	w.segment, w.closing = Span{First: first, Last: first - 1, Epoch: w.epoch}, false
	if w.epochStart == 0 {
		w.epochStart = first
	}
	if w.marker == 0 {
		w.window.Reset(first)
		w.window.Add(segment.Record{Marker: true})
		w.marker, w.flushed, w.committed = first, first, first-1
	}
	if w.Serving() && w.wantsRaise() {
		w.propose(raising)
	} else {
		w.enter(writing)
	}
}

func (w *Writer) enter(next phase) {
	w.phase = next
	for i := range w.peers {
		w.peers[i].done = false
		if next == asking || next == promising {
			w.peers[i].call = call{}
		}
	}
	w.extendDeadline()
}

func (w *Writer) extendDeadline() {
	limits := w.config.Timeouts
	patience := limits.Write
	switch {
	case w.phase == promising || w.phase == raising:
		patience = limits.NewEpoch
	case w.phase == accepting:
		patience = limits.AcceptRecovery
	case w.phase == finalizing:
		patience = limits.FinalizeSegment
	case w.phase == writing && w.committed < w.segment.First:
		patience = limits.StartSegment
	}
	w.progressAt, w.deadline = w.now, w.now.Add(patience)
}

func (w *Writer) trimWindow() {
	wanted := w.committed + 1
	for i := range w.peers {
		wanted = min(wanted, w.peers[i].newest.Last+1)
	}
	w.window.Trim(wanted, w.committed+1, w.config.SpareBytes)
}

func (w *Writer) count(match func(*peer) bool) (n int) {
	for i := range w.peers {
		if match(&w.peers[i]) {
			n++
		}
	}
	return n
}
