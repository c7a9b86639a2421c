package blocks

import (
	"slices"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Record is all that is known of a block: the namespace's last word, and each DataNode's. Neither overwrites the
// other, so edits and reports give the same record in any order. For a block that the namespace does not know,
// or no longer, only the ID is set.
type Record struct {
	edit.BlockChange
	Holdings []Holding // In ascending order of node.
}

// Holding is a DataNode's replica.
type Holding struct {
	Node   placement.Slot
	State  event.ReplicaState
	Stamp  edit.Stamp
	Length int64
}

// Owned reports whether the namespace has the block.
func (r *Record) Owned() bool { return r.State != 0 }

// Open reports whether the block is being written or recovered.
func (r *Record) Open() bool { return r.State == edit.BlockWriting || r.State == edit.BlockRecovering }

// Holding returns a node's replica, if it has one.
func (r *Record) Holding(node placement.Slot) (Holding, bool) {
	at, found := r.find(node)
	if !found {
		return Holding{}, false
	}
	return r.Holdings[at], true
}

func (r *Record) find(node placement.Slot) (int, bool) {
	return slices.BinarySearchFunc(r.Holdings, node, func(h Holding, node placement.Slot) int { return int(h.Node) - int(node) })
}

// Matches reports whether this is a sound and complete replica of that version of the block.
func (h Holding) Matches(block edit.Block) bool {
	return h.State == event.Finalized && h.Stamp == block.Stamp && h.Length == block.Length
}

// Damaged reports whether the replica can never match the finished block. One that is still written might.
func (h Holding) Damaged(block edit.Block) bool {
	return !h.Matches(block) && (h.State != event.Writing || h.Stamp != block.Stamp)
}

func (h Holding) replica(id edit.BlockID) event.Replica {
	return event.Replica{Block: edit.Block{ID: id, Stamp: h.Stamp, Length: h.Length}, State: h.State}
}
