package disk

import (
	"maps"
	"slices"
)

// maxUnsyncedNames bounds the changes of names that a power loss can undo. A
// real file system also writes old changes out unasked.
const maxUnsyncedNames = 1024

// A nameChange creates (no from), removes (no to) or renames one inode.
type nameChange struct {
	node     *inode
	from, to place
}

// owner is the folder whose sync makes the change durable.
func (c nameChange) owner() *inode {
	if c.to.folder != nil {
		return c.to.folder
	}
	return c.from.folder
}

func (c nameChange) apply(names func(*inode) map[string]*inode) {
	if c.from.folder != nil {
		delete(names(c.from.folder), c.from.name)
	}
	if c.to.folder != nil {
		names(c.to.folder)[c.to.name] = c.node
	}
}

func (m *Memory) change(c nameChange) {
	c.apply(func(folder *inode) map[string]*inode { return folder.entries })
	m.unsynced = append(m.unsynced, c)
	if len(m.unsynced) > maxUnsyncedNames {
		m.settle(func(i int, _ nameChange) bool { return i < maxUnsyncedNames/2 })
	}
}

// settle makes the chosen changes durable, with the earlier ones to the same names.
func (m *Memory) settle(chosen func(int, nameChange) bool) {
	touched := map[place]bool{}
	due := make([]bool, len(m.unsynced))
	for i, c := range slices.Backward(m.unsynced) {
		if due[i] = chosen(i, c) || touched[c.from] || touched[c.to]; due[i] {
			touched[c.from], touched[c.to] = true, true
			delete(touched, place{})
		}
	}
	rest := m.unsynced[:0]
	for i, c := range m.unsynced {
		if due[i] {
			c.apply(func(folder *inode) map[string]*inode { return folder.durable })
		} else {
			rest = append(rest, c)
		}
	}
	clear(m.unsynced[len(rest):])
	m.unsynced = rest
}

// Reboot cuts the power, if it is still on, and returns a new disk with what
// survived. The old disk stays dead, so a daemon still using it harms nothing.
func (m *Memory) Reboot() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dead = true
	// Half of all reboots keep nothing unsynced: that finds a missing sync soonest.
	luck := []float64{0, 0, 0, 0.5, 0.8, 1}[m.random.IntN(6)]
	survives := func() bool { return m.random.Float64() < luck }
	m.settle(func(int, nameChange) bool { return survives() })

	next := NewMemory(m.random.Uint64())
	next.capacity = m.capacity
	var revive func(*inode) *inode
	revive = func(old *inode) *inode {
		if !old.isFolder() {
			data := m.survivingBytes(old, survives)
			next.used += int64(len(data))
			return &inode{data: data, syncedSize: int64(len(data))}
		}
		folder := newFolder()
		for _, name := range slices.Sorted(maps.Keys(old.durable)) {
			folder.entries[name] = revive(old.durable[name])
		}
		folder.durable = maps.Clone(folder.entries)
		return folder
	}
	next.root = revive(m.root)
	return next
}

// survivingBytes gives each changed sector its old bytes, its new ones, or a torn mix.
func (m *Memory) survivingBytes(file *inode, survives func() bool) []byte {
	size := file.syncedSize
	if survives() {
		size = file.size()
		if grown := size - file.syncedSize; grown > 0 && !survives() {
			size -= m.random.Int64N(grown)
		}
	}
	data := make([]byte, size)
	copy(data, file.data)
	for at := int64(0); at < size; at += sectorBytes {
		sector := data[at:min(at+sectorBytes, size)]
		old, changed := file.undo[at]
		if !changed && at+int64(len(sector)) <= file.syncedSize {
			continue
		}
		if !changed && at < file.syncedSize {
			old = file.data[at:file.syncedSize]
		}
		kept := 0
		if at+int64(len(sector)) <= file.size() && survives() {
			kept = len(sector)
			if !survives() {
				kept = m.random.IntN(len(sector))
			}
		}
		clear(sector[kept:])
		copy(sector[kept:], old[min(kept, len(old)):])
	}
	return data
}
