package datanode

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/pipeline"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	pool     = "pool"
	id       = edit.FirstBlockID
	patience = time.Minute

	ok        = wire.Status_SUCCESS
	failed    = wire.Status_ERROR
	create    = wire.BlockConstructionStage_PIPELINE_SETUP_CREATE
	appending = wire.BlockConstructionStage_PIPELINE_SETUP_APPEND
	streaming = wire.BlockConstructionStage_PIPELINE_SETUP_STREAMING_RECOVERY
	closing   = wire.BlockConstructionStage_PIPELINE_CLOSE_RECOVERY
)

var (
	secret     = []byte("secret")
	fileSystem = event.Identity{Cluster: "cluster", Pool: pool}
	keys, _    = token.NewKeys(secret)
)

// permit gives a request the token that a NameNode would, unless it has one.
func permit[Request proto.Message](request Request) Request {
	if header, access := claimOf(request); !header.HasToken() {
		header.SetToken(keys.Issue(fileSystem, pipeline.BlockOf(header.GetBlock()).ID, token.Grant{Access: access, Expiry: time.Now().Add(time.Hour)}))
	}
	return request
}

// content is what every test block holds the start of.
var content = func() []byte {
	data := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

// listenAndServe runs serve on each connection to a new port.
func listenAndServe(t testing.TB, serve func(net.Conn)) net.Addr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { defer conn.Close(); serve(conn) }()
		}
	}()
	return listener.Addr()
}

// A node is a DataNode that joined a cluster earlier, and now finds no NameNode. The tests play the client.
type node struct {
	*DataNode
	t      testing.TB
	memory *disk.Memory
	dial   net.Addr // Where others are sent to reach it.
}

func startNodes(t testing.TB, n int, changes ...func(*Options)) (nodes []*node) {
	for range n {
		memory := disk.NewMemory(1)
		o := Options{
			Disk: memory, Volumes: []string{"/data"}, ScanPeriod: -1, KeepAlive: patience,
			Bus: []string{listenAndServe(t, func(net.Conn) {}).String()}, Journal: "test", Credentials: bus.ReadWrite(secret),
			Secret: secret,
		}
		for _, change := range changes {
			change(&o)
		}
		volumes, err := store.Open(store.Options{Disk: o.Disk, Volumes: o.Volumes, Log: slog.New(slog.DiscardHandler)})
		must(t, err)
		identity := volumes.Identity()
		identity.FileSystem = fileSystem
		must(t, errors.Join(volumes.Save(identity), volumes.Close()))
		d, err := Start(o)
		must(t, err)
		t.Cleanup(func() { must(t, d.Close()) })
		nodes = append(nodes, &node{DataNode: d, t: t, memory: memory, dial: d.Addr()})
	}
	return nodes
}

func infos(nodes []*node) (list []*wire.DatanodeInfo) {
	for _, n := range nodes {
		host, portText, _ := net.SplitHostPort(n.dial.String())
		port, _ := strconv.Atoi(portText)
		list = append(list, wire.DatanodeInfo_builder{Id: wire.DatanodeID_builder{
			IpAddr: &host, HostName: &host, DatanodeUuid: new(n.Address().ID.String()), XferPort: new(uint32(port)), InfoPort: new(uint32(0)), IpcPort: new(uint32(0)),
		}.Build()}.Build())
	}
	return list
}

func headerFor(block edit.Block) *wire.ClientOperationHeader {
	return wire.ClientOperationHeader_builder{ClientName: new("test"), BaseHeader: wire.BaseHeader_builder{Block: wire.ExtendedBlock_builder{
		PoolId: new(pool), BlockId: new(uint64(block.ID)), GenerationStamp: new(uint64(block.Stamp)), NumBytes: new(uint64(block.Length)),
	}.Build()}.Build()}.Build()
}

func (n *node) connect() *pipeline.Conn {
	dialed, err := net.Dial("tcp", n.dial.String())
	must(n.t, err)
	must(n.t, dialed.SetDeadline(time.Now().Add(patience)))
	return pipeline.NewConn(dialed)
}

func ask(conn *pipeline.Conn, op packet.Op, request proto.Message) (*wire.BlockOpResponse, error) {
	if err := packet.WriteOp(conn, op, permit(request)); err != nil {
		return nil, err
	}
	return conn.In.ReadResponse()
}

// ask runs an operation that has only a response.
func (n *node) ask(op packet.Op, request proto.Message) (*wire.BlockOpResponse, error) {
	conn := n.connect()
	defer conn.Close()
	return ask(conn, op, request)
}

func readRequest(block edit.BlockID, offset, length int64) *wire.OpReadBlock {
	return wire.OpReadBlock_builder{Header: headerFor(edit.Block{ID: block}), Offset: new(uint64(offset)), Len: new(uint64(length))}.Build()
}

// read verifies the packets of a range, passes their data to w, and leaves the connection ready for more.
func read(conn *pipeline.Conn, request *wire.OpReadBlock, w io.Writer) (from int64, err error) {
	response, err := ask(conn, packet.OpReadBlock, request)
	if err != nil {
		return 0, err
	}
	scheme, err := packet.ChecksumFromWire(response.GetReadOpChecksumInfo().GetChecksum())
	from = int64(response.GetReadOpChecksumInfo().GetChunkOffset())
	for want := (packet.Header{Offset: from}); err == nil; want.Seqno++ {
		var p packet.Packet
		if p, err = conn.In.ReadPacket(); err != nil {
			break
		}
		if want.Last = len(p.Data) == 0; p.Header != want {
			return 0, errors.New("a packet is out of place")
		}
		if p.Last {
			return from, packet.WriteMessage(conn, wire.ClientReadStatus_builder{Status: wire.Status_CHECKSUM_OK.Enum()}.Build())
		}
		if err = scheme.Verify(p.Data, p.Sums, p.Offset); err == nil {
			_, err = w.Write(p.Data)
		}
		want.Offset += int64(len(p.Data))
	}
	return 0, err
}

// wantReplica checks each node's replica, read alone.
func wantReplica(nodes []*node, stamp edit.Stamp, length int64, state event.ReplicaState) {
	for i, n := range nodes {
		n.t.Helper()
		want := event.Replica{Block: edit.Block{ID: id, Stamp: stamp, Length: length}, State: state}
		if got := n.store.Replicas(); !slices.Contains(got, want) {
			n.t.Fatalf("node %d has %+v, want %+v", i, got, want)
		}
		var data bytes.Buffer
		conn := n.connect()
		_, err := read(conn, readRequest(id, 0, length), &data)
		must(n.t, errors.Join(err, conn.Close()))
		if !bytes.Equal(data.Bytes(), content[:length]) {
			n.t.Fatalf("node %d has wrong bytes", i)
		}
	}
}

// setUp is a request to write a block.
type setUp struct {
	stage         wire.BlockConstructionStage
	block         edit.BlockID // id, if zero.
	stamp, latest edit.Stamp
	acked, sent   int64
}

func (s setUp) request(nodes []*node) *wire.OpWriteBlock {
	return wire.OpWriteBlock_builder{
		Header: headerFor(edit.Block{ID: max(id, s.block), Stamp: s.stamp}), Targets: infos(nodes[1:]), Stage: &s.stage,
		PipelineSize: new(uint32(0)), MinBytesRcvd: new(uint64(s.acked)), MaxBytesRcvd: new(uint64(s.sent)),
		LatestGenerationStamp: new(uint64(s.latest)), RequestedChecksum: packet.ChecksumToWire(checksum.Default),
	}.Build()
}

// A writer is the client's end of a pipeline.
type writer struct {
	*pipeline.Conn
	t           testing.TB
	nodes       int
	sent, acked int64 // In packets.
	out, sums   []byte
	ack         packet.Ack
}

func (s setUp) open(nodes ...*node) *writer {
	t := nodes[0].t
	t.Helper()
	w := &writer{Conn: nodes[0].connect(), t: t, nodes: len(nodes)}
	t.Cleanup(func() { w.Close() })
	_, err := ask(w.Conn, packet.OpWriteBlock, s.request(nodes))
	must(t, err)
	return w
}

func newBlock(nodes ...*node) *writer { return setUp{stage: create, stamp: 1}.open(nodes...) }

func (w *writer) queue(header packet.Header, data []byte) *writer {
	header.Seqno, w.sent = w.sent, w.sent+1
	w.sums = checksum.Default.Append(w.sums[:0], data)
	w.out = packet.Append(w.out, packet.Packet{Header: header, Sums: w.sums, Data: data})
	return w
}

// data queues a range of content, in packets of at most 64 KiB.
func (w *writer) data(from, to int64) *writer {
	for ; from < to; from += 64 << 10 {
		w.queue(packet.Header{Offset: from}, content[from:min(to, from+64<<10)])
	}
	return w
}

func (w *writer) sync(at int64) *writer { return w.queue(packet.Header{Offset: at, Sync: true}, nil) }
func (w *writer) end(at int64) *writer  { return w.queue(packet.Header{Offset: at, Last: true}, nil) }

func (w *writer) send() {
	if len(w.out) > 0 {
		if _, err := w.Write(w.out); err != nil {
			w.t.Fatal(err)
		}
	}
	w.out = w.out[:0]
}

// await sends what is queued, and tells whether all of it was acknowledged. If not, ack holds the failure.
func (w *writer) await() bool {
	for w.send(); w.acked < w.sent; w.acked++ {
		if !w.nextAck() {
			return false
		}
		if w.ack.Seqno != w.acked || len(w.ack.Replies) != w.nodes {
			w.t.Fatalf("got %+v for packet %d", w.ack, w.acked)
		}
	}
	return true
}

func (w *writer) nextAck() bool {
	if err := w.In.ReadAck(&w.ack); err != nil {
		w.t.Fatal(err)
	}
	return w.ack.FirstFailure() < 0
}

func (w *writer) flush() {
	if !w.await() {
		w.t.Helper()
		w.t.Fatalf("got %+v", w.ack)
	}
}

// wantFailure waits for the pipeline to fail with these replies.
func (w *writer) wantFailure(replies ...wire.Status) {
	w.t.Helper()
	if w.await() {
		w.nextAck()
	}
	if !slices.Equal(w.ack.Replies, replies) {
		w.t.Fatalf("got %+v, want the replies %v", w.ack, replies)
	}
}

// blaming is the replies that name the node at a place in the pipeline.
func blaming(place int, status wire.Status) []wire.Status {
	return append(slices.Repeat([]wire.Status{ok}, place), status)
}
