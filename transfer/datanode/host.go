package datanode

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/transfer/link"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

var softwareVersion = sync.OnceValue(func() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "unknown"
})

// host carries out the NameNodes' orders. The store answers most of them by itself.
type host struct {
	*store.Store
	options   Options
	address   event.Address
	transfers *transferServer
}

func (h *host) Save(state link.State) error {
	return h.Store.Save(store.Identity{Node: h.address.ID, FileSystem: state.Identity, Incarnation: state.Incarnation, Epoch: state.Epoch})
}

func (h *host) Status() event.Status {
	return event.Status{
		Address: h.address, Rack: h.options.Rack, Version: softwareVersion(), Volumes: h.Volumes(),
		Transfers: h.transfers.active(), MaxTransfers: h.options.MaxTransfers,
		SlowPeers: h.transfers.service.SlowPeers(), PipelineRecoveries: h.transfers.service.Recoveries(),
	}
}

func (h *host) Delete(orders []event.Replica) {
	for _, order := range orders {
		if err := h.Store.Delete(order); err != nil {
			h.options.Log.Warn("a deleted replica stays on disk until the next start", "error", err)
		}
	}
}

func (h *host) Copy(ctx context.Context, order event.Copy) error {
	replica, err := h.Read(order.Block)
	if err != nil {
		return err
	}
	defer replica.Close()
	if want := (event.Replica{Block: order.Block, State: event.Finalized}); replica.Replica != want {
		return fmt.Errorf("the replica is %+v, and the order is for %+v", replica.Replica, want)
	}
	targets := make([]*wire.DatanodeID, len(order.Targets))
	for i, target := range order.Targets {
		targets[i] = wire.DatanodeID_builder{IpAddr: &target.IP, HostName: &target.Hostname, XferPort: new(uint32(target.TransferPort))}.Build()
	}
	return h.transfers.service.Copy(ctx, replica, targets)
}
