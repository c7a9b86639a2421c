// Package event defines what DataNodes and NameNodes tell each other on the bus.
package event

import "github.com/tuskfs/tuskfs/namespace/edit"

// ReplicaState is the condition of one DataNode's copy of a block.
type ReplicaState uint8

// The states of a replica. The first three are in the order of their rank in lease recovery.
const (
	// Finalized is complete, and synced unless syncing on close is off.
	Finalized ReplicaState = iota + 1
	// Writing was opened by a pipeline since its DataNode last started.
	Writing
	// Reloaded was open when its DataNode stopped.
	Reloaded
	// Corrupt failed verification.
	Corrupt
	// Deleted is no longer on the DataNode.
	Deleted
)

// Replica is a DataNode's latest word on its copy of a block.
type Replica struct {
	edit.Block
	State ReplicaState
}
