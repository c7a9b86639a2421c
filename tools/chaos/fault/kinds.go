// Package fault chooses faults from a seed, and does them to a cluster.
package fault

import (
	"math/rand/v2"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// everything is the target of a fault that hits no one kind of daemon.
const everything layout.Kind = "all"

// harm is what a fault takes from a disk.
type harm int

const (
	losesNothing harm = iota
	losesUnsynced
	losesStored // Only another daemon's copy can bring it back.
)

type kind struct {
	name    string
	targets []layout.Kind
	harm    harm
	// run breaks something, calls hold, and mends it.
	run func(*trial) error
}

var kinds = []kind{
	{"kill", cluster.Kinds, losesNothing, kill},
	{"freeze", cluster.Kinds, losesNothing, freeze},
	{"partition", cluster.Kinds, losesNothing, partition},
	{"one-way", cluster.Kinds, losesNothing, oneWay},
	{"split", []layout.Kind{everything}, losesNothing, split},
	{"delay", cluster.Kinds, losesNothing, delay},
	{"full-disk", cluster.Kinds, losesNothing, fillDisk},
	{"io-error", cluster.Kinds, losesNothing, failDisk},
	{"slow-disk", cluster.Kinds, losesNothing, slowDisk},
	{"flip-segment", []layout.Kind{layout.JournalNode, layout.NameNode}, losesStored, flip(`^edits_`)},
	{"flip-image", []layout.Kind{layout.NameNode, cluster.Feed}, losesStored, flip(`^fsimage(_\d+)?$`)},
	{"flip-replica", []layout.Kind{layout.DataNode}, losesStored, flip(`^blk_`)},
	{"wipe", cluster.Kinds, losesStored, wipe},
	{"clock", cluster.Kinds, losesNothing, jumpClock},
	{"rolling", cluster.Kinds, losesNothing, restartInTurn},
	{"power", cluster.Kinds, losesUnsynced, losePower},
	{"power-all", []layout.Kind{everything}, losesUnsynced, losePower},
}

// Names lists the kinds of fault.
func Names() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

func kill(t *trial) error {
	t.awaitBadMoment(t.victim)
	t.missed = !t.victim.Running()
	t.victim.Kill()
	t.hold("")
	t.victim.Start()
	return nil
}

func freeze(t *trial) error {
	t.missed = !t.victim.Running()
	defer t.victim.Freeze()()
	t.hold("")
	return nil
}

func losePower(t *trial) error {
	nodes := []*cluster.Node{t.victim}
	if t.Target == everything {
		nodes = t.cluster.Nodes(cluster.Kinds...)
	}
	t.awaitBadMoment(oneOf(t.random, nodes...))
	cluster.LosePower(nodes...)
	t.hold("")
	for _, index := range t.random.Perm(len(nodes)) {
		nodes[index].Start()
		t.sleep(between(t.random, 0, 100*time.Millisecond))
	}
	return nil
}

func wipe(t *trial) error {
	err := t.victim.Wipe(t.random.Uint64())
	t.hold("")
	t.victim.Start()
	return err
}

func restartInTurn(t *trial) error {
	t.victim = nil
	t.begin("")
	nodes := t.cluster.Nodes(t.Target)
	for _, index := range t.random.Perm(len(nodes)) {
		nodes[index].Stop()
		nodes[index].Start()
		if err := nodes[index].AwaitRunning(t.ctx); err != nil {
			return err
		}
		t.sleep(t.Lasts / time.Duration(len(nodes)))
	}
	return nil
}

func jumpClock(t *trial) error {
	offset := oneOf(t.random, 5*time.Second, 15*time.Minute, 3*time.Hour, 400*24*time.Hour) * oneOf[time.Duration](t.random, 1, -1)
	t.missed = !t.victim.Running()
	t.victim.SetClock(offset)
	t.hold("by %v", offset)
	t.victim.SetClock(0)
	return nil
}

func fillDisk(t *trial) error {
	const roomy, mostLeft = 1 << 40, 20_000
	var space disk.Space
	// Another fault may fail this call too.
	if err := layout.Poll(t.ctx, func() (err error) {
		space, err = t.victim.Disk().Space("/")
		return err
	}); err != nil {
		return err
	}
	left := t.random.Int64N(mostLeft)
	t.victim.Disk().SetCapacity(space.Total - space.Free + left)
	t.watchDisk(func(op disk.Op) (bool, error) { return op == disk.OpWrite, nil }, "with %d bytes left", left)
	t.victim.Disk().SetCapacity(roomy)
	return nil
}

func failDisk(t *trial) error {
	only, share := oneOf(t.random, "", "", disk.OpRead, disk.OpWrite, disk.OpSync, disk.OpRename), oneOf(t.random, 0.05, 0.3, 1)
	t.watchDisk(func(op disk.Op) (bool, error) {
		if (only == "" || op == only) && rand.Float64() < share { // The order of the calls is not seeded either.
			return true, syscall.EIO
		}
		return false, nil
	}, "in %.0f%% of the calls %s", 100*share, only)
	return nil
}

func slowDisk(t *trial) error {
	pause := oneOf(t.random, 20*time.Millisecond, 300*time.Millisecond, t.Lasts)
	t.watchDisk(func(op disk.Op) (bool, error) {
		if op == disk.OpSync {
			time.Sleep(pause)
		}
		return op == disk.OpSync, nil
	}, "by %v a sync", pause)
	return nil
}

// watchDisk holds the fault, while hook does it to each call that it concerns.
func (t *trial) watchDisk(hook func(disk.Op) (concerned bool, err error), format string, details ...any) {
	var met atomic.Bool
	defer t.victim.HookDisk(func(op disk.Op) error {
		concerned, err := hook(op)
		if concerned {
			met.Store(true)
		}
		return err
	})()
	t.hold(format, details...)
	t.missed = !met.Load()
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(random.Int64N(int64(most-least)))).Round(time.Millisecond)
}
