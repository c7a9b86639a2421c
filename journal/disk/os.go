package disk

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Stored data is private to the daemon's user: HDFS permissions mean nothing otherwise.
const (
	fileMode = 0o600
	dirMode  = 0o700
)

// OS is the real disk.
type OS struct{}

// OpenFile implements [Disk].
func (OS) OpenFile(name string, flag int) (File, error) {
	f, err := os.OpenFile(name, flag|openFlags, fileMode)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

// Mkdir implements [Disk].
func (OS) Mkdir(name string) error { return os.Mkdir(name, dirMode) }

// Rename implements [Disk].
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements [Disk].
func (OS) Remove(name string) error { return os.Remove(name) }

// ReadDir implements [Disk].
func (OS) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// Stat implements [Disk].
func (OS) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// SyncDir implements [Disk].
func (OS) SyncDir(name string) error { return syncDir(name) }

// Space implements [Disk].
func (OS) Space(dir string) (Space, error) {
	space, err := volumeSpace(dir)
	return space, pathError("measure", dir, err)
}

// Lock implements [Disk]. It also closes a folder that an operator made to other users, unless all share it, like /tmp.
func (OS) Lock(dir string) (io.Closer, error) {
	lock := flock.New(filepath.Join(dir, LockName))
	won, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !won {
		return nil, pathError("lock", dir, ErrLocked)
	}
	if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky == 0 {
		_ = os.Chmod(dir, dirMode) // A mounted volume's top may be somebody else's. All that is made in it is private anyway.
	}
	return lock, nil
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
