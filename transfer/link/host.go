package link

import (
	"context"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// State is what a DataNode must remember across restarts.
type State struct {
	Identity    event.Identity // Zero until it has joined a cluster.
	Incarnation uint64
	Epoch       uint64
}

// Host is the DataNode behind a Link. Its methods are called concurrently. Each publishes, through
// Link.Publish and before it returns, the changes that it makes to replicas.
type Host interface {
	// Save makes the state durable.
	Save(State) error
	// Status describes the DataNode now.
	Status() event.Status
	// Replicas lists the replicas of all working volumes, in any order. The caller keeps the slice.
	Replicas() []event.Replica
	// Delete removes each replica that its order covers (see event.Replica.Covers), and ignores other orders.
	Delete(orders []event.Replica)
	// Copy sends a finalized replica to other DataNodes, and returns when that has ended.
	Copy(ctx context.Context, order event.Copy) error
	// Verify checks a replica against its checksums, and publishes its state even if that has not changed.
	Verify(ctx context.Context, block edit.BlockID) error
	// BeginRecovery stops the replica's writer, and refuses writers and recoveries with a lower stamp from then
	// on. It returns the replica's own stamp, state and length, or the state Deleted if there surely is none.
	BeginRecovery(ctx context.Context, block edit.BlockID, stamp edit.Stamp) (event.Replica, error)
	// FinishRecovery cuts the replica to the block's length, gives it the block's stamp, and finalizes it. It
	// fails unless the last BeginRecovery named that stamp.
	FinishRecovery(ctx context.Context, block edit.Block) error
}
