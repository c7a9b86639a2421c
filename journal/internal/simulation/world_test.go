//go:build !race

package simulation

import (
	"container/heap"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	logName = "log"
	lease   = 400 * time.Millisecond
	// Faults strike for stormTime. Then all is healed, and must be well within calmTime.
	stormTime = 8 * time.Second
	calmTime  = 60 * time.Second
)

// A world is one run. Everything in it follows from the seed.
type world struct {
	random *rand.Rand
	start  time.Time
	now    time.Time
	events eventQueue
	trace  io.Writer // Nil unless replaying.
	counts map[string]int
	logger *slog.Logger

	meta      protocol.Meta
	addresses []string
	members   []*memberProcess
	writers   []*writerProcess
	tailers   []*tailerProcess
	repliers  map[string]func(from int, reply *protocol.Reply) // By the address that a request gave.

	storm     bool
	duel      bool // Writers pose as one holder, so that no lease keeps them apart and epochs alone must.
	lossRate  float64
	lateRate  float64
	crashRate float64            // Of those who take part in a step of a recovery.
	cutUntil  map[path]time.Time // One-way partitions.
	oracle
}

// A process has a name on the network, and may be paused.
type process struct {
	name        string
	pausedUntil time.Time
}

type path struct{ from, to *process }

// A violation is the panic that ends a run.
type violation string

func (w *world) violate(format string, args ...any) {
	panic(violation(fmt.Sprintf("at %v: ", w.now.Sub(w.start)) + fmt.Sprintf(format, args...)))
}

// simulate runs one seed, and says what went wrong.
func simulate(seed uint64, trace io.Writer) (counts map[string]int, failure error) {
	w := newWorld(seed, trace)
	defer func() {
		counts = w.counts
		switch caught := recover().(type) {
		case nil:
		case violation:
			failure = fmt.Errorf("seed %d: %s", seed, caught)
		default:
			panic(fmt.Sprintf("seed %d: %v", seed, caught))
		}
	}()
	w.after(0, w.strike)
	w.runFor(stormTime)
	w.heal()
	for end := w.now.Add(calmTime); w.unwell() != ""; w.runFor(lease) {
		if w.now.After(end) {
			w.violate("no progress: %s", w.unwell())
		}
	}
	w.audit()
	return w.counts, nil
}

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), start: time.Unix(1e9, 0), trace: trace, storm: true,
		counts: map[string]int{}, cutUntil: map[path]time.Time{}, repliers: map[string]func(int, *protocol.Reply){},
		oracle: oracle{history: map[segment.Txid]string{}, doomed: map[string]bool{}},
	}
	w.now, w.logger = w.start, slog.New(countingHandler{w})
	w.lossRate, w.lateRate, w.crashRate = pick(w, 0, 0.01, 0.05, 0.2), pick(w, 0, 0.01, 0.1), pick(w, 0, 0.1, 0.3)
	w.duel = w.chance(0.4)
	w.meta = protocol.Meta{ID: 1, Application: "simulation", First: pick[segment.Txid](w, 1, 1000), Members: pick(w, 1, 3, 3, 3, 3, 3, 5, 5)}
	for i := range w.meta.Members {
		w.addresses = append(w.addresses, fmt.Sprint("m", i))
	}
	for i := range w.meta.Members {
		w.members = append(w.members, w.newMember(i))
	}
	for i := range pick(w, 1, 2, 2, 3, 3) {
		w.writers = append(w.writers, w.newWriter(i))
	}
	for i := range 2 {
		w.tailers = append(w.tailers, w.newTailer(i))
	}
	return w
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

func (w *world) count(what string) { w.counts[what]++ }

// note counts an event, and shows it in a replay.
func (w *world) note(who, what string) {
	w.count(what)
	w.tracef("%s: %s", who, what)
}

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%12v %s\n", w.now.Sub(w.start), fmt.Sprintf(format, args...))
	}
}

// transmit carries a message, which may be lost, late, repeated or overtaken.
func (w *world) transmit(from, to *process, message any, deliver func()) {
	if w.now.Before(w.cutUntil[path{from, to}]) || w.storm && w.chance(w.lossRate) {
		w.count("message lost")
		return
	}
	copies := 1
	if w.storm && w.chance(0.02) {
		w.count("message repeated")
		copies++
	}
	for range copies {
		delay := 100*time.Microsecond + w.upTo(3*time.Millisecond)
		if w.storm && w.chance(w.lateRate) {
			w.count("message late and overtaken")
			delay = w.upTo(pick(w, lease/10, lease, 5*lease))
		}
		w.after(delay, func() {
			w.whenAwake(to, func() {
				if w.trace != nil {
					w.tracef("%s > %s %s", from.name, to.name, describe(message))
				}
				deliver()
			})
		})
	}
}

func describe(message any) string {
	if r, ok := message.(*protocol.Request); ok {
		count, _ := r.Records.Count()
		return fmt.Sprintf("%s #%d epoch %d %v from %d +%d committed %d", r.Op, r.ID, r.Epoch, r.Segment, r.From, count, r.Committed)
	}
	r := message.(*protocol.Reply)
	count, _ := r.Records.Count()
	return fmt.Sprintf("re %s #%d %s %s promised %d %v accepted %v +%d", r.Op, r.ID, r.Refusal, r.Detail, r.Promised, r.Segment, r.Accepted, count)
}

func (w *world) whenAwake(p *process, run func()) {
	if w.now.Before(p.pausedUntil) {
		w.after(p.pausedUntil.Sub(w.now), func() { w.whenAwake(p, run) })
		return
	}
	run()
}

// every calls tick about once a period while p is awake.
func (w *world) every(p *process, period time.Duration, tick func()) {
	w.after(period/2+w.upTo(period), func() {
		if !w.now.Before(p.pausedUntil) {
			tick()
		}
		w.every(p, period, tick)
	})
}

func (w *world) after(d time.Duration, run func()) {
	w.events.made++
	heap.Push(&w.events, &event{w.now.Sub(w.start) + d, w.events.made, run})
}

func (w *world) runFor(d time.Duration) {
	for end := w.now.Sub(w.start) + d; w.events.list[0].at <= end; {
		next := heap.Pop(&w.events).(*event)
		w.now = w.start.Add(next.at)
		next.run()
	}
}

type event struct {
	at    time.Duration
	order int
	run   func()
}

type eventQueue struct {
	list []*event
	made int
}

func (q *eventQueue) Len() int      { return len(q.list) }
func (q *eventQueue) Swap(i, j int) { q.list[i], q.list[j] = q.list[j], q.list[i] }
func (q *eventQueue) Push(e any)    { q.list = append(q.list, e.(*event)) }

func (q *eventQueue) Less(i, j int) bool {
	a, b := q.list[i], q.list[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (q *eventQueue) Pop() any {
	last := q.list[len(q.list)-1]
	q.list = q.list[:len(q.list)-1]
	return last
}

// countingHandler counts the product's own reports of what it recovered from.
type countingHandler struct{ w *world }

func (countingHandler) Enabled(context.Context, slog.Level) bool { return true }
func (h countingHandler) WithAttrs([]slog.Attr) slog.Handler     { return h }
func (h countingHandler) WithGroup(string) slog.Handler          { return h }

func (h countingHandler) Handle(_ context.Context, r slog.Record) error {
	h.w.note("log", r.Message)
	r.Attrs(func(a slog.Attr) bool {
		h.w.tracef("    %v", a)
		return true
	})
	return nil
}
