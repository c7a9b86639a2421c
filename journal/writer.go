package journal

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

const (
	// spareBytes of committed records are kept for members that lag a little.
	spareBytes = 4 << 20
	// A writer ticks often enough for its lease, and for its retries under a long lease.
	ticksPerLease = 40
	longestTick   = 25 * time.Millisecond
)

// Writer is the holder of a log's lease. It is safe for concurrent use.
//
// It lives until it is released, is fenced, or has had no majority for
// Timeouts.Write. Then every call fails, and [Log.Acquire] gives a new one.
type Writer struct {
	log     *Log
	session session
	born    time.Time
	lease   atomic.Int64 // When the lease ends, as a time since born.
	held    atomic.Int64 // How many records AppendAsync has staged and not flushed.
	serving chan struct{}
	done    chan struct{}

	mu        sync.Mutex
	machine   *protocol.Writer
	epoch     Epoch
	waiting   []flush // In order of txid.
	notifying bool    // A goroutine is calling back.
	rolled    chan struct{}
	segment   Txid
	ended     bool
	alarm     clock.Timer
	alarmAt   time.Time
	traced    []tracedRecord
}

// Acquire waits for the lease and a majority, settles what the last writer left
// in doubt, and commits a marker. If ctx ends first, the error also matches
// [ErrLeaseHeld] or [ErrNoQuorum]. The writer outlives ctx.
func (l *Log) Acquire(ctx context.Context) (*Writer, error) {
	w, err := l.startWriter()
	if err != nil {
		return nil, l.wrap("write", err)
	}
	select {
	case <-w.serving:
		return w, nil
	case <-w.done:
	case <-ctx.Done():
		w.step(func(time.Time) { w.machine.Stop(fmt.Errorf("%w: %w", ctx.Err(), w.machine.Obstacle())) })
	}
	return nil, l.wrap("write", w.Err())
}

func (l *Log) startWriter() (*Writer, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isClosed() {
		return nil, ErrClosed
	}
	if err := l.checkApplication(); err != nil {
		return nil, err
	}
	o := l.options
	w := &Writer{log: l, born: o.Clock.Now(), serving: make(chan struct{}), done: make(chan struct{}), rolled: make(chan struct{})}
	w.step(func(now time.Time) {
		w.alarm = o.Clock.NewTimer(o.Lease)
		w.session = l.converse(func(from int, reply *protocol.Reply) {
			w.step(func(now time.Time) { w.machine.Receive(now, from, reply) })
		})
		w.machine = protocol.NewWriter(now, protocol.WriterConfig{
			Meta: l.meta, Members: l.uri.Members, Holder: o.Holder, Lease: o.Lease, SegmentBytes: o.SegmentBytes, SpareBytes: spareBytes,
			Timeouts: o.Timeouts, Random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), Logger: o.Logger,
		})
	})
	l.writers.Go(w.run)
	return w, nil
}

// run keeps the lease. It leaves callbacks to others, since one that blocks must not end the lease.
func (w *Writer) run() {
	defer w.session.close()
	ticker := w.log.options.Clock.NewTicker(min(w.log.options.Lease/ticksPerLease, longestTick))
	defer ticker.Stop()
	defer w.alarm.Stop()
	for {
		var due bool
		select {
		case <-ticker.C():
			due = w.advance(func(now time.Time) { w.machine.Tick(now) })
		case <-w.alarm.C():
			due = w.advance(func(now time.Time) { w.machine.Wake(now) })
		case <-w.log.closed:
			due = w.advance(func(time.Time) { w.machine.Stop(ErrClosed) })
		case <-w.done:
			return
		}
		if due {
			go w.notify()
		}
	}
}

// step changes the machine, and calls back on this goroutine: that saves a hop on every commit.
func (w *Writer) step(change func(now time.Time)) {
	if w.advance(change) {
		w.notify()
	}
}

// advance changes the machine and sends its requests. It says whether the caller must notify.
func (w *Writer) advance(change func(now time.Time)) (due bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.log.options.Clock.Now()
	change(now)
	m := w.machine
	// Before anything is sent: the lease must read as ended before a release goes out.
	w.lease.Store(int64(max(0, m.LeaseUntil().Sub(w.born))))
	w.session.send(w.attachTraces(now, m.Outbox()))
	if at := m.WakeAt(); !at.IsZero() && !at.Equal(w.alarmAt) {
		w.alarmAt = at
		w.alarm.Reset(at.Sub(now))
	}
	if w.epoch == 0 && m.Serving() && m.Err() == nil {
		w.epoch = m.Epoch()
		close(w.serving)
	}
	if w.segment != m.SegmentStart() {
		close(w.rolled)
		w.segment, w.rolled = m.SegmentStart(), make(chan struct{})
	}
	if m.Err() != nil && !w.ended {
		w.ended = true
		close(w.done)
	}
	due = !w.notifying && len(w.waiting) > 0 && (w.ended || w.waiting[0].through <= m.Committed())
	w.notifying = w.notifying || due
	return due
}

func inDoubt(cause error) error { return fmt.Errorf("%w: %w", cause, ErrInDoubt) }

// Stage copies a record and gives it the next txid, without blocking or
// sending. Txids follow [Writer.Marker] with no gaps. After an error the
// record is certainly not in the log.
func (w *Writer) Stage(record []byte) (Txid, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.machine.Stage(record)
}

// Flush sends what is staged, and calls done once every record staged so far is
// committed, or is in doubt for good ([ErrInDoubt]). Callbacks run in order, one
// at a time, maybe before Flush returns. They may call Stage and Flush, and must not block.
func (w *Writer) Flush(done func(error)) {
	w.step(func(now time.Time) { w.waiting = append(w.waiting, flush{through: w.machine.Flush(now), done: done}) })
}

// AppendAsync is Stage and Flush in one. Many may be in flight, and share syncs.
// A record that is refused calls done at once.
func (w *Writer) AppendAsync(record []byte, done func(Txid, error)) {
	w.mu.Lock()
	txid, err := w.machine.Stage(record)
	idle := !w.notifying && len(w.waiting) == 0 // If not, the next commit's notify sends it.
	if err == nil {
		w.waiting = append(w.waiting, flush{through: txid, appended: done})
		w.held.Add(1)
	}
	w.mu.Unlock()
	if err != nil {
		done(0, err)
	} else if idle {
		w.step(w.sendHeld)
	}
}

// Append commits one record. If ctx ends first, the record is in doubt.
func (w *Writer) Append(ctx context.Context, record []byte) (Txid, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	type result struct {
		txid Txid
		err  error
	}
	committed := make(chan result, 1)
	w.AppendAsync(record, func(txid Txid, err error) { committed <- result{txid, err} })
	select {
	case r := <-committed:
		return r.txid, r.err
	case <-ctx.Done():
		return 0, inDoubt(ctx.Err())
	}
}

// Leased says that no other writer can have committed anything yet, so that
// state in memory may be served. It may turn false and true again. It takes no lock.
func (w *Writer) Leased() bool {
	return w.log.options.Clock.Now().Sub(w.born) < time.Duration(w.lease.Load())
}

// Epoch is higher than every earlier writer's, and lower than every later one's.
func (w *Writer) Epoch() Epoch { return w.epoch }

// Marker is the txid with which the writer began. All before it is committed and settled.
func (w *Writer) Marker() Txid {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.machine.Marker()
}

// SegmentStart is the first txid of the open segment.
func (w *Writer) SegmentStart() Txid {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.segment
}

// Done is closed when the writer has ended.
func (w *Writer) Done() <-chan struct{} { return w.done }

// Err is nil until the writer has ended, and then says why: [ErrFenced], [ErrNoQuorum] or [ErrClosed].
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.machine.Err()
}

// Roll finalizes the open segment after what has been flushed, unless it is
// empty, and returns the next segment's first txid. A roll takes no txid.
func (w *Writer) Roll(ctx context.Context) (Txid, error) {
	var through Txid
	w.step(func(now time.Time) {
		w.sendHeld(now)
		through = w.machine.Roll(now)
	})
	for {
		w.mu.Lock()
		start, rolled, err := w.segment, w.rolled, w.machine.Err()
		w.mu.Unlock()
		if err != nil {
			return 0, err
		}
		if start > through {
			return start, nil
		}
		select {
		case <-rolled:
		case <-w.done:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// Release commits what is staged, finalizes the segment and gives up the lease,
// so that the next writer need not wait. The writer ends even if ctx does first.
func (w *Writer) Release(ctx context.Context) error {
	w.step(func(now time.Time) { w.machine.Release(now) })
	select {
	case <-w.done:
	case <-ctx.Done():
		w.step(func(time.Time) { w.machine.Stop(ErrClosed) })
		return ctx.Err()
	}
	if err := w.Err(); !errors.Is(err, ErrClosed) || w.log.isClosed() {
		return err
	}
	return nil
}
