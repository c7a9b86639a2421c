package datanode

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/share"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/pipeline"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

var loopback = netip.MustParseAddr("127.0.0.1")

// distantConn seems to come from another host.
type distantConn struct {
	net.Conn
	host netip.Addr
}

func (c distantConn) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(c.host, 1))
}

// wantOthersServed reads the test block as a host whose share of pool is not loopback's.
func (n *node) wantOthersServed(pool *share.Pool) {
	n.t.Helper()
	host := loopback
	for pool.Of(host) == pool.Of(loopback) {
		host = host.Next()
	}
	ours, theirs := net.Pipe()
	defer ours.Close()
	go n.transfers.converse(n.t.Context(), distantConn{theirs, host})
	_, err := read(pipeline.NewConn(ours), readRequest(id, 0, 700), io.Discard)
	must(n.t, err)
}

func startWithBlock(t testing.TB, changes ...func(*Options)) *node {
	n := startNodes(t, 1, changes...)[0]
	w := newBlock(n)
	w.data(0, 700).end(700).flush()
	must(t, w.Close())
	n.awaitIdle()
	return n
}

// awaitIdle also shows that all was given back.
func (n *node) awaitIdle() {
	l := n.transfers.limits
	eventually(n.t, "nothing is held", func() bool { return l.connections.Used() == 0 && l.transfers.Used() == 0 && l.buffers.Used() == 0 })
}

func TestOneHostCannotTakeEveryTransfer(t *testing.T) {
	n := startWithBlock(t, func(o *Options) { o.MaxTransfers = 8 })
	for i := range edit.BlockID(7) {
		setUp{stage: create, block: id + 1 + i, stamp: 1}.open(n)
	}
	_, err := n.ask(packet.OpReadBlock, readRequest(id, 0, 1))
	wantText(t, err, "one host may hold only 7 of the 8 transfers")
	n.wantOthersServed(n.transfers.limits.transfers)
}

func TestOneHostCannotTakeEveryConnection(t *testing.T) {
	n := startWithBlock(t)
	pool := n.transfers.limits.connections
	must(t, pool.Of(loopback).Take((DefaultMaxTransfers+maxIdleConnections)/8*7))
	conn := n.connect()
	defer conn.Close()
	_, err := conn.In.ReadResponse()
	wantText(t, err, "17920 of the 20480 connections")
	n.wantOthersServed(pool)
}

func TestOneHostCannotTakeAllMemory(t *testing.T) {
	n := startWithBlock(t)
	pool := n.transfers.limits.buffers
	const allButOneMiB = DefaultMaxTransfers*bufferPerTransfer/8*7 - 1<<20
	must(t, pool.Of(loopback).Take(allButOneMiB))

	usual := setUp{stage: create, block: id + 1, stamp: 1}.open(n)
	usual.data(0, 2<<20).flush()
	if held := pool.Used() - allButOneMiB; held > 128<<10 {
		t.Errorf("a writer holds %d bytes, although memory is scarce", held)
	}
	huge := setUp{stage: create, block: id + 2, stamp: 1}.open(n)
	huge.queue(packet.Header{}, content).wantFailure(failed)
	n.wantOthersServed(pool)
	usual.end(2 << 20).flush()

	must(t, usual.Close())
	must(t, huge.Close())
	pool.Of(loopback).Give(allButOneMiB)
	n.awaitIdle()
	setUp{stage: create, block: id + 3, stamp: 1}.open(n).queue(packet.Header{}, content).flush()
}

func TestPacketsWaitInTheSocketWhileAcksAreMissing(t *testing.T) {
	const packets, most = 3000, 1024 + 32
	nodes := startNodes(t, 2)
	release := make(chan struct{})
	w := newBlock(nodes...)
	nodes[1].failOn(disk.OpWrite, func() error { <-release; return nil })
	for at := range int64(packets) {
		w.data(at, at+1)
	}
	go func(out []byte) { _, _ = w.Write(out) }(slices.Clone(w.out))
	w.out = nil
	length := func() int64 { return nodes[0].store.Replicas()[0].Length }
	eventually(t, "the first node is far ahead", func() bool { return length() >= 1024 })
	other := setUp{stage: create, block: id + 1, stamp: 1}.open(nodes[0]) // It gives the first write time to go on.
	other.data(0, 1<<20).end(1 << 20).flush()
	for _, replica := range nodes[0].store.Replicas() {
		if replica.ID == id && replica.Length > most {
			t.Errorf("it took %d packets without an ack", replica.Length)
		}
	}
	close(release)
	w.end(packets).flush()
	wantReplica(nodes, 1, packets, event.Finalized)
}

func TestStalledCallersAreDropped(t *testing.T) {
	const brief = 50 * time.Millisecond
	n := startNodes(t, 1, func(o *Options) { o.Timeout, o.WriteTimeout, o.KeepAlive = brief, brief, brief })[0]
	var request bytes.Buffer
	must(t, packet.WriteOp(&request, packet.OpWriteBlock, permit(setUp{stage: create, stamp: 1}.request([]*node{n}))))
	for _, sent := range [][]byte{nil, request.Bytes()[:20], packet.AppendHeader(request.Bytes(), packet.Header{}, 4, 512)} {
		conn := n.connect()
		defer conn.Close()
		_, err := conn.Write(sent)
		must(t, err)
		_, err = io.Copy(io.Discard, conn)
		must(t, err)
	}
	// This reader takes no byte of its answer.
	ours, theirs := net.Pipe()
	defer ours.Close()
	go func() { _ = packet.WriteOp(ours, packet.OpReadBlock, permit(readRequest(id, 0, 0))) }()
	n.transfers.converse(t.Context(), distantConn{theirs, loopback})
	n.awaitIdle()
}

func TestLongListsOfTargetsAreRefused(t *testing.T) {
	n := startWithBlock(t)
	many := func(count int) []*node { return slices.Repeat([]*node{n}, count) }
	_, err := n.ask(packet.OpWriteBlock, setUp{stage: create, block: id + 1}.request(many(packet.MaxPipeline+1)))
	wantText(t, err, "at most 512 DataNodes")
	_, err = n.ask(packet.OpWriteBlock, setUp{stage: create, block: id + 1}.request(many(5*packet.MaxPipeline+1)))
	wantText(t, err, "over 2560 fields")
	_, err = n.ask(packet.OpTransferBlock, wire.OpTransferBlock_builder{Header: headerFor(edit.Block{ID: id}), Targets: infos(many(maxSeeded + 1))}.Build())
	wantText(t, err, "at most 4 DataNodes")
}

func TestTinyChunksAreSentInSmallPackets(t *testing.T) {
	const size = 50_000
	n := startNodes(t, 1)[0]
	scheme := checksum.Scheme{Type: checksum.CRC32C, ChunkSize: 1}
	request := setUp{stage: create, stamp: 1}.request([]*node{n})
	request.SetRequestedChecksum(packet.ChecksumToWire(scheme))
	w := &writer{Conn: n.connect(), t: t, nodes: 1, sent: 1}
	defer w.Close()
	_, err := ask(w.Conn, packet.OpWriteBlock, request)
	must(t, err)
	w.out = packet.Append(nil, packet.Packet{Sums: scheme.Append(nil, content[:size]), Data: content[:size]})
	w.end(size).flush()
	wantReplica([]*node{n}, 1, size, event.Finalized)
	must(t, n.ReadLocal(permit(readRequest(id, 0, size)), func(_ checksum.Scheme, p packet.Packet) bool {
		if len(p.Sums) > 32<<10 {
			t.Errorf("a packet has %d bytes of checksums", len(p.Sums))
		}
		return true
	}))
}

func TestAPanicEndsOnlyItsConnection(t *testing.T) {
	nodes := []*node{startWithBlock(t), startNodes(t, 1)[0]}
	n := nodes[0]
	w := setUp{stage: create, block: id + 1, stamp: 1}.open(nodes...)
	n.failOn(disk.OpWrite, func() error { panic("a bug") })
	w.data(0, 700).wantFailure(failed)
	n.failOn(disk.OpRead, func() error { panic("a bug") })
	if _, err := n.ask(packet.OpReadBlock, readRequest(id, 0, 700)); err == nil {
		t.Error("the read succeeded")
	}
	wantText(t, n.ReadLocal(permit(readRequest(id, 0, 700)), nil), "a bug")
	n.memory.SetFault(nil)
	must(t, w.Close())
	n.awaitIdle()
	wantReplica(nodes[:1], 1, 700, event.Finalized)
}
