package disk

import (
	"os"

	"golang.org/x/sys/windows"
)

// Windows cannot sync a folder; NTFS logs its own changes of names.
func syncDir(name string) error {
	_, err := os.Stat(name)
	return err
}

func volumeSpace(dir string) (Space, error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return Space{}, err
	}
	var free, total uint64
	err = windows.GetDiskFreeSpaceEx(path, &free, &total, nil)
	return Space{Total: int64(total), Free: int64(free)}, err
}
