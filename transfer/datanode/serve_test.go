package datanode

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func onRealDisk(t testing.TB) func(*Options) {
	return func(o *Options) { o.Disk, o.Volumes = disk.OS{}, []string{t.TempDir()} }
}

func wantText(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestRangesOnOneConnection(t *testing.T) {
	const size = 1_500_001
	n := startNodes(t, 1, onRealDisk(t))[0]
	newBlock(n).data(0, size).end(size).flush()
	conn := n.connect()
	defer conn.Close()
	for _, withSums := range []bool{true, false} {
		for _, c := range []struct{ offset, length, from, to int64 }{
			{0, size, 0, size}, {0, 1, 0, 512}, {511, 2, 0, 1024}, {512, 512, 512, 1024}, {1024, 0, 1024, 1024},
			{1000, 64 << 10, 512, 66560}, {1000, 1_200_000, 512, 1_201_152}, {size - 1, 1, 1_499_648, size}, {1 << 20, -1, 1 << 20, size},
		} {
			var data bytes.Buffer
			request := readRequest(id, c.offset, c.length)
			request.SetSendChecksums(withSums)
			if from, err := read(conn, request, &data); err != nil || from != c.from || !bytes.Equal(data.Bytes(), content[c.from:c.to]) {
				t.Fatalf("%+v: got %d bytes from %d, %v", c, data.Len(), from, err)
			}
		}
	}
}

// packetSizes notes each write, which read makes once a packet.
type packetSizes struct {
	bytes.Buffer
	sizes []int
}

func (p *packetSizes) Write(data []byte) (int, error) {
	p.sizes = append(p.sizes, len(data))
	return p.Buffer.Write(data)
}

func TestOnlyALongReadGetsLongPackets(t *testing.T) {
	const repeats, skipped = 6, 1024
	n := startNodes(t, 1, onRealDisk(t))[0]
	w := newBlock(n)
	for i := range repeats {
		w.queue(packet.Header{Offset: int64(i * len(content))}, content).flush()
	}
	w.end(int64(repeats * len(content))).flush()
	conn := n.connect()
	defer conn.Close()
	var got packetSizes
	_, err := read(conn, readRequest(id, skipped, -1), &got)
	must(t, err)
	want := append(slices.Repeat([]int{512 << 10}, 16), 2016<<10, 2016<<10, 64<<10-skipped)
	if !bytes.Equal(got.Bytes(), bytes.Repeat(content, repeats)[skipped:]) || !slices.Equal(got.sizes, want) {
		t.Fatalf("read %d bytes in packets of %v, want the block in %v", got.Len(), got.sizes, want)
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	nodes := startNodes(t, 1)
	n := nodes[0]
	newBlock(n).data(0, 700).end(700).flush()
	foreign, newer := readRequest(id, 0, 1), readRequest(id, 0, 1)
	foreign.GetHeader().GetBaseHeader().GetBlock().SetPoolId("other")
	newer.GetHeader().GetBaseHeader().GetBlock().SetGenerationStamp(2)
	chunkless := setUp{stage: create, block: id + 1}.request(nodes)
	chunkless.GetRequestedChecksum().SetBytesPerChecksum(0)
	for cause, c := range map[string]struct {
		op      packet.Op
		request proto.Message
	}{
		"no such replica":    {packet.OpReadBlock, readRequest(id+1, 0, 1)},
		"which has 700":      {packet.OpReadBlock, readRequest(id, 1, 700)},
		"at -1":              {packet.OpReadBlock, readRequest(id, -1, 1)},
		"block pool":         {packet.OpReadBlock, foreign},
		"with stamp 2":       {packet.OpReadBlock, newer},
		"malformed":          {packet.OpWriteBlock, readRequest(id, 0, 1)},
		"bytes per checksum": {packet.OpWriteBlock, chunkless},
		"exists":             {packet.OpWriteBlock, setUp{stage: create, stamp: 5}.request(nodes)},
		"cannot start":       {packet.OpWriteBlock, setUp{stage: wire.BlockConstructionStage_DATA_STREAMING}.request(nodes)},
		"unsupported":        {87, readRequest(id, 0, 1)},
	} {
		_, err := n.ask(c.op, c.request)
		wantText(t, err, cause)
	}
	wantReplica(nodes, 1, 700, event.Finalized)
}

func TestTransferLimit(t *testing.T) {
	n := startNodes(t, 1, func(o *Options) { o.MaxTransfers = 1 })[0]
	w := newBlock(n)
	_, err := n.ask(packet.OpReadBlock, readRequest(id, 0, 0))
	wantText(t, err, "dfs.datanode.max.transfer.threads")
	w.end(0).flush()
	eventually(t, "there is room again", func() bool {
		_, err := n.ask(packet.OpReadBlock, readRequest(id, 0, 0))
		return err == nil
	})
}

func TestOnlyAcknowledgedBytesAreVisible(t *testing.T) {
	nodes := startNodes(t, 2)
	w := newBlock(nodes...)
	w.data(0, 700).flush()
	release := make(chan struct{})
	nodes[1].failOn(disk.OpWrite, func() error { <-release; return nil })
	w.data(512, 2000).send()
	eventually(t, "the first node has the bytes", func() bool { return nodes[0].store.Replicas()[0].Length == 2000 })

	client := ipc.NewClient(fmt.Sprint("127.0.0.1:", nodes[0].Address().IPCPort), wire.ClientDatanodeProtocol, ipc.NewIdentity("user", ""))
	defer client.Close()
	visible := func(block edit.BlockID) (uint64, error) {
		var response wire.GetReplicaVisibleLengthResponse
		request := wire.GetReplicaVisibleLengthRequest_builder{Block: headerFor(edit.Block{ID: block}).GetBaseHeader().GetBlock()}.Build()
		err := client.Call(t.Context(), "getReplicaVisibleLength", request, &response)
		return response.GetLength(), err
	}
	before, beforeErr := visible(id)
	close(release)
	w.flush()
	after, afterErr := visible(id)
	if err := errors.Join(beforeErr, afterErr); err != nil || before != 700 || after != 2000 {
		t.Fatalf("%d bytes were visible, then %d: %v", before, after, err)
	}
	if _, err := visible(id + 1); !ipc.IsClass(err, wire.ReplicaNotFoundException) {
		t.Fatalf("for no replica: %v", err)
	}
}

func TestBlockChecksums(t *testing.T) {
	const size = 100_001
	n := startNodes(t, 1)[0]
	newBlock(n).data(0, size).end(size).flush()
	for _, length := range []int64{size, 1024, 1000, 1} {
		digest := md5.Sum(checksum.Default.Append(nil, content[:length]))
		for kind, want := range map[wire.BlockChecksumType][]byte{
			wire.BlockChecksumType_MD5CRC:        digest[:],
			wire.BlockChecksumType_COMPOSITE_CRC: binary.BigEndian.AppendUint32(nil, crc32.Checksum(content[:length], crc32.MakeTable(crc32.Castagnoli))),
		} {
			response, err := n.ask(packet.OpBlockChecksum, wire.OpBlockChecksum_builder{
				Header:               headerFor(edit.Block{ID: id, Length: length}).GetBaseHeader(),
				BlockChecksumOptions: wire.BlockChecksumOptions_builder{BlockChecksumType: &kind}.Build(),
			}.Build())
			if got := response.GetChecksumResponse(); err != nil || !bytes.Equal(got.GetBlockChecksum(), want) || got.GetCrcPerBlock() != uint64(length+511)/512 {
				t.Errorf("%v of %d bytes: got %v, %v, want %x", kind, length, got, err, want)
			}
		}
	}
}

func TestCopyOrders(t *testing.T) {
	const size = 1_000_001
	nodes := startNodes(t, 4)
	source := &host{Store: nodes[0].store, transfers: nodes[0].transfers}
	order := func(length int64, targets ...*node) error {
		order := event.Copy{Block: edit.Block{ID: id, Stamp: 2, Length: length}}
		for _, target := range targets {
			order.Targets = append(order.Targets, target.Address())
		}
		return source.Copy(t.Context(), order)
	}
	setUp{stage: create, stamp: 2}.open(nodes[0]).data(0, size).end(size).flush()
	newBlock(nodes[1]).data(0, 700).flush() // A stale replica, whose writer still hangs on.
	wantText(t, order(size-1, nodes[1]), "the order is for")
	nodes[3].failOn(disk.OpWrite, func() error { return syscall.EIO })
	wantText(t, order(size, nodes[3], nodes[1], nodes[2]), nodes[3].dial.String())
	wantReplica(nodes[:3], 2, size, event.Finalized)

	// Damage does not spread, and its source finds out.
	nodes[3].memory.SetFault(nil)
	file, err := nodes[0].memory.OpenFile("/data/current/pool/current/finalized/subdir0/subdir0/blk_1073741825", os.O_RDWR)
	must(t, err)
	_, err = file.WriteAt([]byte{^content[5000]}, 5000)
	must(t, err)
	wantText(t, order(size, nodes[3]), "checksum error")
	eventually(t, "the source is corrupt", func() bool { return nodes[0].store.Replicas()[0].State == event.Corrupt })
	if got := nodes[3].store.Replicas(); len(got) > 0 {
		t.Fatalf("the target kept %+v", got)
	}
}

// P5: the last chunk grows after a copy has begun. The target gets the stamp, length and checksum of one moment.
func TestACopyRacesAnAppend(t *testing.T) {
	nodes := startNodes(t, 2)
	newBlock(nodes[0]).data(0, 700).end(700).flush()
	begun, appended := make(chan struct{}), make(chan struct{})
	nodes[1].failOn(disk.OpCreate, sync.OnceValue(func() error {
		close(begun)
		select {
		case <-appended:
		case <-t.Context().Done():
		}
		return nil
	}))
	copied := make(chan error, 1)
	go func() {
		source := &host{Store: nodes[0].store, transfers: nodes[0].transfers}
		copied <- source.Copy(t.Context(), event.Copy{Block: edit.Block{ID: id, Stamp: 1, Length: 700}, Targets: []event.Address{nodes[1].Address()}})
	}()
	select {
	case <-begun:
	case err := <-copied:
		t.Fatalf("the copy ended early: %v", err)
	}
	setUp{stage: appending, stamp: 1, latest: 2, acked: 700}.open(nodes[0]).data(700, 900).end(900).flush()
	close(appended)
	must(t, <-copied)
	wantReplica(nodes[:1], 2, 900, event.Finalized)
	wantReplica(nodes[1:], 1, 700, event.Finalized)
}

func TestLosingTheLastVolumeEndsTheDataNode(t *testing.T) {
	fake := clock.NewFake(time.Unix(1e9, 0))
	n := startNodes(t, 1, func(o *Options) { o.Clock = fake })[0]
	before := n.Stats().Volumes[0].Failed
	n.failOn(disk.OpStat, func() error { return syscall.EIO })
	eventually(t, "it gives up", func() bool { fake.Advance(volumeCheckPeriod); return n.Err() != nil })
	<-n.Done()
	if after := n.Stats().Volumes[0].Failed; before || !after || !errors.Is(n.Err(), syscall.EIO) {
		t.Fatalf("the volume's failure went from %v to %v, with %v", before, after, n.Err())
	}
}

// C3: what it advertises is apart from where it listens.
func TestAddresses(t *testing.T) {
	n := startNodes(t, 1, func(o *Options) { o.Advertise = Advertise{Hostname: "outside", TransferPort: 7} })[0]
	if got := n.Address(); got.IP != "127.0.0.1" || got.Hostname != "outside" || got.TransferPort != 7 || got.IPCPort == 0 {
		t.Errorf("got %+v", got)
	}
	memory := disk.NewMemory(1)
	_, err := Start(Options{Disk: memory, Volumes: []string{"/data"}, Address: n.Addr().String(), Secret: secret})
	wantText(t, err, n.Addr().String())
	_, err = memory.Lock("/data")
	must(t, err)
}
