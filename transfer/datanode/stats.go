package datanode

import (
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/meter"
	"github.com/tuskfs/tuskfs/transfer/pipeline"
)

// Stats are a DataNode's figures. Counts run from its start.
type Stats struct {
	event.Status // As in a heartbeat.
	pipeline.Traffic
	Admitted bool          `json:"admitted"` // An active NameNode has let it in.
	Replicas int           `json:"replicas"`
	Writes   meter.Latency `json:"writes"` // To its disks, as are Syncs.
	Syncs    meter.Latency `json:"syncs"`
}

// Stats asks each volume for its free space.
func (d *DataNode) Stats() Stats {
	s := Stats{Status: d.host.Status(), Traffic: d.transfers.service.Traffic(), Admitted: d.admitted.Load(), Replicas: d.store.Count()}
	s.Writes, s.Syncs = d.store.Latencies()
	return s
}
