package datanode

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/latency"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// eachPlace runs a test on a new pipeline for each of its three nodes.
func eachPlace(t *testing.T, test func(t *testing.T, nodes []*node, place int)) {
	for place := range 3 {
		t.Run(fmt.Sprint("node", place), func(t *testing.T) {
			t.Parallel()
			test(t, startNodes(t, 3), place)
		})
	}
}

func (n *node) failOn(op disk.Op, fault func() error) {
	n.memory.SetFault(func(got disk.Op, _ string) error {
		if got == op {
			return fault()
		}
		return nil
	})
}

func TestWriteFlushAndClose(t *testing.T) {
	nodes := startNodes(t, 3)
	w := newBlock(nodes...)
	w.data(0, 1000).flush()
	wantReplica(nodes, 1, 1000, event.Writing)
	w.data(512, 1_500_001).end(1_500_001).flush()
	wantReplica(nodes, 1, 1_500_001, event.Finalized)
}

// P9: once a sync or a close is acknowledged, every node has it on disk.
func TestAcknowledgedSyncsSurvivePowerLoss(t *testing.T) {
	for state, finish := range map[event.ReplicaState]func(*writer, int64) *writer{event.Reloaded: (*writer).sync, event.Finalized: (*writer).end} {
		nodes := startNodes(t, 3)
		finish(newBlock(nodes...).data(0, 100_001), 100_001).flush()
		for _, n := range nodes {
			rebooted := n.memory.Reboot()
			wantReplica(startNodes(t, 1, func(o *Options) { o.Disk = rebooted }), 1, 100_001, state)
		}
	}
}

// The habits of colinmarc/hdfs: an empty block, an append under the same stamp, heartbeats at offset 0, and packets
// that start mid-chunk with a checksum of their own bytes.
func TestGoLibrarysHabits(t *testing.T) {
	nodes := startNodes(t, 3)
	newBlock(nodes...).end(0).flush()
	wantReplica(nodes, 1, 0, event.Finalized)
	setUp{stage: appending, stamp: 1, latest: 1}.open(nodes...).data(0, 700).end(700).flush()

	w := setUp{stage: appending, stamp: 1, latest: 1, acked: 700}.open(nodes...)
	w.data(700, 800).flush()
	w.out = packet.AppendHeader(w.out, packet.Header{Seqno: packet.HeartbeatSeqno}, 0, 0)
	if w.send(); !w.nextAck() || w.ack.Seqno != packet.HeartbeatSeqno {
		t.Fatalf("got %+v for a heartbeat", w.ack)
	}
	w.data(800, 1024).data(1024, 3000).data(3000, 9000).end(9000).flush()
	wantReplica(nodes, 1, 9000, event.Finalized)

	if _, err := nodes[0].ask(packet.OpWriteBlock, setUp{stage: appending, stamp: 0, latest: 0, acked: 9000}.request(nodes)); err == nil {
		t.Fatal("an append lowered the stamp")
	}

	// The chunk's checksum is computed anew, which must not bless bytes that came damaged.
	w = setUp{stage: appending, stamp: 1, latest: 1, acked: 9000}.open(nodes...).data(9000, 9100)
	w.out[len(w.out)-1] ^= 1
	w.wantFailure(wire.Status_ERROR_CHECKSUM)
	wantReplica(nodes, 1, 9000, event.Writing)
}

// P1: the failed node is named, and the survivors, with a replacement, take packets that they partly hold.
func TestRecoveryWithAReplacement(t *testing.T) {
	eachPlace(t, func(t *testing.T, nodes []*node, place int) {
		w := newBlock(nodes...)
		w.data(0, 700).flush()
		nodes[place].failOn(disk.OpWrite, func() error { return syscall.EIO })
		w.data(512, 70_001).wantFailure(blaming(place, failed)...)

		survivors, newcomer := slices.Delete(slices.Clone(nodes), place, place+1), startNodes(t, 1)
		_, err := survivors[0].ask(packet.OpTransferBlock, wire.OpTransferBlock_builder{
			Header: headerFor(edit.Block{ID: id, Stamp: 1}), Targets: infos(newcomer),
		}.Build())
		must(t, err)
		nodes = slices.Concat(survivors, newcomer)
		setUp{stage: streaming, stamp: 1, latest: 2, acked: 700, sent: 70_001}.open(nodes...).data(512, 70_001).data(69_632, 90_000).end(90_000).flush()
		wantReplica(nodes, 2, 90_000, event.Finalized)
		if got := nodes[0].transfers.service.Recoveries(); got != 1 {
			t.Errorf("%d recoveries were counted", got)
		}
	})
}

// P1, P2: a replacement is seeded with nothing, while the old pipeline is still open; an older attempt comes late.
func TestRecoveryOfAnEmptyReplica(t *testing.T) {
	nodes := startNodes(t, 2)
	old := newBlock(nodes[0])
	_, err := nodes[0].ask(packet.OpTransferBlock, wire.OpTransferBlock_builder{Header: headerFor(edit.Block{ID: id, Stamp: 1}), Targets: infos(nodes[1:])}.Build())
	must(t, err)
	w := setUp{stage: streaming, stamp: 1, latest: 3}.open(nodes...)
	if err := old.In.ReadAck(&old.ack); err == nil && old.ack.FirstFailure() < 0 {
		t.Fatal("the old pipeline goes on")
	}
	if _, err := nodes[0].ask(packet.OpWriteBlock, setUp{stage: streaming, stamp: 1, latest: 2}.request(nodes)); err == nil {
		t.Fatal("a superseded recovery succeeded")
	}
	w.data(0, 100).end(100).flush()
	wantReplica(nodes, 3, 100, event.Finalized)
}

func TestRecoveryAtClose(t *testing.T) {
	eachPlace(t, func(t *testing.T, nodes []*node, place int) {
		w := newBlock(nodes...)
		w.data(0, 700).flush()
		nodes[place].failOn(disk.OpSync, func() error { return syscall.EIO })
		w.end(700).wantFailure(blaming(place, failed)...)
		nodes = slices.Delete(nodes, place, place+1)
		setUp{stage: closing, stamp: 1, latest: 2, acked: 700}.open(nodes...)
		wantReplica(nodes, 2, 700, event.Finalized)
	})
}

func TestSetUpNamesTheBadNode(t *testing.T) {
	eachPlace(t, func(t *testing.T, nodes []*node, place int) {
		nodes[place].memory.SetCapacity(1 << 20)
		_, err := nodes[0].ask(packet.OpWriteBlock, setUp{stage: create, stamp: 1}.request(nodes))
		want := nodes[place].dial.String()
		if place == 0 {
			want = ""
		}
		if refused, ok := errors.AsType[*packet.RefusedError](err); !ok || refused.FirstBadLink != want || !strings.Contains(refused.Message, "out of space") {
			t.Fatalf("got %v, want %q to be out of space", err, want)
		}
		// The Java client tries the same block again, with a new stamp.
		nodes = slices.Delete(nodes, place, place+1)
		setUp{stage: create, stamp: 1, latest: 2}.open(nodes...).data(0, 10).end(10).flush()
		wantReplica(nodes, 2, 10, event.Finalized)
	})
}

// interpose puts a relay before a node, which passes what goes to the node through tamper.
func (n *node) interpose(tamper func([]byte) error) {
	n.dial = listenAndServe(n.t, func(from net.Conn) {
		to, err := net.Dial("tcp", n.Addr().String())
		if err != nil {
			return
		}
		defer to.Close()
		go func() { _, _ = io.Copy(from, to); from.Close() }()
		for buffer := make([]byte, 4096); err == nil; {
			var got int
			if got, err = from.Read(buffer); err == nil {
				if err = tamper(buffer[:got]); err == nil {
					_, err = to.Write(buffer[:got])
				}
			}
		}
	})
}

// P3: whoever sends a damaged packet is dropped, not the node that notices, and nobody stores it.
func TestDamageInTransitNamesItsSender(t *testing.T) {
	eachPlace(t, func(_ *testing.T, nodes []*node, place int) {
		var damaging atomic.Bool
		nodes[place].interpose(func(b []byte) error {
			if damaging.Load() && len(b) > 100 {
				b[len(b)-1] ^= 1
			}
			return nil
		})
		w := newBlock(nodes...)
		w.data(0, 512).flush()
		damaging.Store(true)
		if w.data(512, 1024); place == 0 {
			w.wantFailure(wire.Status_ERROR_CHECKSUM)
		} else {
			w.wantFailure(blaming(place-1, failed)...)
		}
		wantReplica(nodes[place:], 1, 512, event.Writing)
	})
}

func TestBrokenConnectionNamesTheNodeBehindIt(t *testing.T) {
	nodes := startNodes(t, 3)
	var broken atomic.Bool
	nodes[2].interpose(func([]byte) error {
		if broken.Load() {
			return io.EOF
		}
		return nil
	})
	w := newBlock(nodes...)
	broken.Store(true)
	w.data(0, 2<<20).wantFailure(ok, ok, failed)
}

// P10: a node whose sync outlasts the time-out is named, and not the one behind it, which gives up first.
func TestHungSyncNamesTheSlowNode(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	nodes := slices.Concat(
		startNodes(t, 1, func(o *Options) { o.Timeout, o.TimeoutStep = timeout, timeout/4 }),
		startNodes(t, 2, func(o *Options) { o.Timeout = timeout }))
	w := newBlock(nodes...)
	release := make(chan struct{})
	defer close(release)
	nodes[1].failOn(disk.OpSync, func() error { <-release; return nil })
	w.data(0, 100).sync(100).send()
	var heartbeats sync.WaitGroup
	defer heartbeats.Wait()
	defer w.Close()
	heartbeats.Go(func() {
		for range time.Tick(timeout / 20) {
			if _, err := w.Write(packet.AppendHeader(nil, packet.Header{Seqno: packet.HeartbeatSeqno}, 0, 0)); err != nil {
				return
			}
		}
	})
	w.wantFailure(ok, failed)
}

func TestShutdownTellsWriters(t *testing.T) {
	eachPlace(t, func(t *testing.T, nodes []*node, place int) {
		w := newBlock(nodes...)
		w.data(0, 700).flush()
		closed := make(chan error)
		go func() { closed <- nodes[place].Close() }()
		w.wantFailure(blaming(place, wire.Status_OOB_RESTART)...)
		must(t, errors.Join(w.Close(), <-closed))

		// A client that waits for the restart goes on with the same node.
		memory := nodes[place].memory
		nodes[place] = startNodes(t, 1, func(o *Options) { o.Disk = memory })[0]
		setUp{stage: streaming, stamp: 1, latest: 2, acked: 700, sent: 700}.open(nodes...).data(512, 900).end(900).flush()
		wantReplica(nodes, 2, 900, event.Finalized)
	})
}

// P13: one-node pipelines of different lengths are stopped, and cut to the agreed length.
func TestBlockRecoveryOfSeparatePipelines(t *testing.T) {
	nodes := startNodes(t, 3)
	for i, n := range nodes {
		w := newBlock(n)
		w.data(0, int64(700+300*i)).flush()
		replica, err := n.store.BeginRecovery(t.Context(), id, 2)
		if err != nil || replica.Length != int64(700+300*i) {
			t.Fatalf("got %+v, %v", replica, err)
		}
		must(t, n.store.FinishRecovery(t.Context(), edit.Block{ID: id, Stamp: 2, Length: 700}))
	}
	wantReplica(nodes, 2, 700, event.Finalized)
}

func TestSlowPeerAndDiskAreReported(t *testing.T) {
	t.Parallel()
	const limit = 20 * time.Millisecond
	nodes := startNodes(t, 2, func(o *Options) { o.SlowIO = limit })
	nodes[1].failOn(disk.OpWrite, func() error { time.Sleep(limit); return nil })
	w := newBlock(nodes...)
	for i := range int64(latency.MinSamples) {
		w.data(i*512, i*512+512).flush()
	}
	if peers := nodes[0].transfers.service.SlowPeers(); !slices.Equal(peers, []edit.NodeID{nodes[1].Address().ID}) || !nodes[1].store.Volumes()[0].Slow {
		t.Fatalf("slow peers: %v, volumes: %+v", peers, nodes[1].store.Volumes())
	}
}

func TestBadPacketsHarmNothing(t *testing.T) {
	for name, bad := range map[string]func(*writer){
		"gap":       func(w *writer) { w.data(1024, 2048) },
		"wrong end": func(w *writer) { w.end(600) },
		"oversized": func(w *writer) { w.out = packet.AppendHeader(nil, packet.Header{}, 1, packet.MaxSize) },
	} {
		t.Run(name, func(t *testing.T) {
			nodes := startNodes(t, 1)
			w := newBlock(nodes...)
			w.data(0, 700).flush()
			bad(w)
			w.wantFailure(failed)
			wantReplica(nodes, 1, 700, event.Writing)
		})
	}
}
