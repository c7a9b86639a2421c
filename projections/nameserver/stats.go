package nameserver

import (
	"context"
	"sync/atomic"

	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/transfer/ipc"
)

// Stats are the figures of a NameNode and its ports.
type Stats struct {
	namenode.Stats
	Replication int               `json:"replication"` // The default.
	Calls       map[string]uint64 `json:"calls"`       // Received, by method. One that was never called is left out.
}

// Stats costs what the NameNode's does.
func (s *Server) Stats(ctx context.Context) Stats {
	stats := Stats{Stats: s.node.Stats(ctx), Replication: s.replication, Calls: map[string]uint64{}}
	for method, counter := range s.calls {
		if calls := counter.Load(); calls > 0 {
			stats.Calls[method] = calls
		}
	}
	return stats
}

// QueuedCalls is that of the clients' RPC port.
func (s *Server) QueuedCalls() uint64 { return s.rpc[0].QueuedCalls() }

// countCalls changes routes in place. No two protocols have a method of one name.
func countCalls(routes ipc.Routes) map[string]*atomic.Uint64 {
	counters := map[string]*atomic.Uint64{}
	for _, handlers := range routes {
		for method, serve := range handlers {
			counter := new(atomic.Uint64)
			counters[method] = counter
			handlers[method] = func(call *ipc.Call) {
				counter.Add(1)
				serve(call)
			}
		}
	}
	return counters
}
