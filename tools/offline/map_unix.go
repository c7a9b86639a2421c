//go:build unix

package offline

import (
	"os"

	"golang.org/x/sys/unix"
)

// mapFile shows a file that is not empty as memory, which the system pages in and out by itself.
func mapFile(file *os.File, size int64) (data []byte, release func() error, err error) {
	data, err = unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	return data, func() error { return unix.Munmap(data) }, err
}
