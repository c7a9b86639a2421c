package telemetry

import (
	"errors"
	"os"
	"syscall"
)

// descriptors counts the limit as reached if there is none left to count with.
func descriptors() (open, limit uint64) {
	var allowed syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &allowed) // It fails only for a bad argument.
	entries, err := os.ReadDir("/proc/self/fd")
	if errors.Is(err, syscall.EMFILE) {
		return allowed.Cur, allowed.Cur
	}
	return uint64(len(entries)), allowed.Cur
}
