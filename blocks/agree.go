package blocks

import (
	"errors"
	"fmt"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Testimony is one DataNode's answer to the first step of a block's recovery.
type Testimony struct {
	Node     edit.NodeID
	Pipeline bool // The node is in the block's recorded pipeline.
	Replica  event.Replica
	Err      error // It did not answer, or could not tell.
	Gone     bool  // It has been silent for long enough to count as dead.
}

// Agree decides the length of a block whose writer is gone, and which nodes can be cut to it. The block is empty
// if no node is returned. With truncate, the length is the block's own.
//
// A finalized replica decides the length. Otherwise it is the shortest among the replicas in the best state.
func Agree(block edit.Block, truncate bool, all []Testimony) (length int64, nodes []edit.NodeID, err error) {
	usable := func(t Testimony) bool {
		return t.Err == nil && t.Replica.State <= event.Reloaded && t.Replica.Stamp >= block.Stamp && t.Replica.Length > 0
	}
	// An append need not raise the stamp, so a replica outside the pipeline may look current and yet miss it.
	current := func(t Testimony) bool { return usable(t) && (t.Pipeline || t.Replica.Stamp > block.Stamp) }
	whole := func(t Testimony) bool { return t.Replica.Length >= block.Length }

	if truncate {
		if nodes = reaching(block.Length, filter(all, usable)); len(nodes) == 0 {
			return 0, nil, errors.Join(fmt.Errorf("no replica has the %d bytes to keep", block.Length), doubts(all))
		}
		return block.Length, nodes, nil
	}
	witnesses := filter(filter(all, current), whole)
	if len(witnesses) == 0 {
		// Settling for less than the namespace recorded loses bytes, so every node that may come back must be heard.
		all = withoutGone(block, all)
		if err := unheard(all); err != nil {
			return 0, nil, err
		}
		if witnesses = filter(filter(all, usable), whole); len(witnesses) == 0 {
			witnesses = filter(all, usable)
		}
	}
	if len(witnesses) == 0 {
		return 0, nil, doubts(all)
	}
	length = decidingLength(witnesses)
	return length, reaching(length, witnesses), nil
}

// withoutGone gives up on dead nodes, or a lost machine would keep the file open for ever. Each node of a pipeline got
// all that was synced, so one that still has its replica shows how much that was. One that has none may have lost a
// volume, and is believed only beside another.
func withoutGone(block edit.Block, all []Testimony) []Testimony {
	answered := filter(all, func(t Testimony) bool { return t.Pipeline && t.Err == nil })
	holding := filter(answered, func(t Testimony) bool { return t.Replica.State <= event.Reloaded && t.Replica.Stamp >= block.Stamp })
	if len(holding) == 0 && len(answered) < 2 {
		return all
	}
	return filter(all, func(t Testimony) bool { return t.Err == nil || !t.Gone })
}

func decidingLength(witnesses []Testimony) int64 {
	best := witnesses[0].Replica
	for _, t := range witnesses[1:] {
		// Finalized replicas differ only if a pipeline per node wrote them; the longest has all that any has.
		better := t.Replica.Length < best.Length != (best.State == event.Finalized)
		if t.Replica.State < best.State || t.Replica.State == best.State && better {
			best = t.Replica
		}
	}
	return best.Length
}

func reaching(length int64, witnesses []Testimony) (nodes []edit.NodeID) {
	for _, t := range witnesses {
		if t.Replica.Length >= length {
			nodes = append(nodes, t.Node)
		}
	}
	return nodes
}

func unheard(all []Testimony) (err error) {
	for _, t := range all {
		if t.Err != nil {
			err = errors.Join(err, fmt.Errorf("DataNode %s: %w", t.Node, t.Err))
		}
	}
	return err
}

// doubts is nil only if every node says that it has no byte of the block.
func doubts(all []Testimony) error {
	if len(all) == 0 {
		return errors.New("no DataNode is known to have the block")
	}
	err := unheard(all)
	for _, t := range all {
		if t.Err == nil && t.Replica.State != event.Deleted && t.Replica.Length > 0 {
			err = errors.Join(err, fmt.Errorf("DataNode %s has a corrupt, outdated or short replica (stamp %d, %d bytes)", t.Node, t.Replica.Stamp, t.Replica.Length))
		}
	}
	return err
}

func filter(all []Testimony, keep func(Testimony) bool) (kept []Testimony) {
	for _, t := range all {
		if keep(t) {
			kept = append(kept, t)
		}
	}
	return kept
}
