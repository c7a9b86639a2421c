package store

import "golang.org/x/sys/unix"

const directFlag = unix.O_DIRECT

// hugePage returns nil if there is none to be had.
func hugePage() []byte {
	memory, err := unix.Mmap(-1, 0, 2*hugeSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil
	}
	page := aligned(memory, hugeSize)[:hugeSize]
	_ = unix.Madvise(page, unix.MADV_HUGEPAGE) // Small pages work too.
	return page
}
