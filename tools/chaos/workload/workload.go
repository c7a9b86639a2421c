// Package workload runs the fault campaign's clients, and records what they ask and learn.
package workload

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/tools/chaos/history"
	"github.com/tuskfs/tuskfs/tools/config"
)

// Options set up one round's clients.
type Options struct {
	Settings *config.Config
	Round    int
	Seed     uint64
	Java     *Java // Nil leaves out the stock clients.
	Log      *slog.Logger
}

// A driver is one client of the cluster, in either language.
type driver interface {
	do(history.Request) history.Reply
	Close() error
}

// Workload is a round's running clients.
type Workload struct {
	stopping     chan struct{}
	running      sync.WaitGroup
	drivers      []driver
	inspector    *worker // It looks at the outcome once the others have stopped.
	tags         atomic.Int64
	nameCalls    atomic.Int64
	acknowledged atomic.Int64

	mu      sync.Mutex
	history history.History
	files   []string
	pending map[*worker]history.Call
}

// role is one worker's client, and what it does over and over.
type role struct {
	name           string
	java, observer bool
	step           func(*worker)
}

var roles = []role{
	{name: "go-names-1", step: (*worker).changeNames},
	{name: "go-names-2", step: (*worker).changeNames},
	{name: "go-names-3", step: (*worker).changeNames, observer: true},
	{name: "go-watcher", step: (*worker).watchNames, observer: true},
	{name: "go-writer-1", step: (*worker).liveOneFile},
	{name: "go-writer-2", step: (*worker).liveOneFile, observer: true},
	{name: "go-reader", step: (*worker).readAnyFile},
	{name: "java-names-1", step: (*worker).changeNames, java: true},
	{name: "java-names-2", step: (*worker).changeNames, java: true, observer: true},
	{name: "java-writer-1", step: (*worker).liveOneFile, java: true},
	{name: "java-writer-2", step: (*worker).liveOneFile, java: true, observer: true},
	{name: "java-reader", step: (*worker).readAnyFile, java: true},
}

// Start starts the clients. They work until Stop.
func Start(ctx context.Context, o Options) (*Workload, error) {
	w := &Workload{
		stopping: make(chan struct{}), pending: map[*worker]history.Call{},
		history: history.History{Began: time.Now(), Folder: fmt.Sprint("/round-", o.Round)},
	}
	var err error
	if w.inspector, err = w.hire(ctx, &o, role{name: "go-inspector"}); err != nil {
		return nil, err
	}
	for _, r := range roles {
		if r.java && o.Java == nil {
			continue
		}
		hired, err := w.hire(ctx, &o, r)
		if err != nil {
			close(w.stopping)
			return nil, errors.Join(err, w.dismiss())
		}
		w.running.Go(func() {
			for !hired.stopping() && ctx.Err() == nil {
				r.step(hired)
			}
		})
	}
	return w, nil
}

func (w *Workload) hire(ctx context.Context, o *Options, r role) (*worker, error) {
	var d driver
	var err error
	if r.java {
		d = o.Java.driver(fmt.Sprint(r.name, "@", o.Round), r.observer)
	} else if d, err = newGoDriver(ctx, o, r); err != nil {
		return nil, err
	}
	w.drivers = append(w.drivers, d)
	random := rand.New(rand.NewPCG(o.Seed, uint64(o.Round<<8|len(w.drivers))))
	return &worker{Workload: w, role: r, driver: d, random: random}, nil
}

func (w *Workload) dismiss() (err error) {
	for _, d := range w.drivers {
		err = errors.Join(err, d.Close())
	}
	return err
}

// Acknowledged counts the changes that the cluster has confirmed so far.
func (w *Workload) Acknowledged() int { return int(w.acknowledged.Load()) }

// Fault records that one begins. Call end once it is healed.
func (w *Workload) Fault(name string, dropsUnsynced bool) (end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	const unhealed = 1<<63 - 1
	index := len(w.history.Faults)
	w.history.Faults = append(w.history.Faults, history.Fault{Name: name, DropsUnsynced: dropsUnsynced, Span: history.Span{Start: w.now(), End: unhealed}})
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.history.Faults[index].End = w.now()
	}
}

func (w *Workload) now() time.Duration { return time.Since(w.history.Began) }

// Stop lets each client finish its call, and then lists the shared folders once more. The cluster must be healed.
// There is a history even with an error.
func (w *Workload) Stop(ctx context.Context) (*history.History, error) {
	close(w.stopping)
	finished := make(chan error, 1)
	go func() {
		w.running.Wait()
		finished <- w.inspector.listAllNames()
	}()
	var err error
	select {
	case err = <-finished:
	case <-ctx.Done():
		err = fmt.Errorf("a client's call did not end after the cluster was healed: %w", context.Cause(ctx))
	}
	err = errors.Join(err, w.dismiss())
	w.mu.Lock()
	defer w.mu.Unlock()
	h := w.history
	h.Calls = slices.Clone(h.Calls)
	for _, call := range w.pending {
		call.End, call.Reply = w.now(), history.Reply{Outcome: history.InDoubt, Error: "it never ended"}
		h.Calls = append(h.Calls, call)
	}
	return &h, err
}

// A worker makes one call at a time through one client.
type worker struct {
	*Workload
	role
	driver driver
	random *rand.Rand
}

func (w *worker) call(request history.Request) history.Reply {
	call := history.Call{Client: w.name, Observer: w.observer, Span: history.Span{Start: w.now()}, Request: request}
	w.mu.Lock()
	w.pending[w] = call
	w.mu.Unlock()
	call.Reply = w.driver.do(request)
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.pending, w)
	call.End = w.now()
	w.history.Calls = append(w.history.Calls, call)
	if call.Acknowledged() {
		w.acknowledged.Add(1)
	}
	return call.Reply
}

// rest paces a worker, so that the clients leave the machine to the cluster.
func (w *worker) rest(mean time.Duration) {
	select {
	case <-time.After(time.Duration(w.random.ExpFloat64() * float64(mean))):
	case <-w.Workload.stopping:
	}
}

func (w *worker) stopping() bool {
	select {
	case <-w.Workload.stopping:
		return true
	default:
		return false
	}
}

func (w *worker) oneIn(n int) bool { return w.random.IntN(n) == 0 }
