package fleet

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

func located(f *Fleet, id edit.BlockID, reader string) (ids []edit.NodeID) {
	nodes, _ := f.Locate(id, reader)
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	return ids
}

func ids(hosts ...*host) (list []edit.NodeID) {
	for _, h := range hosts {
		list = append(list, h.address.ID)
	}
	return list
}

func many(count int) (replicas []event.Replica) {
	for i := range edit.BlockID(count) {
		replicas = append(replicas, finalized(edit.Block{ID: edit.FirstBlockID + i, Stamp: 5, Length: 10}))
	}
	return replicas
}

// C1 and R1: the wait for a replica ends with its event, and the standby keeps the event until its edit comes.
func TestABlocksLifeOnActiveAndStandby(t *testing.T) {
	b := newTestbed(t, 3)
	active, standby := b.fleet(1), b.fleet(0)
	standby.Apply(nil, blocks.Issued{})
	near, far := b.host("/a"), b.host("/b")
	b.awaitReports(active, 2)
	if got := active.Totals(); got.Capacity != 2000 || got.Used != 200 || got.Remaining != 1600 || got.Racks != 2 {
		t.Errorf("totals %+v", got)
	}
	if pipeline := active.Choose(Placement{Count: 3, Size: 800, Writer: far.address.IP}); len(pipeline) != 2 || pipeline[0].Address != far.address {
		t.Fatalf("chose %v", pipeline)
	}
	if pipeline := active.Choose(Placement{Count: 1, Favoured: []string{"dn1:1"}, Writer: far.address.IP}); pipeline[0].Address != near.address {
		t.Fatalf("favouring dn1, chose %v", pipeline[0].Address)
	}
	active.Apply([]edit.BlockChange{{Block: edit.Block{ID: sample.ID, Stamp: 5}, State: edit.BlockWriting, Replication: 2, Pipeline: ids(far, near)}}, issued)
	if got := located(active, sample.ID, near.address.IP); !slices.Equal(got, ids(near, far)) {
		t.Errorf("an open block is at %v", got)
	}
	go near.put(finalized(sample))
	go far.put(finalized(sample))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if !active.AwaitReplicas(ctx, sample, 2) || !standby.AwaitReplicas(ctx, sample, 2) {
		t.Fatal("the replicas were never heard of")
	}
	finish(active, sample, 2)
	if finish(standby, sample, 2); standby.Totals().Future != 0 {
		t.Error("the replicas are still counted as from the future")
	}
	if got := located(standby, sample.ID, far.address.IP); !slices.Equal(got, ids(far, near)) {
		t.Errorf("the standby has the block at %v", got)
	}
	active.Apply([]edit.BlockChange{{Block: sample, State: edit.BlockGone}}, issued)
	eventually(t, "the deletion", func() bool { return !near.has(sample) && !far.has(sample) && !standby.HasReplicas(sample, 1) })
}

func TestADataNodeOfAnotherClusterIsRefusedAndUntouched(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	h := b.newHost("", finalized(sample))
	h.state.Identity = event.Identity{Cluster: "CID-other", Pool: "BP-other"}
	_, err := h.start().link.Admitted(t.Context())
	if err == nil || !strings.Contains(err.Error(), "CID-other") || !strings.Contains(err.Error(), identity.Cluster) {
		t.Errorf("admission: %v", err)
	}
	if !h.has(sample) || len(f.Nodes()) != 0 {
		t.Error("it was taken for one of ours")
	}
}

// P8: a reader must not learn an open block's length from a near node that has lost flushed bytes.
func TestAnOpenBlockIsLocatedFirstWhereItIsWhole(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	f.PauseRepair(true)
	reloaded := func(length int64) event.Replica {
		return event.Replica{Block: edit.Block{ID: sample.ID, Stamp: sample.Stamp, Length: length}, State: event.Reloaded}
	}
	short, long, running := b.host("/a", reloaded(10)), b.host("/a", reloaded(20)), b.host("/b")
	b.awaitReports(f, 3)
	f.Apply([]edit.BlockChange{{Block: reloaded(0).Block, State: edit.BlockWriting, Replication: 3, Pipeline: ids(short, long, running)}}, issued)
	if got, want := located(f, sample.ID, short.address.IP), ids(running, long, short); !slices.Equal(got, want) {
		t.Errorf("the block is at %v, want %v", got, want)
	}
}

func TestARestartedDataNodeReportsWhatItHasNow(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	f.PauseRepair(true)
	h := b.host("", many(2*event.MaxReplicas+5)...)
	b.await(f, "a report in three chunks", func(t Totals) bool { return t.Deleting == 2*event.MaxReplicas+5 && t.Reporting == 0 })
	h.link.Close()
	b.await(f, "news that it left", func(t Totals) bool { return writable(f) == 0 && t.Live == 1 })
	h.replicas = map[edit.BlockID]event.Replica{sample.ID: finalized(sample)}
	h.start()
	b.await(f, "the second report", func(t Totals) bool { return t.Deleting == 1 && writable(f) == 1 })
}

func TestEventsDuringAReportWinOverIt(t *testing.T) {
	b := newTestbed(t, 1)
	f, listed := b.fleet(1), b.newGate()
	f.PauseRepair(true)
	h := b.newHost("", finalized(sample))
	h.beforeList = listed.wait
	h.start()
	eventually(t, "the listing", listed.isReached)
	added := edit.Block{ID: sample.ID + 1, Stamp: 5, Length: 1}
	h.put(event.Replica{Block: sample, State: event.Deleted})
	h.put(finalized(added))
	eventually(t, "the events", func() bool { return f.HasReplicas(added, 1) })
	listed.open()
	if b.awaitReports(f, 1); f.HasReplicas(sample, 1) || !f.HasReplicas(added, 1) {
		t.Error("the older listing won")
	}
}

// R4.
func TestAReportIsAskedForUntilOneIsWhole(t *testing.T) {
	f, err := newFleet(Options{Identity: identity})
	if err != nil {
		t.Fatal(err)
	}
	send := func(sequence uint64) {
		f.receive(&server{}, &event.Update{Incarnation: 1, Sequence: sequence, Heartbeat: &event.Heartbeat{Identity: identity}})
	}
	answer := func(why string, fetch func(index int) (event.ReportChunk, error)) {
		t.Helper()
		if len(f.reportsDue) != 1 || f.Totals().Reporting != 1 {
			t.Fatalf("no report is wanted %s", why)
		}
		f.pullWith(<-f.reportsDue, func(_ contact, index int) (event.ReportChunk, error) { return fetch(index) })
	}
	whole := event.ReportChunk{Incarnation: 1, Replicas: many(3), Last: true}
	send(1)
	answer("of a new node", func(int) (event.ReportChunk, error) { return event.ReportChunk{}, context.DeadlineExceeded })
	send(2)
	answer("after one was lost", func(index int) (event.ReportChunk, error) {
		return event.ReportChunk{Incarnation: 1, Replicas: many(2)}, []error{nil, errors.New("cut off")}[index]
	})
	send(3)
	answer("after one was cut off", func(int) (event.ReportChunk, error) { send(5); return whole, nil })
	answer("after an update was lost during one", func(int) (event.ReportChunk, error) { return whole, nil })
	send(6)
	send(4) // Repeated on a new connection.
	if got := f.Totals(); got.Reporting != 0 || got.Future != 3 {
		t.Fatalf("after a whole report: %+v", got)
	}
	send(8)
	answer("after an update was lost", func(int) (event.ReportChunk, error) { return event.ReportChunk{Incarnation: 1, Last: true}, nil })
	if got := f.Totals(); got.Reporting != 0 || got.Future != 0 {
		t.Fatalf("after an empty report: %+v", got)
	}
}

func TestDataNodesMoveWhenTheirServerDies(t *testing.T) {
	b := newTestbed(t, 2)
	f := b.fleet(1)
	h := b.host("")
	b.awaitReports(f, 1)
	finish(f, sample, 1)
	f.mu.RLock()
	used := slices.Index(f.servers, f.slots[1].server)
	f.mu.RUnlock()
	b.servers[used].Close()
	h.put(finalized(sample))
	eventually(t, "the event, through the other server", func() bool { return f.HasReplicas(sample, 1) })
}

func TestDataNodesMoveToWhereTheActiveAnswers(t *testing.T) {
	b := newTestbed(t, 2)
	b.fleet(1, func(o *Options) { o.Servers = b.addresses[1:] })
	h := b.newHost("")
	h.address.ID[1] = 0 // It starts on the first server.
	if got, err := h.start().link.Admitted(t.Context()); got != identity || err != nil {
		t.Fatal(got, err)
	}
}

func TestADeadNodesBlocksAreCopiedAndTrimmedOnItsReturn(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	finish(f, sample, 2)
	lost, kept := b.host("", finalized(sample)), b.host("", finalized(sample))
	b.awaitReports(f, 2)
	spare := b.host("")
	lost.link.Close()
	f.mu.Lock()
	f.members[lost.address.ID].silence = f.options.StaleAfter
	f.mu.Unlock()
	eventually(t, "staleness", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		m := f.members[lost.address.ID]
		m.silence = max(m.silence, f.options.StaleAfter) // Its last heartbeat may have come late.
		return m.stale && m.away
	})
	if got := located(f, sample.ID, lost.address.IP); !slices.Equal(got, ids(kept, lost)) || !slices.Equal(f.Holders(sample), ids(kept)) {
		t.Errorf("a stale node is not last: %v", got)
	}
	f.mu.Lock()
	f.members[lost.address.ID].silence = f.options.DeadAfter
	f.mu.Unlock()
	eventually(t, "the copy", func() bool { return spare.has(sample) })
	if !f.Node(lost.address.ID).Dead {
		t.Error("the node is not listed as dead")
	}
	lost.start()
	b.awaitReports(f, 3)
	eventually(t, "the trim", func() bool { return count(lost.has(sample))+count(kept.has(sample))+count(spare.has(sample)) == 2 })
}

func TestTimeOffTheBusAgesNobody(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	b.host("")
	b.awaitReports(f, 1)
	b.servers[0].Close()
	eventually(t, "the disconnection", func() bool { return !f.onBus() })
	if f.tick(2 * f.options.DeadAfter); f.Totals().Live != 1 {
		t.Error("the node was taken for dead")
	}
}

func TestANodeThatLeftNoWordIsFoundByAProbe(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	eventually(t, "the connection", f.onBus)
	status := b.newHost("").Status()
	f.receive(f.servers[0], &event.Update{Node: status.Address.ID, Incarnation: 1, Sequence: 1, Heartbeat: &event.Heartbeat{Identity: identity, Status: status}})
	eventually(t, "its exclusion from pipelines", func() bool { return len(f.Choose(Placement{Count: 1})) == 0 })
	if f.Totals().Live != 1 {
		t.Error("a probe may not declare a node dead")
	}
}

// R3.
func TestAFailoverDuringADeletionKeepsTheOtherCopy(t *testing.T) {
	b := newTestbed(t, 1)
	old, next, deleting := b.fleet(1), b.fleet(0), b.newGate()
	finish(old, sample, 2)
	finish(next, sample, 2)
	hosts := []*host{b.newHost("", finalized(sample)), b.newHost("", finalized(sample))}
	for i, h := range hosts {
		h.beforeDelete = deleting.wait
		h.start()
		b.awaitReports(old, i+1)
	}
	b.awaitReports(next, 2)
	finish(old, sample, 1)
	finish(next, sample, 1)
	eventually(t, "the old active's deletion", deleting.isReached)
	next.Activate(2) // The old one has not noticed.
	eventually(t, "the other node's confirmation", func() bool {
		next.mu.RLock()
		defer next.mu.RUnlock()
		return max(next.slots[1].epoch, next.slots[2].epoch) == 2
	})
	next.repairRound()
	if got := next.Holders(sample); len(got) != 2 {
		t.Fatalf("the new active has ordered a deletion too: %v are left", got)
	}
	deleting.open()
	eventually(t, "the deletion's news", func() bool { return !next.HasReplicas(sample, 2) })
	if next.repairRound(); !next.HasReplicas(sample, 1) || count(hosts[0].has(sample))+count(hosts[1].has(sample)) != 1 {
		t.Error("both copies went")
	}
}

func TestAReadersFalseAlarmIsCleared(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	finish(f, sample, 1)
	h := b.host("", finalized(sample))
	b.awaitReports(f, 1)
	h.mu.Lock() // The check waits for this.
	f.ReportBad(sample, h.address.ID)
	nodes, corrupt := f.Locate(sample.ID, "")
	missing := slices.Collect(f.Needing(blocks.Lost, 0))
	h.mu.Unlock()
	if len(nodes) != 1 || !corrupt || len(missing) != 1 {
		t.Errorf("located %v, corrupt %v, missing %v", nodes, corrupt, missing)
	}
	eventually(t, "the DataNode's verdict", func() bool { return f.HasReplicas(sample, 1) })
}

func TestAReportWithASnapshotsOldStampHasTheReplicaChecked(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	finish(f, sample, 1)
	h := b.host("", finalized(sample))
	b.awaitReports(f, 1)
	f.ReportBad(edit.Block{ID: sample.ID, Stamp: sample.Stamp - 1}, h.address.ID)
	if !f.HasReplicas(sample, 1) {
		t.Error("the replica stopped counting before it was checked")
	}
	eventually(t, "the DataNode's check", func() bool { return h.verified.Load() == 1 })
}

func TestRecoverBlock(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	open := func(length int64) event.Replica {
		return event.Replica{Block: edit.Block{ID: sample.ID, Stamp: 5, Length: length}, State: event.Writing}
	}
	recovery := Recovery{Block: open(0).Block, Stamp: 9}
	f.Apply([]edit.BlockChange{{Block: recovery.Block, State: edit.BlockRecovering, Replication: 3}}, issued)
	long, short, empty, gone := b.host("", open(300)), b.host("", open(200)), b.host(""), b.host("")
	b.awaitReports(f, 4)
	gone.link.Close()

	recovery.Pipeline = ids(long, short, gone)
	want := edit.Block{ID: sample.ID, Stamp: 9, Length: 200}
	if got, err := f.RecoverBlock(t.Context(), recovery); got != want || err != nil || !long.has(want) || !short.has(want) {
		t.Errorf("recovered %v, %v", got, err)
	}
	recovery.Block.ID, recovery.Pipeline = sample.ID+1, ids(empty, gone)
	if got, err := f.RecoverBlock(t.Context(), recovery); err == nil {
		t.Errorf("with a node away, recovered %v", got)
	}
	recovery.Pipeline = ids(empty, long)
	if got, err := f.RecoverBlock(t.Context(), recovery); got.Length != 0 || err != nil {
		t.Errorf("an empty block: %v, %v", got, err)
	}
	recovery.Pipeline = append(ids(empty, long), edit.NodeID{1})
	if got, err := f.RecoverBlock(t.Context(), recovery); err == nil {
		t.Errorf("with a node that has not been met yet, recovered %v", got)
	}
	f.mu.Lock()
	f.watched += f.options.DeadAfter + 1
	f.mu.Unlock()
	if got, err := f.RecoverBlock(t.Context(), recovery); got.Length != 0 || err != nil {
		t.Errorf("with a node that is gone for good: %v, %v", got, err)
	}
	f.Deactivate()
	if _, err := f.RecoverBlock(t.Context(), recovery); err == nil {
		t.Error("a standby recovered a block")
	}
}

func TestLoadingAnImageKeepsNothingOfTheOldMap(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1)
	finish(f, sample, 1)
	finish(f, edit.Block{ID: sample.ID + 1, Stamp: 5, Length: 1}, 1)
	b.host("", finalized(sample))
	b.awaitReports(f, 1)
	f.Load(slices.Values([]edit.BlockChange{{Block: sample, State: edit.BlockFinished, Replication: 1}}), issued)
	if b.awaitReports(f, 1); f.Totals().Counts != (blocks.Counts{Finished: 1, Safe: 1}) {
		t.Errorf("%+v", f.Totals())
	}
}

func TestANodeThatPeersCallSlowIsAvoided(t *testing.T) {
	b := newTestbed(t, 1)
	f := b.fleet(1, func(o *Options) { o.AvoidSlow = true })
	slow, witness := b.host(""), b.newHost("")
	witness.slowPeers = ids(slow)
	witness.start()
	b.awaitReports(f, 2)
	if f.tick(time.Millisecond); !f.Node(slow.address.ID).Slow || f.Choose(Placement{Count: 1, Writer: slow.address.IP})[0].Address != witness.address {
		t.Error("the slow node was chosen")
	}
}
