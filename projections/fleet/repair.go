package fleet

import (
	"context"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// repairPause is the least time between rounds. A round starts early when a node finishes its orders, so that
// repair runs at the pace of the disks and not of the interval.
const repairPause = 50 * time.Millisecond

func (f *Fleet) wakeRepair() { offer(f.repairDue, struct{}{}) }

func (f *Fleet) repair(ctx context.Context) {
	ticker := f.options.Clock.NewTicker(f.options.RepairInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C():
			f.finishDecommissions()
		case <-f.repairDue:
		case <-ctx.Done():
			return
		}
		f.repairRound()
		if clock.Sleep(ctx, f.options.Clock, repairPause) != nil {
			return
		}
	}
}

func (f *Fleet) repairRound() {
	var planner *blocks.Planner
	inSlices(&f.mu, func() bool {
		if f.planner == nil || f.paused {
			return false
		}
		if planner != f.planner {
			planner = f.planner
			planner.BeginRound(f.options.Clock.Now())
		}
		orders, more := planner.Step()
		for _, order := range orders {
			f.command(f.slots[order.Node].contact, f.commandOf(order))
		}
		return more
	})
}

func (f *Fleet) commandOf(order blocks.Order) event.Command {
	command := event.Command{Number: order.Number, Delete: order.Delete}
	for _, c := range order.Copy {
		targets := make([]event.Address, len(c.Targets))
		for i, slot := range c.Targets {
			targets[i] = f.slots[slot].node.Address
		}
		command.Copy = append(command.Copy, event.Copy{Block: c.Block, Targets: targets})
	}
	return command
}

// ReportBad takes a reader's word that a replica is corrupt. The replica stops counting at once, and its DataNode
// is asked to check it, which clears it again if the reader was wrong.
func (f *Fleet) ReportBad(block edit.Block, node edit.NodeID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.members[node]
	if m == nil || f.planner == nil {
		return
	}
	record := f.blocks.Get(block.ID, nil)
	h, held := record.Holding(m.slot)
	if !held || h.State != event.Finalized || h.Stamp < block.Stamp {
		return
	}
	// A snapshot's reader has the stamp from before an append. So has one that raced it, and only the DataNode can tell.
	if h.Stamp > block.Stamp {
		f.command(m.contact, event.Command{Verify: []edit.BlockID{block.ID}})
		return
	}
	block.Length = h.Length
	f.log.Warn("a reader found a corrupt replica", "block", block.ID, "address", m.node.Name())
	f.blocks.Observe(m.slot, event.Replica{Block: block, State: event.Corrupt})
	f.planner.Defer(block.ID, f.options.Clock.Now())
	f.command(m.contact, event.Command{Verify: []edit.BlockID{block.ID}})
}
