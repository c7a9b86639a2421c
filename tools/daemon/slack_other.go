//go:build !linux

package daemon

// RelaxTimers does nothing: only Linux has timer slack.
func RelaxTimers() {}
