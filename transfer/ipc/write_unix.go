//go:build unix

package ipc

import "syscall"

// writeWithoutWaiting returns how much the socket took.
func writeWithoutWaiting(fd uintptr, b []byte) int {
	written, _ := syscall.Write(int(fd), b)
	return max(written, 0)
}
