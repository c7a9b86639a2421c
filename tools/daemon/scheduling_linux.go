package daemon

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// FitScheduler fits the threads of a process that only runs daemons to their load, unless GOMAXPROCS is set.
var FitScheduler = sync.OnceFunc(func() {
	if os.Getenv("GOMAXPROCS") == "" {
		go keepFit(&fitter{cores: runtime.GOMAXPROCS(0)})
	}
})

func keepFit(f *fitter) {
	var current schedule
	var queued uint64
	given, err := unix.SchedGetAttr(0, 0)
	ownPolicy := err == nil && given.Policy == unix.SCHED_NORMAL // Any other is an operator's choice.
	for {
		began, used := time.Now(), cpuTime()
		time.Sleep(fitEvery)
		l := look{cpu: cpuTime() - used, elapsed: time.Since(began)}
		for _, measure := range loads.Range {
			daemon := measure.(func() load)()
			l.daemons, l.diskUsers, l.queuedCalls = l.daemons+1, l.diskUsers+daemon.diskUsers, l.queuedCalls+daemon.queuedCalls
		}
		l.queuedCalls, queued = l.queuedCalls-min(queued, l.queuedCalls), l.queuedCalls
		next := f.fit(l)
		if next.threads != current.threads {
			runtime.SetDefaultGOMAXPROCS() // It follows a container's CPU limit.
			f.cores = runtime.GOMAXPROCS(next.threads)
		}
		if next.polite != current.polite && ownPolicy {
			bePolite(next.polite)
		}
		current = next
	}
}

func cpuTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // It fails only for an unknown clock.
	return time.Duration(used.Nano())
}

// bePolite moves every thread to the batch policy, or back. A failure costs only speed.
func bePolite(polite bool) {
	policy := uint32(unix.SCHED_NORMAL)
	if polite {
		policy = unix.SCHED_BATCH
	}
	for moved := true; moved; { // A thread that starts meanwhile may have inherited the old one.
		moved = false
		threads, _ := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if old, err := unix.SchedGetAttr(id, 0); err == nil && old.Policy != policy {
				moved = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: policy, Nice: old.Nice}, 0) == nil || moved
			}
		}
	}
}
