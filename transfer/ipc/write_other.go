//go:build !unix

package ipc

// writeWithoutWaiting leaves everything to the write that waits.
func writeWithoutWaiting(uintptr, []byte) int { return 0 }
