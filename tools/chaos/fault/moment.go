package fault

import (
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
)

// awaitBadMoment returns, two times in three, while a daemon is halfway through making or renaming a file. A crash at a
// random time would seldom fall between those steps.
func (t *trial) awaitBadMoment(node *cluster.Node) {
	const mostSteps, stall = 6, 200 * time.Millisecond
	if t.random.IntN(3) == 0 {
		return
	}
	first, last := oneOf(t.random, disk.OpCreate, disk.OpRename), 1+t.random.Int64N(mostSteps)
	var steps atomic.Int64
	reached := make(chan struct{})
	defer node.HookDisk(func(op disk.Op) error {
		changes := op != disk.OpOpen && op != disk.OpRead && op != disk.OpStat
		if (op == first || changes && steps.Load() > 0) && steps.Add(1) == last {
			close(reached)
			time.Sleep(stall)
		}
		return nil
	})()
	select {
	case <-reached:
	case <-time.After(t.Lasts):
	case <-t.ctx.Done():
	}
}
