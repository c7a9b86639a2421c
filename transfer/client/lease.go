package client

import (
	"fmt"
	"sync"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// holders gives each open file a lease holder's name of its own. A renewal covers all of a holder's files, so under a
// shared name a failed writer's file would stay open for as long as any other is.
type holders struct {
	mu     sync.Mutex
	issued int
	free   []string // They hold no file. Using them again keeps the NameNode's table of holders small.
}

func (h *holders) take(client string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if last := len(h.free) - 1; last >= 0 {
		name := h.free[last]
		h.free = h.free[:last]
		return name
	}
	h.issued++
	return fmt.Sprintf("%s_%d", client, h.issued)
}

// release takes back a name whose file is surely closed.
func (h *holders) release(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.free = append(h.free, name)
}

// renewLease runs until the writer ends.
func (f *openFile) renewLease() {
	options := &f.client.options
	for pause(f.ctx, options.LeaseRenewal) == nil {
		request := wire.RenewLeaseRequest_builder{ClientName: &f.holder}.Build()
		if err := f.call("renewLease", request, &wire.RenewLeaseResponse{}); err != nil && f.ctx.Err() == nil {
			options.Log.Warn("cannot renew the lease on an open file", "path", f.name, "err", err)
		}
	}
}
