package event

import "github.com/tuskfs/tuskfs/namespace/edit"

// Authority is the part of every order by which a DataNode judges whether to obey it.
type Authority struct {
	Identity    Identity
	Epoch       uint64 // The sender's, as the journal's writer.
	Incarnation uint64 // The DataNode's, as the sender knows it.
}

// Command is what the active NameNode sends to one DataNode. It answers each heartbeat with one, even if empty.
type Command struct {
	Authority Authority
	// Number rises within an epoch. Taking a command voids all earlier ones that have not arrived.
	Number uint64
	// Refusal says why the DataNode may not be part of the cluster.
	Refusal string   `msgpack:",omitempty"`
	Delete  Replicas `msgpack:",omitempty"` // See Replica.Covers.
	Copy    []Copy   `msgpack:",omitempty"`
	// Verify lists replicas that a reader called corrupt. The DataNode checks each, and publishes its state.
	Verify []edit.BlockID `msgpack:",omitempty"`
}

// Copy orders a DataNode to send its finalized replica, if it matches Block, through a pipeline of Targets.
type Copy struct {
	Block   edit.Block
	Targets []Address
}

// RecoveryRequest is a step of a block's lease recovery or truncation.
type RecoveryRequest struct {
	Authority Authority
	// Block holds the recovery's new stamp and, with Finish, the agreed length.
	Block edit.Block
	// Finish is false to stop the replica's writer and learn its state, and true to cut and finalize it.
	Finish bool
}

// RecoveryReply answers a RecoveryRequest.
type RecoveryReply struct {
	// Replica answers the first step. Its state is Deleted if the DataNode is sure that it has none.
	Replica Replica
	Error   string
}
