package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/node"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/link"
)

const (
	patience  = time.Minute
	heartbeat = 50 * time.Millisecond
)

var (
	secret   = []byte("a secret that only these tests use")
	identity = event.Identity{Cluster: "CID-test", Pool: "BP-test"}
	issued   = blocks.Issued{ID: edit.FirstBlockID + 1<<20, Stamp: 1000}
	sample   = edit.Block{ID: edit.FirstBlockID, Stamp: 5, Length: 10}
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// testbed is real bus servers and real links. Only the DataNodes' disks are maps.
type testbed struct {
	t         *testing.T
	servers   []*node.Node
	addresses []string
	hosts     sync.Map // By node id.
	ports     uint16
}

func newTestbed(t *testing.T, servers int) *testbed {
	t.Parallel()
	b := &testbed{t: t}
	for range servers {
		server, err := node.Start(node.Options{Dir: "/journal", Address: "127.0.0.1:0", Secret: secret, Disk: disk.NewMemory(1)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { server.Close() })
		b.servers, b.addresses = append(b.servers, server), append(b.addresses, server.Addr())
	}
	return b
}

// fleet starts a NameNode's end, active unless the epoch is zero. Nodes age only when a test ticks by hours.
func (b *testbed) fleet(epoch uint64, adjust ...func(*Options)) *Fleet {
	o := Options{
		Servers: b.addresses, Credentials: bus.ReadWrite(secret), Identity: identity,
		Heartbeat: heartbeat, RepairInterval: heartbeat, StaleAfter: time.Hour, DeadAfter: 10 * time.Hour,
	}
	for _, f := range adjust {
		f(&o)
	}
	f, err := Start(o)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(f.Close)
	f.Apply(nil, issued)
	if epoch > 0 {
		f.Activate(epoch)
	}
	return f
}

func (b *testbed) await(f *Fleet, what string, holds func(Totals) bool) {
	b.t.Helper()
	eventually(b.t, what, func() bool { return holds(f.Totals()) })
}

func (b *testbed) awaitReports(f *Fleet, nodes int) {
	b.t.Helper()
	b.await(f, "all reports", func(t Totals) bool { return t.Live == nodes && t.Reporting == 0 })
}

func writable(f *Fleet) int { return len(f.Choose(Placement{Count: 100})) }

func finish(f *Fleet, block edit.Block, replication uint16) {
	f.Apply([]edit.BlockChange{{Block: block, State: edit.BlockFinished, Replication: replication, File: 1}}, issued)
}

func finalized(block edit.Block) event.Replica {
	return event.Replica{Block: block, State: event.Finalized}
}

type host struct {
	verified atomic.Int32
	bed      *testbed
	address  event.Address
	rack     string
	link     *link.Link
	// beforeDelete and beforeList let a test hold the node at that point.
	beforeDelete, beforeList func()

	mu        sync.Mutex
	state     link.State
	replicas  map[edit.BlockID]event.Replica
	slowPeers []edit.NodeID
}

func (b *testbed) newHost(rack string, replicas ...event.Replica) *host {
	b.ports++
	h := &host{
		bed: b, rack: rack, replicas: map[edit.BlockID]event.Replica{}, beforeDelete: func() {}, beforeList: func() {},
		address: event.Address{ID: uuid.New(), IP: fmt.Sprint("127.0.1.", b.ports), Hostname: fmt.Sprint("dn", b.ports), TransferPort: b.ports},
	}
	for _, r := range replicas {
		h.replicas[r.ID] = r
	}
	b.hosts.Store(h.address.ID, h)
	return h
}

func (b *testbed) host(rack string, replicas ...event.Replica) *host {
	return b.newHost(rack, replicas...).start()
}

func (h *host) start() *host {
	h.mu.Lock()
	h.link = link.New(link.Options{Node: h.address.ID, State: h.state, Servers: h.bed.addresses, Credentials: bus.ReadWrite(secret), Heartbeat: heartbeat})
	h.mu.Unlock()
	if err := h.link.Start(h); err != nil {
		h.bed.t.Fatal(err)
	}
	h.bed.t.Cleanup(h.link.Close)
	return h
}

func (h *host) get(id edit.BlockID) event.Replica {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r, ok := h.replicas[id]; ok {
		return r
	}
	return event.Replica{State: event.Deleted}
}

func (h *host) has(block edit.Block) bool { return h.get(block.ID) == finalized(block) }

func (h *host) put(r event.Replica) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.replicas[r.ID] = r; r.State == event.Deleted {
		delete(h.replicas, r.ID)
	}
	h.link.Publish(r)
}

func (h *host) Save(state link.State) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state = state
	return nil
}

func (h *host) Status() event.Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	return event.Status{Address: h.address, Rack: h.rack, SlowPeers: h.slowPeers, Volumes: []event.Volume{
		{Capacity: 1000, Used: 100, Remaining: 800}, {Capacity: 1000, Failed: true},
	}}
}

func (h *host) Replicas() []event.Replica {
	h.mu.Lock()
	list := slices.Collect(maps.Values(h.replicas))
	h.mu.Unlock()
	h.beforeList()
	return list
}

func (h *host) Delete(orders []event.Replica) {
	h.beforeDelete()
	for _, order := range orders {
		if order.Covers(h.get(order.ID)) {
			h.put(event.Replica{Block: order.Block, State: event.Deleted})
		}
	}
}

func (h *host) Copy(_ context.Context, order event.Copy) error {
	if !h.has(order.Block) {
		return errors.New("no such replica")
	}
	for _, target := range order.Targets {
		other, _ := h.bed.hosts.Load(target.ID)
		other.(*host).put(finalized(order.Block))
	}
	return nil
}

func (h *host) Verify(_ context.Context, id edit.BlockID) error {
	h.verified.Add(1)
	h.put(h.get(id))
	return nil
}

func (h *host) BeginRecovery(_ context.Context, id edit.BlockID, _ edit.Stamp) (event.Replica, error) {
	return h.get(id), nil
}

func (h *host) FinishRecovery(_ context.Context, block edit.Block) error {
	h.put(finalized(block))
	return nil
}

// gate holds callers of wait until it is opened, which the test's end does too.
type gate struct {
	reached, opened chan struct{}
	open            func()
}

func (b *testbed) newGate() *gate {
	g := &gate{reached: make(chan struct{}, 1), opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	context.AfterFunc(b.t.Context(), g.open)
	return g
}

func (g *gate) wait() {
	offer(g.reached, struct{}{})
	<-g.opened
}

func (g *gate) isReached() bool { return len(g.reached) > 0 }
