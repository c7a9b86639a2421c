// Package disk is the one way that TuskFS reaches files, so that a test can
// swap the real disk ([OS]) for one that loses power ([Memory]).
//
// Nothing is durable until it is synced: a file's bytes by [File.Sync] or
// [File.Datasync], and its name by [Disk.SyncDir] on its folder.
package disk

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
)

// ErrLocked means that another daemon holds a folder's lock.
var ErrLocked = errors.New("the folder is in use by another process")

// LockName is the file that [Disk.Lock] leaves in a folder.
const LockName = "in_use.lock"

// Disk is a file system. Paths are the host's, as built by path/filepath.
// Errors match fs.ErrNotExist, fs.ErrExist and, when full, syscall.ENOSPC.
// All methods are safe for concurrent use.
type Disk interface {
	// OpenFile takes os.O_RDONLY, O_WRONLY or O_RDWR, with O_CREATE, O_EXCL and O_TRUNC.
	OpenFile(name string, flag int) (File, error)
	Mkdir(name string) error
	// Rename replaces any file at to. It is atomic, and durable once to's folder is synced.
	Rename(from, to string) error
	// Remove deletes a file or an empty folder. Open files stay readable.
	Remove(name string) error
	// ReadDir lists a folder, sorted by name.
	ReadDir(name string) ([]fs.DirEntry, error)
	Stat(name string) (fs.FileInfo, error)
	// SyncDir makes a folder's entries durable.
	SyncDir(name string) error
	// Lock claims an existing folder until Close or the process's end, or gives ErrLocked.
	Lock(dir string) (io.Closer, error)
	// Space measures the volume that holds dir.
	Space(dir string) (Space, error)
}

// File is an open file. It has no position; see io.NewSectionReader and io.NewOffsetWriter.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the bytes and all metadata durable.
	Sync() error
	// Datasync makes the bytes and the size durable, and is cheaper than Sync.
	Datasync() error
}

// Space is the size of a volume in bytes.
type Space struct {
	Total int64
	Free  int64 // What an unprivileged process may still use.
}

// Send writes head, and then exactly n bytes of f from offset off, to w. It uses
// sendfile when f and w allow it. A file that is too short gives io.ErrUnexpectedEOF.
func Send(w io.Writer, head []byte, f File, off, n int64) error {
	if direct, ok := f.(interface {
		sendTo(w io.Writer, head []byte, off, n int64) (bool, error)
	}); ok {
		if handled, err := direct.sendTo(w, head, off, n); handled {
			return err
		}
	}
	_, err := io.CopyN(w, io.MultiReader(bytes.NewReader(head), io.NewSectionReader(f, off, n)), int64(len(head))+n)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// StartWriteback hints that a range of f should start on its way to the disk,
// so that a later sync is short. It promises nothing.
func StartWriteback(f File, off, n int64) {
	if hinted, ok := f.(interface{ startWriteback(off, n int64) }); ok {
		hinted.startWriteback(off, n)
	}
}
