package blocks

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const first = edit.FirstBlockID

// newMap has node 1 on /r0, node 2 on /r1, and so on round the racks.
func newMap(nodes, racks int) *Map {
	m := NewMap(placement.NewCluster(0, rand.New(rand.NewPCG(1, 2)).IntN), 1)
	m.SetIssued(Issued{first + 1<<30, 1 << 60})
	for i := range nodes {
		m.SetNode(placement.Slot(i+1), placement.Node{Site: placement.Site{Host: fmt.Sprint(i), Rack: fmt.Sprint("/r", i%racks)}, Free: 1 << 40, Live: true})
	}
	return m
}

func (m *Map) changeNode(slot placement.Slot, change func(*placement.Node)) {
	node := *m.cluster.Node(slot)
	change(&node)
	m.SetNode(slot, node)
	m.reviewAll()
}

func (m *Map) reviewAll() {
	for m.Review() {
	}
}

func finished(block edit.Block, replication uint16) edit.BlockChange {
	return edit.BlockChange{Block: block, State: edit.BlockFinished, Replication: replication, File: 7}
}

func finalized(block edit.Block) event.Replica {
	return event.Replica{Block: block, State: event.Finalized}
}

// history is random edits (stream 0) and the events of each node (the other streams), with the state they must end in.
func history(random *rand.Rand, nodes int) (streams [][]func(*Map), want map[edit.BlockID]*Record) {
	streams, want = make([][]func(*Map), nodes+1), map[edit.BlockID]*Record{}
	for range 600 {
		block := edit.Block{ID: first + edit.BlockID(random.IntN(20)*random.IntN(3)*1777), Stamp: 1, Length: 10}
		switch random.IntN(12) {
		case 0:
			block.Stamp = 2
		case 1:
			block.Length = 1 << 50 // Too large to pack.
		}
		r := want[block.ID]
		if r == nil {
			r = &Record{BlockChange: edit.BlockChange{Block: edit.Block{ID: block.ID}}}
			want[block.ID] = r
		}
		node := placement.Slot(random.IntN(nodes + 1))
		if node == 0 {
			change := finished(block, uint16(1+random.IntN(4)))
			change.State = []edit.BlockState{edit.BlockWriting, edit.BlockGone, edit.BlockFinished, edit.BlockFinished}[random.IntN(4)]
			if r.BlockChange = change; change.State == edit.BlockGone {
				r.BlockChange = edit.BlockChange{Block: edit.Block{ID: block.ID}}
			}
			streams[0] = append(streams[0], func(m *Map) { m.Apply(change) })
			continue
		}
		state := []event.ReplicaState{event.Corrupt, event.Deleted, event.Deleted, event.Finalized, event.Finalized, event.Finalized}[random.IntN(6)]
		r.Holdings = slices.DeleteFunc(r.Holdings, func(h Holding) bool { return h.Node == node })
		if at, _ := r.find(node); state != event.Deleted {
			r.Holdings = slices.Insert(r.Holdings, at, Holding{node, state, block.Stamp, block.Length})
		}
		streams[node] = append(streams[node], func(m *Map) { m.Observe(node, event.Replica{Block: block, State: state}) })
	}
	return streams, want
}

// R1, R2: a report may come before its edit, or long after later ones.
func TestEditsAndEventsGiveOneMapInAnyOrder(t *testing.T) {
	const nodes = 5
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		streams, want := history(random, nodes)
		mixed, direct := newMap(nodes, 2), newMap(nodes, 2)
		for len(streams) > 0 {
			i := random.IntN(len(streams))
			burst := min(len(streams[i]), 1+random.IntN(60))
			for _, step := range streams[i][:burst] {
				step(mixed)
			}
			if streams[i] = streams[i][burst:]; len(streams[i]) == 0 {
				streams = slices.Delete(streams, i, i+1)
			}
		}
		for _, id := range slices.Sorted(maps.Keys(want)) {
			if diff := cmp.Diff(*want[id], mixed.Get(id, nil), cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("seed %d: %s", seed, diff)
			}
			if want[id].Owned() {
				direct.Apply(want[id].BlockChange)
			}
			for _, h := range want[id].Holdings {
				direct.Observe(h.Node, h.replica(id))
			}
		}
		if mixed.Counts() != direct.Counts() || mixed.Held(1) != direct.Held(1) || len(mixed.table.loose) != len(direct.table.loose) {
			t.Fatalf("seed %d: counts %+v, but built directly %+v", seed, mixed.Counts(), direct.Counts())
		}
	}
}

// R5.
func TestAReplicaMatchesOnlyInIDStampAndLength(t *testing.T) {
	block := edit.Block{ID: first, Stamp: 5, Length: 10}
	for name, c := range map[string]struct {
		replica event.Replica
		want    Counts
	}{
		"same":        {finalized(block), Counts{Finished: 1, Safe: 1}},
		"older stamp": {finalized(edit.Block{ID: first, Stamp: 4, Length: 10}), Counts{Finished: 1, Missing: 1, MissingSingle: 1, Corrupt: 1}},
		"shorter":     {finalized(edit.Block{ID: first, Stamp: 5, Length: 9}), Counts{Finished: 1, Missing: 1, MissingSingle: 1, Corrupt: 1}},
		"longer":      {finalized(edit.Block{ID: first, Stamp: 5, Length: 11}), Counts{Finished: 1, Missing: 1, MissingSingle: 1, Corrupt: 1}},
		"still open":  {event.Replica{Block: block, State: event.Writing}, Counts{Finished: 1, Missing: 1, MissingSingle: 1}},
		"other id":    {finalized(edit.Block{ID: first + 1, Stamp: 5, Length: 10}), Counts{Finished: 1, Missing: 1, MissingSingle: 1, Deleting: 1}},
	} {
		m := newMap(1, 1)
		m.Apply(finished(block, 1))
		if m.Observe(1, c.replica); m.Counts() != c.want {
			t.Errorf("%s: %+v", name, m.Counts())
		}
	}
}

func TestCountsFollowTheNodes(t *testing.T) {
	m := newMap(3, 1)
	const count = 3 * SliceSize
	for i := range edit.BlockID(count) {
		block := edit.Block{ID: first + i, Stamp: 1, Length: 1}
		m.Apply(finished(block, 2))
		m.Observe(1, finalized(block))
		m.Observe(2, finalized(block))
	}
	for i, step := range []struct {
		node   placement.Slot
		change func(*placement.Node)
		want   Counts
	}{
		{3, func(n *placement.Node) { n.Rack = "/new" }, Counts{Safe: count, Misplaced: count}},
		{3, func(n *placement.Node) { n.Live = false }, Counts{Safe: count}},
		{1, func(n *placement.Node) { n.Retiring = true }, Counts{Safe: count, UnderReplicated: count, Endangered: count}},
		{2, func(n *placement.Node) { n.Live = false }, Counts{Safe: count, UnderReplicated: count, Endangered: count}},
		{1, func(n *placement.Node) { n.Live = false }, Counts{Missing: count}},
		{1, func(n *placement.Node) { n.Live = true }, Counts{Missing: count}}, // Until it reports again.
	} {
		step.want.Finished = count
		if m.changeNode(step.node, step.change); m.Counts() != step.want {
			t.Fatalf("step %d: %+v", i, m.Counts())
		}
	}
}

func TestAFullReportReplacesAllButNewerNews(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newMap(1, 1)
		var listed []event.Replica
		newer, want := map[edit.BlockID]struct{}{}, []edit.BlockID{}
		for i := range edit.BlockID(2000) {
			block := edit.Block{ID: first + i*101, Stamp: 1, Length: 1}
			known, reported, touched := random.IntN(2) == 0, random.IntN(2) == 0, random.IntN(5) == 0
			if known {
				m.Observe(1, finalized(block))
			}
			if reported {
				listed = append(listed, finalized(block))
			}
			if touched {
				newer[block.ID] = struct{}{}
			}
			if touched && known || !touched && reported {
				want = append(want, block.ID)
			}
		}
		half := random.IntN(len(listed))
		for _, r := range []*Report{
			{Node: 1, Through: listed[half].ID, Replicas: listed[:half+1], Newer: newer},
			{Node: 1, After: listed[half].ID, Through: math.MaxUint64, Replicas: listed[half+1:], Newer: newer},
		} {
			for m.Reconcile(r) {
			}
		}
		var got []edit.BlockID
		for scan := m.On(1); scan.Next(func(r *Record) bool { got = append(got, r.ID); return true }); {
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: the node holds %d blocks, want %d", seed, len(got), len(want))
		}
	}
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestABlockWithThreeReplicasTakesUnder32Bytes(t *testing.T) {
	const count = 100_000
	before, m := liveHeap(), newMap(3, 1)
	each := func(change edit.BlockState, replica event.ReplicaState) int64 {
		for i := range edit.BlockID(count) {
			block := edit.Block{ID: first + i, Stamp: edit.Stamp(i), Length: 1024}
			m.Apply(edit.BlockChange{Block: block, State: change, Replication: 3, File: edit.InodeID(i)})
			for node := range placement.Slot(3) {
				m.Observe(node+1, event.Replica{Block: block, State: replica})
			}
		}
		return (liveHeap() - before) / count
	}
	if bytes := each(edit.BlockFinished, event.Finalized); bytes >= 32 {
		t.Errorf("%d bytes a block", bytes)
	}
	if bytes := each(edit.BlockGone, event.Deleted); bytes > 1 {
		t.Errorf("%d bytes a block are left after their deletion", bytes)
	}
	runtime.KeepAlive(m)
}
