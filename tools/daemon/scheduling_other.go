//go:build !linux

package daemon

// FitScheduler does nothing: what it would gain has been measured only on Linux.
func FitScheduler() {}
