package daemon

import (
	"math/bits"
	"sync"
	"time"
)

const (
	// fitEvery is the time between looks at the load, and calmLooks how many must pass before anything is given back.
	fitEvery  = 50 * time.Millisecond
	calmLooks = 20
	// busyShare of a core, or a look that comes that late, shows that one thread does not keep up.
	busyShare = 0.8
	lateLook  = 10 * time.Millisecond
	// threadsPerCore bounds the threads that may wait for a disk without holding up the others.
	threadsPerCore = 4
	// spareThreads let a busy daemon hear its sockets while a checkpoint has a thread on each core.
	spareThreads = 2
	// crowdedCalls is how many calls a look must find to have queued behind another.
	crowdedCalls = 10
)

// A load is what a daemon asks of the scheduler, beside processor time.
type load struct {
	diskUsers   int    // Goroutines that may be waiting for a disk.
	queuedCalls uint64 // So far, as ipc.Server counts them.
}

// loads has a func() load for each running *Daemon.
var loads sync.Map

// A look is what the process did since the last one.
type look struct {
	daemons, diskUsers int
	queuedCalls        uint64
	cpu, elapsed       time.Duration
}

// A schedule is how the process is run.
type schedule struct {
	// threads may run Go code at once. With one, handing work from goroutine to goroutine wakes no thread, which is a
	// fifth of a light daemon's CPU time. A wait for the disk keeps its thread's place for a millisecond or more.
	threads int
	// polite threads do not take a core from another program when they wake. A client on this host then goes on
	// sending, and its calls are answered in fewer rounds. A lone caller would only be kept waiting.
	polite bool
}

func (l look) busy() bool {
	return l.cpu.Seconds() >= busyShare*l.elapsed.Seconds() || l.elapsed >= fitEvery+lateLook
}

func (l look) needs(cores int) schedule {
	s := schedule{threads: 1, polite: l.daemons == 1 && l.queuedCalls >= crowdedCalls}
	if l.busy() {
		s.threads = cores + spareThreads
	}
	if l.daemons != 1 || l.diskUsers > 1 {
		waiting := 1 << bits.Len(uint(max(l.diskUsers, 1)-1)) // A power of two, since each change stops the process briefly.
		s.threads = max(s.threads, cores, min(waiting, threadsPerCore*cores))
	}
	return s
}

// A fitter gives at once what a look needs, and takes it back when no recent one has.
type fitter struct {
	cores  int
	recent [calmLooks]schedule
	looks  int
}

func (f *fitter) fit(l look) (s schedule) {
	f.recent[f.looks%calmLooks] = l.needs(f.cores)
	f.looks++
	for _, needed := range f.recent {
		s = schedule{max(s.threads, needed.threads), s.polite || needed.polite}
	}
	s.polite = s.polite && !l.busy() // Its calls would wait for its own long work.
	return s
}
