package daemon

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// timerSlack is how late the kernel may fire a daemon's timers.
const timerSlack = time.Millisecond

// RelaxTimers starts this program again in the same process, with timers that may fire a little late. Call it first in main.
//
// After every system call that follows a pause, the Go runtime's monitor thread polls every 20 µs, which costs a daemon
// a quarter of its CPU time. Slack spaces those polls out. A thread inherits it, and the monitor is older than main.
// If any step fails, the program just goes on as it is.
func RelaxTimers() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	slack := func() time.Duration {
		nanoseconds, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
		return time.Duration(nanoseconds)
	}
	program, err := os.Executable()
	if err != nil || slack() >= timerSlack {
		return
	}
	// Under a real-time policy the kernel accepts the value and ignores it, so it is read back.
	if unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0, 0, 0) == nil && slack() == timerSlack {
		_ = unix.Exec(program, os.Args, os.Environ())
	}
}
