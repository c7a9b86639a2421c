package link

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// These tests cover what a link decides alone. Those of projections/fleet run it over a real bus.

var ours = event.Identity{Cluster: "ours", Pool: "pool"}

type recorder struct {
	Host
	saveErr  error
	saved    State
	deleted  int
	replicas []event.Replica
}

func (r *recorder) Save(s State) error {
	if r.saveErr == nil {
		r.saved = s
	}
	return r.saveErr
}
func (r *recorder) Delete(orders []event.Replica) { r.deleted += len(orders) }
func (r *recorder) Replicas() []event.Replica     { return slices.Clone(r.replicas) }

func newTestOrders(host Host) *orders {
	o := newOrders(Options{State: State{Identity: ours, Incarnation: 7, Epoch: 3}, Logger: slog.New(slog.DiscardHandler)}, newOutbox())
	o.host = host
	return o
}

func authority(epoch, incarnation uint64) event.Authority {
	return event.Authority{Identity: ours, Epoch: epoch, Incarnation: incarnation}
}

func deletion(a event.Authority, number uint64) event.Command {
	return event.Command{Authority: a, Number: number, Delete: event.Replicas{{}}}
}

func TestStaleCommandsAreRefused(t *testing.T) {
	host := &recorder{}
	o := newTestOrders(host)
	for _, step := range []struct {
		name    string
		command event.Command
		obeyed  bool
	}{
		{"the first", deletion(authority(3, 7), 5), true},
		{"a repeat", deletion(authority(3, 7), 5), false},
		{"one that was overtaken", deletion(authority(3, 7), 4), false},
		{"for an earlier incarnation", deletion(authority(3, 6), 6), false},
		{"of an earlier epoch", deletion(authority(2, 7), 9), false},
		{"of another cluster", deletion(event.Authority{Identity: event.Identity{Cluster: "theirs"}, Epoch: 9, Incarnation: 7}, 9), false},
		{"of a later epoch", deletion(authority(4, 7), 1), true},
		{"of the deposed epoch", deletion(authority(3, 7), 6), false},
	} {
		before := host.deleted
		if o.obey(step.command); (host.deleted > before) != step.obeyed {
			t.Errorf("%s: obeyed is %v", step.name, !step.obeyed)
		}
	}
	if beat := o.progress(); host.saved.Epoch != 4 || beat.Epoch != 4 || beat.Command != 1 {
		t.Errorf("saved %+v, heartbeat %+v", host.saved, beat)
	}
	if reply := o.recover(t.Context(), event.RecoveryRequest{Authority: authority(3, 7)}); !strings.Contains(reply.Error, "epoch 3") {
		t.Errorf("a deposed NameNode's recovery: %+v", reply)
	}
}

func TestAnEpochThatCannotBeSavedIsNotConfirmed(t *testing.T) {
	host := &recorder{saveErr: errors.New("disk full")}
	o := newTestOrders(host)
	if o.obey(deletion(authority(4, 7), 1)); host.deleted != 0 || o.progress().Epoch != 3 {
		t.Error("the command was taken")
	}
}

func TestAnOverflowLeavesAGap(t *testing.T) {
	box := newOutbox()
	for range maxQueuedChanges + event.MaxReplicas + 1 {
		box.add(event.Replica{})
	}
	got := box.take(&event.Heartbeat{})
	if len(got) != 2 || got[0].Sequence != 2 || got[1].Sequence != 3 || len(got[1].Replicas) != 1 || got[0].Heartbeat != nil || got[1].Heartbeat == nil {
		t.Errorf("%d updates, the first numbered %d", len(got), got[0].Sequence)
	}
}

func TestAReportsChunksComeFromOneSortedListing(t *testing.T) {
	host := &recorder{}
	for id := edit.BlockID(event.MaxReplicas + 1); id > 0; id-- {
		host.replicas = append(host.replicas, event.Replica{Block: edit.Block{ID: id}})
	}
	now := clock.NewFake(clock.Real{}.Now())
	r := &reports{host: host, clock: now}
	first := r.chunk(event.ReportRequest{Report: 1})
	r.chunk(event.ReportRequest{Report: 2})
	host.replicas = nil
	for _, bad := range []event.ReportRequest{{Report: 1, Chunk: -1}, {Report: 1, Chunk: 2}, {Report: 3, Chunk: 1}} {
		if r.chunk(bad).Error == "" {
			t.Errorf("%+v was served", bad)
		}
	}
	second := r.chunk(event.ReportRequest{Report: 1, Chunk: 1})
	if first.Last || first.Replicas[0].ID != 1 || !second.Last || len(second.Replicas) != 1 || second.Replicas[0].ID != event.MaxReplicas+1 {
		t.Errorf("the second chunk is %+v", second)
	}
	if now.Advance(listingLife); len(r.listings) != 0 {
		t.Error("an abandoned listing is still held")
	}
}
