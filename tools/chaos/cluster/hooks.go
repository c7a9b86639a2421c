package cluster

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tuskfs/tuskfs/journal/disk"
)

// DiskHook runs before each call on a disk. It may stall the call, or fail it.
type DiskHook func(disk.Op) error

// diskHooks lets the faults of one machine overlap, and outlast a power cut.
type diskHooks struct {
	mu     sync.Mutex
	all    []*DiskHook // Never changed in place.
	errors atomic.Int64
}

func (h *diskHooks) run(op disk.Op, _ string) error {
	h.mu.Lock()
	all := h.all
	h.mu.Unlock()
	for _, hook := range all {
		if err := (*hook)(op); err != nil {
			h.errors.Add(1)
			return err
		}
	}
	return nil
}

// HookDisk adds a hook until remove is called. A daemon that gives up after a hook's error is started again.
func (n *Node) HookDisk(hook DiskHook) (remove func()) {
	h := &n.hooks
	h.mu.Lock()
	defer h.mu.Unlock()
	h.all = append(slices.Clone(h.all), &hook)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.all = slices.DeleteFunc(slices.Clone(h.all), func(other *DiskHook) bool { return other == &hook })
	}
}
