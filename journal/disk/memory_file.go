package disk

import (
	"io"
	"io/fs"
	"slices"
	"syscall"
	"time"
)

const sectorBytes = 512

// An inode is a file or folder of a Memory, as it is now and as last synced.
type inode struct {
	entries map[string]*inode // Nil for a file.
	durable map[string]*inode
	lock    *memoryLock

	data       []byte
	syncedSize int64
	undo       map[int64][]byte // The synced bytes of each sector changed since, by offset.
	removed    bool
}

func newFolder() *inode {
	return &inode{entries: map[string]*inode{}, durable: map[string]*inode{}}
}

func (n *inode) isFolder() bool { return n.entries != nil }
func (n *inode) size() int64    { return int64(len(n.data)) }

// remember keeps the synced bytes of a range that is about to change.
func (n *inode) remember(from, to int64) {
	for at := from - from%sectorBytes; at < min(to, n.syncedSize); at += sectorBytes {
		if _, kept := n.undo[at]; kept {
			continue
		}
		if n.undo == nil {
			n.undo = map[int64][]byte{}
		}
		n.undo[at] = slices.Clone(n.data[at:min(at+sectorBytes, n.syncedSize)])
	}
}

func (m *Memory) resize(n *inode, size int64) {
	if !n.removed {
		m.used += size - n.size()
	}
	if size < n.size() {
		n.remember(size, n.size())
		n.data = n.data[:size]
		return
	}
	n.data = append(n.data, make([]byte, size-n.size())...)
}

func (m *Memory) release(n *inode) {
	m.used -= n.size()
	n.removed = true
}

type memoryFile struct {
	disk     *Memory
	node     *inode
	name     string
	writable bool
	closed   bool
}

func (f *memoryFile) do(op Op, call func(*inode) error) error {
	return f.disk.do(op, f.name, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		if !f.writable && (op == OpWrite || op == OpTruncate) {
			return fs.ErrPermission
		}
		return call(f.node)
	})
}

func (f *memoryFile) ReadAt(p []byte, off int64) (n int, err error) {
	err = f.do(OpRead, func(node *inode) error {
		if off < 0 {
			return fs.ErrInvalid
		}
		n = copy(p, node.data[min(off, node.size()):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *memoryFile) WriteAt(p []byte, off int64) (n int, err error) {
	err = f.do(OpWrite, func(node *inode) error {
		if off < 0 {
			return fs.ErrInvalid
		}
		room := max(0, f.disk.capacity-f.disk.used)
		if end := min(off+int64(len(p)), node.size()+room); end > off {
			node.remember(off, end)
			f.disk.resize(node, max(end, node.size()))
			n = copy(node.data[off:end], p)
		}
		if n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	})
	return n, err
}

func (f *memoryFile) Size() (size int64, err error) {
	err = f.do(OpStat, func(node *inode) error {
		size = node.size()
		return nil
	})
	return size, err
}

func (f *memoryFile) Truncate(size int64) error {
	return f.do(OpTruncate, func(node *inode) error {
		if size < 0 {
			return fs.ErrInvalid
		}
		f.disk.resize(node, size)
		return nil
	})
}

func (f *memoryFile) Sync() error {
	return f.do(OpSync, func(node *inode) error {
		node.syncedSize, node.undo = node.size(), nil
		return nil
	})
}

func (f *memoryFile) Datasync() error { return f.Sync() }

func (f *memoryFile) Close() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if f.closed {
		return pathError("close", f.name, fs.ErrClosed)
	}
	f.closed = true
	return nil
}

type memoryInfo struct {
	name string
	size int64
	mode fs.FileMode
}

func (n *inode) info(name string) memoryInfo {
	if n.isFolder() {
		return memoryInfo{name, 0, fs.ModeDir | dirMode}
	}
	return memoryInfo{name, n.size(), fileMode}
}

func (i memoryInfo) Name() string       { return i.name }
func (i memoryInfo) Size() int64        { return i.size }
func (i memoryInfo) Mode() fs.FileMode  { return i.mode }
func (i memoryInfo) ModTime() time.Time { return time.Time{} }
func (i memoryInfo) IsDir() bool        { return i.mode.IsDir() }
func (i memoryInfo) Sys() any           { return nil }
