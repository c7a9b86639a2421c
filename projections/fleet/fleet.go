// Package fleet is a NameNode's view of its DataNodes: which are alive, and what each holds. Every role keeps one
// from the same events. The active's also sends the commands that copy, delete and recover replicas.
package fleet

import (
	"context"
	"iter"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Fleet is safe for concurrent use.
type Fleet struct {
	options  Options
	log      *slog.Logger
	subjects event.Subjects
	servers  []*server
	racks    *racks
	stop     context.CancelFunc
	running  sync.WaitGroup
	issued   blocks.Issued // Belongs to the goroutine that calls Apply.

	reportsDue  chan *member
	probesDue   chan *member
	repairDue   chan struct{}
	strangers   rate.Sometimes // Limits the warnings about DataNodes that are turned away.
	intake      sync.Mutex     // Keeps updates in order when they come through two servers.
	reconciling sync.Mutex     // Lets one report at a time compete with clients for mu.

	// mu is held for one slice of blocks at most, and never over I/O, so that no client waits long for it.
	mu      sync.RWMutex
	members map[edit.NodeID]*member
	slots   []*member // By slot.
	byName  map[string]*member
	watched time.Duration // How long it has listened for DataNodes.
	hosts   hosts
	cluster *placement.Cluster
	blocks  *blocks.Map
	waiters map[edit.BlockID][]chan struct{}
	epoch   uint64
	planner *blocks.Planner // Nil unless active.
	paused  bool
}

// Start connects to the bus and begins to follow the DataNodes, as a standby with no blocks.
func Start(o Options) (*Fleet, error) {
	f, err := newFleet(o)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	f.stop = stop
	if err := f.connect(ctx); err != nil {
		f.Close()
		return nil, err
	}
	f.running.Go(func() { f.racks.run(ctx, f.placeNewcomers) })
	f.running.Go(func() { f.watch(ctx) })
	f.running.Go(func() { f.repair(ctx) })
	for range requestWorkers {
		f.running.Go(func() { work(ctx, f.reportsDue, f.pull) })
		f.running.Go(func() { work(ctx, f.probesDue, f.probe) })
	}
	return f, nil
}

func newFleet(o Options) (*Fleet, error) {
	o = o.withDefaults()
	f := &Fleet{
		options: o, log: o.Logger, subjects: event.SubjectsOf(o.Journal), racks: newRacks(o.Topology, o.Logger),
		reportsDue: make(chan *member, maxQueuedRequests), probesDue: make(chan *member, maxQueuedRequests),
		repairDue: make(chan struct{}, 1), strangers: rate.Sometimes{Interval: strangerWarnings},
		members: map[edit.NodeID]*member{}, slots: make([]*member, 1), byName: map[string]*member{},
		cluster: placement.NewCluster(o.LoadFactor, rand.IntN), waiters: map[edit.BlockID][]chan struct{}{},
	}
	f.blocks = blocks.NewMap(f.cluster, o.SafeReplicas)
	return f, f.Refresh(context.Background())
}

// Close leaves the bus.
func (f *Fleet) Close() {
	f.stop()
	for _, s := range f.servers {
		s.close()
	}
	f.running.Wait()
}

// Apply takes the effects of committed edits, and the highest block id and stamp as of the last of them. Call it
// from one goroutine, before the edits are published or answered.
func (f *Fleet) Apply(changes []edit.BlockChange, issued blocks.Issued) {
	for slice := range slices.Chunk(changes, blocks.SliceSize) {
		f.mu.Lock()
		for _, change := range slice {
			if f.blocks.Apply(change) && f.planner != nil {
				f.planner.Defer(change.ID, f.options.Clock.Now())
			}
		}
		f.mu.Unlock()
	}
	if issued == f.issued {
		return
	}
	f.issued = issued
	f.mu.Lock()
	review := f.blocks.SetIssued(issued)
	f.mu.Unlock()
	inSlices(&f.mu, review)
}

// Load replaces the namespace's blocks with those of an image, and asks every DataNode for a full report.
// It deactivates the fleet. Call it from the goroutine that calls Apply.
func (f *Fleet) Load(all iter.Seq[edit.BlockChange], issued blocks.Issued) {
	// With no replica in it yet, the new map never looks at the cluster, so it needs no lock.
	loaded := blocks.NewMap(f.cluster, f.options.SafeReplicas)
	loaded.SetIssued(issued)
	for change := range all {
		loaded.Apply(change)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blocks, f.issued, f.planner = loaded, issued, nil
	for _, m := range f.members {
		m.pull = nil
		f.needReport(m)
	}
}

// Activate lets the fleet command the DataNodes. Every edit of earlier epochs must have been applied. Call it again
// if the writer raises its own epoch.
func (f *Fleet) Activate(epoch uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.planner != nil && epoch == f.epoch {
		return
	}
	f.epoch, f.planner = epoch, blocks.NewPlanner(f.blocks, f.options.Limits)
	f.rollCall()
}

// Deactivate stops all commands.
func (f *Fleet) Deactivate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.planner = nil
}

// PauseRepair stops or resumes copying and deleting, as safe mode does. It outlasts Deactivate.
func (f *Fleet) PauseRepair(paused bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.paused = paused
	f.wakeRepair()
}

// inSlices calls step under a lock until it returns false, and lets others in between the calls.
func inSlices(lock sync.Locker, step func() bool) {
	for more := true; more; {
		lock.Lock()
		more = step()
		lock.Unlock()
		if more {
			runtime.Gosched() // Or this goroutine would take the lock again before a waiter has woken.
		}
	}
}

// offer sends a value unless the channel is full.
func offer[T any](to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	default:
		return false
	}
}

func work[T any](ctx context.Context, jobs <-chan T, do func(context.Context, T)) {
	for {
		select {
		case job := <-jobs:
			do(ctx, job)
		case <-ctx.Done():
			return
		}
	}
}
