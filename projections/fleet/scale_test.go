package fleet

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/placement"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const (
	scaleNodes  = 5000
	scaleRacks  = 100
	scaleBlocks = 10_000_002 / 3
)

// simulation is a real Fleet with no bus: its DataNodes are played by calls.
type simulation struct {
	*Fleet
	b         *testing.B
	clock     *clock.Fake
	server    *server
	sequences [scaleNodes + 1]uint64
	reports   [scaleNodes + 1][]byte
}

// BenchmarkLargeCluster takes a round of full reports from 5,000 DataNodes with 10 million replicas, then repairs
// the loss of one rack in a hundred. All the while a client locates, places and commits blocks.
func BenchmarkLargeCluster(b *testing.B) {
	for b.Loop() {
		s := newSimulation(b)
		before := liveHeap()
		s.Load(func(yield func(edit.BlockChange) bool) {
			for i := 0; i < scaleBlocks && yield(scaleBlock(i)); i++ {
			}
		}, blocks.Issued{ID: edit.FirstBlockID + scaleBlocks, Stamp: scaleBlocks})
		s.Activate(1)
		s.measure("reports", s.takeReports)
		b.ReportMetric(float64(liveHeap()-before)/1e6, "map-MB")
		s.measure("repair", s.repairRack)
	}
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func scaleBlock(i int) edit.BlockChange {
	block := edit.Block{ID: edit.FirstBlockID + edit.BlockID(i), Stamp: edit.Stamp(i), Length: 128 << 20}
	return edit.BlockChange{Block: block, State: edit.BlockFinished, Replication: 3, File: edit.InodeID(i)}
}

func newSimulation(b *testing.B) *simulation {
	s := &simulation{b: b, clock: clock.NewFake(time.Now()), server: &server{outbox: make(chan outgoing, 16*scaleNodes)}}
	var err error
	if s.Fleet, err = newFleet(Options{Identity: identity, Clock: s.clock}); err != nil {
		b.Fatal(err)
	}
	s.servers = []*server{s.server}
	s.server.up.Store(true)
	for slot := range placement.Slot(scaleNodes) {
		s.send(slot+1, 0, nil)
	}
	var held [scaleNodes + 1]event.Replicas
	for i := range scaleBlocks {
		for _, slot := range s.cluster.Choose(placement.Request{Count: 3}) {
			held[slot] = append(held[slot], finalized(scaleBlock(i).Block))
		}
	}
	for slot, replicas := range held {
		if s.reports[slot], err = bus.Encode(event.ReportChunk{Incarnation: 1, Replicas: replicas, Last: true}); err != nil {
			b.Fatal(err)
		}
	}
	return s
}

// send plays an update: changes if there are any, else a heartbeat that answers a command.
func (s *simulation) send(slot placement.Slot, command uint64, changes event.Replicas) {
	s.sequences[slot]++
	u := event.Update{Incarnation: 1, Sequence: s.sequences[slot], Replicas: changes}
	binary.BigEndian.PutUint16(u.Node[:], uint16(slot))
	if changes == nil {
		u.Heartbeat = &event.Heartbeat{Identity: identity, Epoch: 1, Command: command, Status: event.Status{
			Address: event.Address{ID: u.Node, IP: fmt.Sprintf("127.1.%d.%d", slot>>8, slot&255)},
			Rack:    fmt.Sprint("/rack", slot%scaleRacks), Volumes: []event.Volume{{Remaining: 1 << 40}},
		}}
	}
	s.receive(s.server, &u)
}

func (s *simulation) measure(phase string, run func()) {
	ctx, stop := context.WithCancel(context.Background())
	var client sync.WaitGroup
	var slowest time.Duration
	client.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			block, start := scaleBlock(rand.IntN(scaleBlocks)), time.Now()
			s.Locate(block.ID, "127.0.0.1")
			s.Choose(Placement{Count: 3, Writer: "127.1.0.1"})
			s.Apply([]edit.BlockChange{block}, blocks.Issued{ID: edit.FirstBlockID + scaleBlocks, Stamp: scaleBlocks})
			slowest = max(slowest, time.Since(start))
		}
	})
	start := time.Now()
	run()
	s.b.ReportMetric(time.Since(start).Seconds(), phase+"-s")
	stop()
	client.Wait()
	s.b.ReportMetric(float64(slowest)/float64(time.Millisecond), phase+"-worst-call-ms")
}

func (s *simulation) takeReports() {
	var workers sync.WaitGroup
	due := make(chan *member, scaleNodes)
	for len(s.reportsDue) > 0 {
		due <- <-s.reportsDue
	}
	close(due)
	for range requestWorkers {
		workers.Go(func() {
			for m := range due {
				s.pullWith(m, func(contact, int) (chunk event.ReportChunk, err error) {
					err = bus.Decode(s.reports[m.slot], &chunk)
					return chunk, err
				})
			}
		})
	}
	workers.Wait()
	if t := s.Totals(); t.Reporting != 0 || t.Counts != (blocks.Counts{Finished: scaleBlocks, Safe: scaleBlocks}) {
		s.b.Fatalf("after the reports: %+v", t)
	}
}

// repairRack lets every copy succeed at once, so the time is the NameNode's own.
func (s *simulation) repairRack() {
	s.mu.Lock()
	for slot := scaleRacks; slot <= scaleNodes; slot += scaleRacks {
		s.slots[slot].silence = s.options.DeadAfter
	}
	s.mu.Unlock()
	s.tick(time.Second)
	s.b.ReportMetric(float64(s.Totals().UnderReplicated), "blocks-to-repair")
	rounds := 0
	for ; s.Totals().Counts != (blocks.Counts{Finished: scaleBlocks, Safe: scaleBlocks}); rounds++ {
		if rounds == 100 {
			s.b.Fatalf("the repair does not end: %+v", s.Totals())
		}
		s.clock.Advance(s.options.RepairInterval)
		s.repairRound()
		for range len(s.server.outbox) {
			s.obey(<-s.server.outbox)
		}
	}
	s.b.ReportMetric(float64(rounds), "rounds")
}

func (s *simulation) obey(out outgoing) {
	if out.command == nil || len(out.command.Copy) == 0 {
		return
	}
	slotOf := func(id edit.NodeID) placement.Slot { return placement.Slot(binary.BigEndian.Uint16(id[:])) }
	for _, order := range out.command.Copy {
		for _, target := range order.Targets {
			s.send(slotOf(target.ID), 0, event.Replicas{finalized(order.Block)})
		}
	}
	s.send(slotOf(out.node), out.command.Number, nil)
}
