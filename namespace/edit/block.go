package edit

import "github.com/google/uuid"

// InodeID names a file or folder for its whole life. It is never reused.
type InodeID uint64

// BlockID names a block. IDs are issued in ascending order from FirstBlockID and never reused.
type BlockID uint64

// FirstBlockID is the lowest block id, as in Apache HDFS.
const FirstBlockID BlockID = 1<<30 + 1

// Stamp is a block's generation stamp. Raising it fences off an older pipeline.
type Stamp uint64

// NodeID is a DataNode's identity, which outlives its address.
type NodeID = uuid.UUID

// Block is one version of a block.
type Block struct {
	ID     BlockID
	Stamp  Stamp
	Length int64
}

// BlockState is where a block stands in the namespace.
type BlockState uint8

// The states of a block.
const (
	// BlockWriting is the last block of an open file. Its length is a lower bound.
	BlockWriting BlockState = iota + 1
	// BlockRecovering is a last block whose lease recovery, or truncation, has begun.
	BlockRecovering
	// BlockFinished has its final stamp and length, until an append or a truncate reopens it.
	BlockFinished
	// BlockGone belongs to nothing any more, so its replicas may be deleted.
	BlockGone
)

// BlockChange is an edit's effect on one block. It states the block's whole new condition, so the block
// map needs neither the tree nor the previous change.
type BlockChange struct {
	Block
	State       BlockState
	Replication uint16
	File        InodeID
	Pipeline    []NodeID // The DataNodes that write it, while writing or recovering. Shared: never modified.
}
