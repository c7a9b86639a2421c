package event

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

func replica(stamp edit.Stamp, length int64, state ReplicaState) Replica {
	return Replica{edit.Block{ID: edit.FirstBlockID, Stamp: stamp, Length: length}, state}
}

func TestReplicasSurviveTheWire(t *testing.T) {
	anyReplica := rapid.Custom(func(t *rapid.T) Replica {
		block := edit.Block{ID: edit.BlockID(rapid.Uint64().Draw(t, "id")), Stamp: edit.Stamp(rapid.Uint64().Draw(t, "stamp")), Length: rapid.Int64().Draw(t, "length")}
		return Replica{block, ReplicaState(rapid.IntRange(int(Finalized), int(Deleted)).Draw(t, "state"))}
	})
	rapid.Check(t, func(t *rapid.T) {
		sent := Replicas(rapid.SliceOfN(anyReplica, 1, 20).Draw(t, "list"))
		packed, _ := sent.MarshalBinary()
		var got Replicas
		if err := got.UnmarshalBinary(packed); err != nil || !slices.Equal(got, sent) {
			t.Fatalf("got %v, %v", got, err)
		}
		if got.UnmarshalBinary(packed[:len(packed)-1]) == nil {
			t.Fatal("a list that was cut short was accepted")
		}
	})
}

func TestBadListsAreRefused(t *testing.T) {
	for name, list := range map[string]Replicas{
		"unknown state": {replica(1, 1, Deleted+1)},
		"too long":      slices.Repeat(Replicas{replica(1, 1, Finalized)}, MaxReplicas+1),
	} {
		packed, _ := list.MarshalBinary()
		if new(Replicas).UnmarshalBinary(packed) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestADeletionCoversOnlyTheReplicaThatItMeant(t *testing.T) {
	for _, c := range []struct {
		name        string
		order, held Replica
		want        bool
	}{
		{"the same", replica(5, 10, Finalized), replica(5, 10, Finalized), true},
		{"corrupt by a reader's word", replica(5, 10, Corrupt), replica(5, 10, Finalized), true},
		{"an abandoned write that grew", replica(5, 10, Writing), replica(5, 90, Reloaded), true},
		{"recovered since", replica(5, 10, Finalized), replica(6, 10, Finalized), false},
		{"appended to under the same stamp", replica(5, 10, Finalized), replica(5, 11, Finalized), false},
		{"reopened under the same stamp", replica(5, 10, Finalized), replica(5, 10, Writing), false},
		{"finalized since", replica(5, 10, Writing), replica(5, 10, Finalized), false},
	} {
		if got := c.order.Covers(c.held); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}
