//go:build unix

package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func syncDir(name string) error {
	dir, err := os.OpenFile(name, os.O_RDONLY|openFlags, 0)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func volumeSpace(dir string) (Space, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	unit := uint64(stat.Bsize)
	return Space{Total: int64(stat.Blocks * unit), Free: int64(stat.Bavail * unit)}, err
}
