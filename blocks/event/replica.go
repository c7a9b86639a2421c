// Package event defines what DataNodes and NameNodes tell each other on the bus.
package event

import (
	"encoding/binary"
	"fmt"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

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

// Covers reports whether an order to delete r applies to the replica that a DataNode now holds. It does not if
// that replica has since been recovered, appended to or finalized.
func (r Replica) Covers(held Replica) bool {
	if r.ID != held.ID || r.Stamp != held.Stamp {
		return false
	}
	if r.State == Writing || r.State == Reloaded {
		return held.State != Finalized
	}
	return r.Length == held.Length && held.State != Writing && held.State != Reloaded
}

// MaxReplicas is the most replicas in one message. At 31 bytes each at worst, they stay far below the bus's limit.
const MaxReplicas = 8192

// Replicas is a list that travels packed: for each replica, its state in a byte and three varints, which are
// the difference from the previous id, the stamp and the length.
type Replicas []Replica

// MarshalBinary packs the list.
func (list Replicas) MarshalBinary() ([]byte, error) {
	packed := make([]byte, 0, 16*len(list))
	var previous edit.BlockID
	for _, r := range list {
		packed = append(packed, byte(r.State))
		packed = binary.AppendVarint(packed, int64(r.ID-previous))
		packed = binary.AppendVarint(packed, int64(r.Stamp))
		packed = binary.AppendVarint(packed, r.Length)
		previous = r.ID
	}
	return packed, nil
}

// UnmarshalBinary unpacks a list of at most MaxReplicas.
func (list *Replicas) UnmarshalBinary(packed []byte) error {
	*list = nil
	var id edit.BlockID
	for len(packed) > 0 {
		if len(*list) == MaxReplicas {
			return fmt.Errorf("a message lists more than %d replicas", MaxReplicas)
		}
		state := ReplicaState(packed[0])
		if state < Finalized || state > Deleted {
			return fmt.Errorf("replica %d of a message has the unknown state %d", len(*list), state)
		}
		packed = packed[1:]
		var fields [3]int64
		for i := range fields {
			value, size := binary.Varint(packed)
			if size <= 0 {
				return fmt.Errorf("replica %d of a message is cut short", len(*list))
			}
			fields[i], packed = value, packed[size:]
		}
		id += edit.BlockID(fields[0])
		*list = append(*list, Replica{edit.Block{ID: id, Stamp: edit.Stamp(fields[1]), Length: fields[2]}, state})
	}
	return nil
}
