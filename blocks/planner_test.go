package blocks

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

var (
	limits = Limits{Streams: 2, UrgentStreams: 4, Deletions: 1000, CopyTimeout: time.Minute}
	sample = edit.Block{ID: first, Stamp: 5, Length: 10}
)

// rig is a planner whose nodes are all confirmed, and a clock.
type rig struct {
	*Map
	*Planner
	now time.Time
}

func newRig(nodes, racks int) *rig {
	m := newMap(nodes, racks)
	r := &rig{Map: m, Planner: NewPlanner(m, limits)}
	for slot := range placement.Slot(nodes) {
		r.Confirm(slot+1, true)
	}
	return r
}

func (r *rig) round() (all []Order) {
	r.now = r.now.Add(settleTime)
	r.BeginRound(r.now)
	for more := true; more; {
		var orders []Order
		orders, more = r.Step()
		all = append(all, orders...)
	}
	return all
}

// plan runs a round, and describes its orders.
func (r *rig) plan() string {
	var steps []string
	for _, order := range r.round() {
		for range order.Delete {
			steps = append(steps, fmt.Sprint("delete on ", order.Node))
		}
		for _, c := range order.Copy {
			steps = append(steps, fmt.Sprint("copy to ", slices.Sorted(slices.Values(c.Targets))))
		}
	}
	return strings.Join(steps, ", ")
}

// hold puts replicas on nodes 1, 2 and so on: good, corrupt, old, longer or none.
func (r *rig) hold(block edit.Block, replicas string) {
	for i, kind := range replicas {
		replica := finalized(block)
		switch kind {
		case 'c':
			replica.State = event.Corrupt
		case 'o':
			replica.Stamp--
		case 'l':
			replica.Length++
		case '-':
			replica.State = event.Deleted
		}
		r.Observe(placement.Slot(i+1), replica)
	}
}

func (r *rig) expect(t *testing.T, want string) {
	t.Helper()
	if got := r.plan(); got != want {
		t.Fatalf("planned %q, want %q", got, want)
	}
}

func TestWhatIsPlannedForOneBlock(t *testing.T) {
	for _, c := range []struct {
		name, replicas     string
		racks, replication int
		want               string
	}{
		{"healthy", "ggg-", 2, 3, ""},
		{"one left", "g--", 1, 3, "copy to [2 3]"},
		{"nowhere to go", "gg", 1, 3, ""},
		{"all on one rack", "g-g", 2, 2, "copy to [2]"},
		{"one too many keeps both racks", "ggg", 2, 2, "delete on 1"},
		{"a corrupt one stays until it is replaced", "ggc-", 1, 3, "copy to [4]"},
		{"a corrupt one that is replaced", "ggcg", 1, 3, "delete on 3"},
		{"corrupt ones make room one at a time", "gcc", 1, 3, "delete on 2"},
		{"an outdated one goes at once", "ggo-", 1, 3, "copy to [4], delete on 3"},
		{"the wrong length", "gl", 1, 1, "delete on 2"},
		{"the last copies stay, however bad", "col-", 1, 1, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(len(c.replicas), c.racks)
			r.Apply(finished(sample, uint16(c.replication)))
			r.hold(sample, c.replicas)
			r.expect(t, c.want)
			r.expect(t, "") // Nothing is ordered twice.
		})
	}
}

// R3: another NameNode's deletion may be pending on a node that has not confirmed our epoch.
func TestOnlyConfirmedReplicasCountAsSurvivors(t *testing.T) {
	r := newRig(2, 1)
	r.Apply(finished(sample, 1))
	r.hold(sample, "gg")
	r.Confirm(2, false)
	r.expect(t, "")
	r.Confirm(2, true)
	r.changeNode(2, func(n *placement.Node) { n.Stale = true })
	r.expect(t, "")
	r.changeNode(2, func(n *placement.Node) { n.Stale = false })
	r.expect(t, "delete on 1")
	r.expect(t, "") // Nor does a replica with an unanswered deletion.
}

func TestOrdersThatWereLostAreGivenAgain(t *testing.T) {
	for replication, want := range map[uint16]string{1: "delete on 1", 3: "copy to [3]"} {
		r := newRig(3, 1)
		r.Apply(finished(sample, replication))
		r.hold(sample, "gg-")
		r.expect(t, want)
		r.Answer(1, &event.Heartbeat{Command: 0}, r.now)
		r.expect(t, "")
		r.Answer(1, &event.Heartbeat{Command: r.NextCommand()}, r.now)
		r.expect(t, want)
	}
}

func TestACopyIsAwaitedUntilItsTimeIsUp(t *testing.T) {
	r := newRig(2, 1)
	r.Apply(finished(sample, 2))
	r.hold(sample, "g-")
	r.expect(t, "copy to [2]")
	busy := &event.Heartbeat{Command: r.NextCommand(), Copying: []edit.BlockID{sample.ID}}
	r.Answer(1, busy, r.now)
	r.expect(t, "")
	r.now = r.now.Add(limits.CopyTimeout)
	r.Answer(1, busy, r.now)
	r.expect(t, "copy to [2]")
}

// R1.
func TestAReplicaFromTheFutureIsKeptUntilItsIDIsIssued(t *testing.T) {
	r := newRig(1, 1)
	r.SetIssued(Issued{sample.ID - 1, sample.Stamp})
	r.hold(sample, "g")
	r.expect(t, "")
	if c := r.Counts(); c.Future != 1 || c.FutureBytes != sample.Length {
		t.Fatalf("%+v", c)
	}
	r.SetIssued(Issued{sample.ID, sample.Stamp})()
	if c := r.Counts(); c != (Counts{Deleting: 1}) {
		t.Fatalf("%+v", c)
	}
	r.expect(t, "delete on 1")
}

func TestABlockJustWrittenIsLeftToSettle(t *testing.T) {
	r := newRig(3, 1)
	r.Apply(edit.BlockChange{Block: sample, State: edit.BlockWriting, Replication: 3})
	r.hold(sample, "go-")
	r.expect(t, "")
	if !r.Apply(finished(sample, 3)) {
		t.Fatal("Apply did not say that the block was closed")
	}
	r.hold(sample, "gg-")
	r.Defer(sample.ID, r.now.Add(settleTime/2))
	r.expect(t, "")
	r.expect(t, "copy to [3]")
}

func TestTheMostEndangeredGoFirstWithinTheThrottle(t *testing.T) {
	r := newRig(3, 1)
	for i := range edit.BlockID(100) {
		block := edit.Block{ID: first + i, Stamp: 1, Length: 1}
		r.Apply(finished(block, 3))
		r.hold(block, []string{"gg-", "g--"}[i/90])
	}
	copies := map[placement.Slot][]edit.BlockID{}
	for _, order := range r.round() {
		for _, c := range order.Copy {
			copies[order.Node] = append(copies[order.Node], c.Block.ID-first)
		}
	}
	if !slices.Equal(copies[1], []edit.BlockID{90, 91, 92, 93}) || !slices.Equal(copies[2], []edit.BlockID{0, 1}) {
		t.Errorf("copies by source: %v", copies)
	}
}

// world is DataNodes that are slow, lose messages and rot, under NameNodes that fail over.
type world struct {
	*rig
	random *rand.Rand
	nodes  []*worldNode // By slot, less one.
}

type worldNode struct {
	disk           map[edit.BlockID]event.Replica
	epoch, command uint64
	inbox          []worldCommand
	outbox         []func()
}

type worldCommand struct {
	Order
	planner *Planner
	epoch   uint64
}

func (w *world) publish(slot placement.Slot, replica event.Replica) {
	n := w.nodes[slot-1]
	if n.disk[replica.ID] = replica; replica.State == event.Deleted {
		delete(n.disk, replica.ID)
	}
	n.outbox = append(n.outbox, func() { w.Observe(slot, replica) })
}

func (w *world) obey(slot placement.Slot) {
	n := w.nodes[slot-1]
	c := n.inbox[0]
	if n.inbox = n.inbox[1:]; c.epoch < n.epoch || c.epoch == n.epoch && c.Number <= n.command {
		return
	}
	n.epoch, n.command = c.epoch, c.Number
	for _, order := range c.Delete {
		if order.Covers(n.disk[order.ID]) {
			w.publish(slot, event.Replica{Block: order.Block, State: event.Deleted})
		}
	}
	for _, order := range c.Copy {
		for _, target := range order.Targets {
			if _, has := w.nodes[target-1].disk[order.Block.ID]; !has && n.disk[order.Block.ID] == finalized(order.Block) {
				w.publish(target, finalized(order.Block))
			}
		}
	}
	n.outbox = append(n.outbox, func() {
		if c.planner == w.Planner {
			w.Confirm(slot, true)
			w.Answer(slot, &event.Heartbeat{Command: c.Number}, w.now)
		}
	})
}

// step plans a round, then lets each node catch up with the given chance.
func (w *world) step(epoch uint64, chance float64) {
	orders := w.round()
	for i := range w.nodes {
		orders = append(orders, Order{Node: placement.Slot(i + 1), Number: w.NextCommand()})
	}
	for _, order := range orders {
		if n := w.nodes[order.Node-1]; w.random.Float64() < 0.8+chance/5 {
			n.inbox = append(n.inbox, worldCommand{order, w.Planner, epoch})
		}
	}
	for i, n := range w.nodes {
		for len(n.inbox) > 0 && w.random.Float64() < chance {
			w.obey(placement.Slot(i + 1))
		}
		for len(n.outbox) > 0 && w.random.Float64() < chance {
			n.outbox[0]()
			n.outbox = n.outbox[1:]
		}
	}
}

func (w *world) goodCopies(block edit.Block) (count int) {
	for _, n := range w.nodes {
		if n.disk[block.ID] == finalized(block) {
			count++
		}
	}
	return count
}

// R3, as a simulation: replication changes and failovers race the deletions, and no block may lose its last copy.
func TestRepairNeverLosesABlockAndEndsWhole(t *testing.T) {
	const nodes, count = 5, 8
	for seed := range uint64(150) {
		w := &world{rig: newRig(nodes, 2), random: rand.New(rand.NewPCG(seed, 0))}
		for range nodes {
			w.nodes = append(w.nodes, &worldNode{disk: map[edit.BlockID]event.Replica{}})
		}
		block := func(i int) edit.Block { return edit.Block{ID: first + edit.BlockID(i), Stamp: 2, Length: 1} }
		for i := range count {
			w.Apply(finished(block(i), 3))
			w.publish(placement.Slot(1+i%nodes), finalized(block(i)))
			w.publish(placement.Slot(1+(i+1)%nodes), event.Replica{Block: block(i), State: event.Corrupt})
		}
		epoch := uint64(1)
		for step := range 160 {
			chance := math.Min(1, 0.7+float64(step/120))
			if chance < 1 {
				w.Apply(finished(block(w.random.IntN(count)), uint16(1+w.random.IntN(2)*w.random.IntN(4))))
				w.changeNode(placement.Slot(1+w.random.IntN(nodes)), func(n *placement.Node) { n.Free = 1 + w.random.Int64N(100) })
				if w.random.IntN(12) == 0 {
					epoch, w.Planner = epoch+1, NewPlanner(w.Map, limits)
				}
			}
			w.step(epoch, chance)
			for i := range count {
				if w.goodCopies(block(i)) == 0 {
					t.Fatalf("seed %d, step %d: block %d is lost", seed, step, i)
				}
			}
		}
		stored := 0
		for _, n := range w.nodes {
			stored += len(n.disk)
		}
		for i := range count {
			stored -= int(w.Get(block(i).ID, nil).Replication)
		}
		if c := w.Counts(); stored != 0 || c != (Counts{Finished: count, Safe: count}) {
			t.Fatalf("seed %d: %d replicas too many, and %+v", seed, stored, c)
		}
	}
}
