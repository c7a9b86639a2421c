// Package remotedisk lends a disk to another process. A memory disk can then outlive the daemon that uses it, as a
// page cache outlives kill -9, and still lose what was not synced when its power is cut.
package remotedisk

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
)

type method uint8

const (
	openFile method = iota
	mkdir
	rename
	remove
	readDir
	stat
	syncDir
	lock
	space
	readAt
	writeAt
	size
	truncate
	syncFile
	closeHandle
)

// Request is one call. It is exported for net/rpc.
type Request struct {
	Method   method
	Name, To string
	Handle   int64
	Number   int64 // Flags, an offset or a size.
	Length   int
	Data     []byte
}

// Reply is its result.
type Reply struct {
	Number  int64 // A handle, a count or a size.
	Data    []byte
	Entries []entry
	Space   disk.Space
	Failure *failure
}

// kinds are the errors that callers tell apart, the more exact ones first.
var kinds = []error{
	syscall.ENOSPC, syscall.EIO, syscall.ENOTEMPTY, syscall.ENOTDIR, syscall.EISDIR, disk.ErrLocked, disk.ErrPowerLost,
	io.EOF, fs.ErrNotExist, fs.ErrExist, fs.ErrClosed, fs.ErrPermission, fs.ErrInvalid,
}

type failure struct {
	Op, Path string
	Kind     int // An index of kinds, or -1.
	Text     string
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Kind: -1}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		f.Op, f.Path, err = path.Op, path.Path, path.Err
	}
	f.Text = err.Error()
	for i, kind := range kinds {
		if errors.Is(err, kind) {
			f.Kind = i
			break
		}
	}
	return f
}

func (f *failure) err() error {
	if f == nil {
		return nil
	}
	err := errors.New(f.Text)
	if f.Kind >= 0 {
		err = kinds[f.Kind]
	}
	if f.Op == "" {
		return err
	}
	return &fs.PathError{Op: f.Op, Path: f.Path, Err: err}
}

type entry struct {
	Base  string
	Bytes int64
	Bits  fs.FileMode
}

func entryOf(info fs.FileInfo) entry { return entry{info.Name(), info.Size(), info.Mode()} }

func (e entry) Name() string       { return e.Base }
func (e entry) Size() int64        { return e.Bytes }
func (e entry) Mode() fs.FileMode  { return e.Bits }
func (e entry) ModTime() time.Time { return time.Time{} }
func (e entry) IsDir() bool        { return e.Bits.IsDir() }
func (e entry) Sys() any           { return nil }
