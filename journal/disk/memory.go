package disk

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// ErrPowerLost is what every call on a [Memory] gives once its power is gone.
var ErrPowerLost = errors.New("the disk lost power")

const defaultCapacity = 1 << 40

// Op names a kind of call on a [Memory], for [Memory.SetFault].
type Op string

// The calls that can be made to fail.
const (
	OpOpen     Op = "open"
	OpRead     Op = "read"
	OpStat     Op = "stat" // Stat, ReadDir, Size, Space and Lock.
	OpCreate   Op = "create"
	OpWrite    Op = "write"
	OpTruncate Op = "truncate"
	OpSync     Op = "sync" // Sync, Datasync and SyncDir.
	OpRename   Op = "rename"
	OpRemove   Op = "remove"
)

// Memory is a [Disk] for tests. It can fill up, fail, and lose power, which
// keeps a seeded choice of what was not synced: writes tear and land out of
// order, and new, renamed and removed names come undone.
type Memory struct {
	mu       sync.Mutex
	random   *rand.Rand
	root     *inode
	unsynced []nameChange
	used     int64
	capacity int64
	steps    int
	cutAt    int // The step that loses power, or -1.
	dead     bool
	fault    func(Op, string) error
}

// NewMemory returns an empty disk, whose losses follow from seed.
func NewMemory(seed uint64) *Memory {
	return &Memory{random: rand.New(rand.NewPCG(seed, 0)), root: newFolder(), capacity: defaultCapacity, cutAt: -1}
}

// Steps counts the calls so far that change or sync something.
func (m *Memory) Steps() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.steps
}

// LosePowerAt lets the disk reach that many [Memory.Steps]; the next step and
// all calls after it give [ErrPowerLost]. It returns m.
func (m *Memory) LosePowerAt(step int) *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cutAt = step
	return m
}

// LosePower makes all further calls give [ErrPowerLost].
func (m *Memory) LosePower() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dead = true
}

// SetCapacity sets the size of the volume. Writes past it are cut short with syscall.ENOSPC.
func (m *Memory) SetCapacity(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
}

// SetFault runs fault before each call, which fails with the error that it
// returns. It runs under no lock, so it may block to play a slow disk. Nil clears it.
func (m *Memory) SetFault(fault func(op Op, path string) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = fault
}

// do runs one call under the lock, unless a fault or the power stops it.
func (m *Memory) do(op Op, path string, call func() error) error {
	m.mu.Lock()
	if fault := m.fault; fault != nil {
		m.mu.Unlock()
		if err := fault(op, path); err != nil {
			return pathError(string(op), path, err)
		}
		m.mu.Lock()
	}
	defer m.mu.Unlock()
	isStep := op != OpOpen && op != OpRead && op != OpStat
	if m.dead || isStep && m.cutAt >= 0 && m.steps >= m.cutAt {
		m.dead = true
		return pathError(string(op), path, ErrPowerLost)
	}
	if isStep {
		m.steps++
	}
	return pathError(string(op), path, call())
}

// A place is a name in a folder, which may be vacant.
type place struct {
	folder *inode
	name   string
}

func (p place) occupant() *inode {
	if p.name == "" {
		return p.folder
	}
	return p.folder.entries[p.name]
}

func (m *Memory) locate(path string) (place, error) {
	at := place{folder: m.root}
	for name := range strings.SplitSeq(filepath.Clean(path), string(filepath.Separator)) {
		if name == "" || name == "." {
			continue
		}
		folder := at.occupant()
		if folder == nil {
			return place{}, fs.ErrNotExist
		}
		if !folder.isFolder() {
			return place{}, syscall.ENOTDIR
		}
		at = place{folder, name}
	}
	return at, nil
}

// onExisting is do for a call that needs path to exist.
func (m *Memory) onExisting(op Op, path string, call func(place, *inode) error) error {
	return m.do(op, path, func() error {
		at, err := m.locate(path)
		if err != nil {
			return err
		}
		if at.occupant() == nil {
			return fs.ErrNotExist
		}
		return call(at, at.occupant())
	})
}

// OpenFile implements [Disk].
func (m *Memory) OpenFile(name string, flag int) (File, error) {
	op := OpOpen
	if flag&(os.O_CREATE|os.O_TRUNC) != 0 {
		op = OpCreate
	}
	var file File
	err := m.do(op, name, func() error {
		at, err := m.locate(name)
		if err != nil {
			return err
		}
		switch node := at.occupant(); {
		case node == nil && flag&os.O_CREATE == 0:
			return fs.ErrNotExist
		case node == nil:
			m.change(nameChange{node: &inode{}, to: at})
		case flag&os.O_EXCL != 0:
			return fs.ErrExist
		case node.isFolder():
			return syscall.EISDIR
		case flag&os.O_TRUNC != 0:
			m.resize(node, 0)
		}
		file = &memoryFile{disk: m, node: at.occupant(), name: name, writable: flag&(os.O_WRONLY|os.O_RDWR) != 0}
		return nil
	})
	return file, err
}

// Mkdir implements [Disk].
func (m *Memory) Mkdir(name string) error {
	return m.do(OpCreate, name, func() error {
		at, err := m.locate(name)
		if err != nil {
			return err
		}
		if at.occupant() != nil {
			return fs.ErrExist
		}
		m.change(nameChange{node: newFolder(), to: at})
		return nil
	})
}

// Rename implements [Disk].
func (m *Memory) Rename(from, to string) error {
	return m.onExisting(OpRename, from, func(source place, node *inode) error {
		target, err := m.locate(to)
		if err != nil || target == source {
			return err
		}
		if old := target.occupant(); old != nil {
			if old.isFolder() || node.isFolder() {
				return fs.ErrExist
			}
			m.release(old)
		}
		m.change(nameChange{node: node, from: source, to: target})
		return nil
	})
}

// Remove implements [Disk].
func (m *Memory) Remove(name string) error {
	return m.onExisting(OpRemove, name, func(at place, node *inode) error {
		if len(node.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		m.release(node)
		m.change(nameChange{node: node, from: at})
		return nil
	})
}

// ReadDir implements [Disk].
func (m *Memory) ReadDir(name string) (entries []fs.DirEntry, err error) {
	err = m.onExisting(OpStat, name, func(_ place, folder *inode) error {
		if !folder.isFolder() {
			return syscall.ENOTDIR
		}
		for _, child := range slices.Sorted(maps.Keys(folder.entries)) {
			entries = append(entries, fs.FileInfoToDirEntry(folder.entries[child].info(child)))
		}
		return nil
	})
	return entries, err
}

// Stat implements [Disk].
func (m *Memory) Stat(name string) (info fs.FileInfo, err error) {
	err = m.onExisting(OpStat, name, func(at place, node *inode) error {
		info = node.info(at.name)
		return nil
	})
	return info, err
}

// SyncDir implements [Disk].
func (m *Memory) SyncDir(name string) error {
	return m.onExisting(OpSync, name, func(_ place, folder *inode) error {
		m.settle(func(_ int, change nameChange) bool { return change.owner() == folder })
		return nil
	})
}

// Lock implements [Disk].
func (m *Memory) Lock(dir string) (lock io.Closer, err error) {
	err = m.onExisting(OpStat, dir, func(_ place, folder *inode) error {
		if folder.lock != nil {
			return ErrLocked
		}
		folder.lock = &memoryLock{m, folder}
		lock = folder.lock
		return nil
	})
	return lock, err
}

// Space implements [Disk].
func (m *Memory) Space(dir string) (space Space, err error) {
	err = m.onExisting(OpStat, dir, func(place, *inode) error {
		space = Space{Total: m.capacity, Free: max(0, m.capacity-m.used)}
		return nil
	})
	return space, err
}

type memoryLock struct {
	disk   *Memory
	folder *inode
}

func (l *memoryLock) Close() error {
	l.disk.mu.Lock()
	defer l.disk.mu.Unlock()
	if l.folder.lock == l {
		l.folder.lock = nil
	}
	return nil
}
