package event

import "github.com/tuskfs/tuskfs/namespace/edit"

// Update is what a DataNode publishes to every NameNode.
type Update struct {
	Node edit.NodeID
	// Incarnation rises each time the DataNode starts.
	Incarnation uint64
	// Sequence counts this incarnation's updates from 1. A gap means that some were lost.
	Sequence  uint64
	Replicas  Replicas   `msgpack:",omitempty"` // Changes, oldest first.
	Heartbeat *Heartbeat `msgpack:",omitempty"`
}

// Identity names the file system that a DataNode stores blocks for.
type Identity struct {
	Cluster string
	Pool    string
}

// Heartbeat is a DataNode's periodic account of itself.
type Heartbeat struct {
	Identity Identity // Zero until the DataNode has joined a cluster.
	Status   Status
	// Epoch is the highest that the DataNode has seen, and Command the last command it took in that epoch. The
	// deletions of these and all earlier commands are in this update or earlier ones, or will never happen.
	Epoch   uint64
	Command uint64
	Copying []edit.BlockID // Copies that were ordered and have not ended.
	Leaving bool           // The DataNode is shutting down.
}

// Address is where clients and other DataNodes reach a DataNode.
type Address struct {
	ID           edit.NodeID
	IP           string
	Hostname     string
	TransferPort uint16
	IPCPort      uint16
	HTTPPort     uint16
	HTTPSPort    uint16
}

// Status is a DataNode's address, space and load.
type Status struct {
	Address      Address
	Rack         string // If set, it overrides the NameNode's topology.
	Version      string
	Volumes      []Volume
	Transfers    int // Reads and writes in progress.
	MaxTransfers int
	SlowPeers    []edit.NodeID // DataNodes that are outliers as the next hop of a pipeline.
	// PipelineRecoveries counts the pipeline recoveries that the DataNode took part in since it started.
	PipelineRecoveries uint64
}

// Volume is one of a DataNode's disks. Sizes are in bytes.
type Volume struct {
	ID        string
	Path      string
	Capacity  int64
	Used      int64 // By replicas.
	Remaining int64
	Failed    bool
	Slow      bool
}

// ReportRequest asks a DataNode for a chunk of its full report.
type ReportRequest struct {
	// Report is chosen at random for each full report. All its chunks come from one listing.
	Report uint64
	// Chunk counts from 0, which makes the DataNode take the listing.
	Chunk int
}

// ReportChunk is a part of a full report, which lists the replicas of all volumes in ascending order of id.
// The listing reflects every update published before it was asked for. Later updates win over it.
type ReportChunk struct {
	Incarnation uint64
	Replicas    Replicas `msgpack:",omitempty"`
	Last        bool
	Error       string
}
