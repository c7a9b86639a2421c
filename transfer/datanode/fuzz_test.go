package datanode

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/tools/fuzzing"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// permitted gives an operation its token if its request can be decoded. The request loses its targets, which the
// DataNode would dial; bytes that are left as they are cannot hold a good token.
func permitted(t testing.TB, op packet.Op, encoded []byte) []byte {
	request := map[packet.Op]proto.Message{
		packet.OpReadBlock: new(wire.OpReadBlock), packet.OpWriteBlock: new(wire.OpWriteBlock),
		packet.OpBlockChecksum: new(wire.OpBlockChecksum), packet.OpTransferBlock: new(wire.OpTransferBlock),
	}[op]
	if request == nil || proto.Unmarshal(encoded, request) != nil {
		return encoded
	}
	if dialing, ok := request.(interface{ SetTargets([]*wire.DatanodeInfo) }); ok {
		dialing.SetTargets(nil)
	}
	var out bytes.Buffer
	must(t, packet.WriteOp(&out, op, permit(request)))
	return out.Bytes()
}

// panicLog passes on the panics that a DataNode contains.
type panicLog chan string

func (l panicLog) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "panicked") && len(l) == 0 {
		l <- string(line)
	}
	return len(line), nil
}

// FuzzDataPort sends any request and any packets to a DataNode that holds one replica. Whatever it holds afterwards
// must match its checksums.
func FuzzDataPort(f *testing.F) {
	panics := make(panicLog, 1)
	n := startNodes(f, 1, func(o *Options) {
		o.Log = slog.New(slog.NewTextHandler(panics, &slog.HandlerOptions{Level: slog.LevelError}))
	})[0]
	seed := func(op packet.Op, request proto.Message, rest []byte) {
		encoded, err := proto.Marshal(request)
		must(f, err)
		f.Add(uint8(op), encoded, rest)
	}
	block, alone := edit.Block{ID: id, Stamp: 1, Length: 700}, []*node{n}
	seed(packet.OpReadBlock, readRequest(id, 100, 600), []byte{2, 8, byte(wire.Status_ERROR_CHECKSUM)})
	seed(packet.OpTransferBlock, wire.OpTransferBlock_builder{Header: headerFor(block)}.Build(), nil)
	seed(packet.OpBlockChecksum, wire.OpBlockChecksum_builder{
		Header:               headerFor(block).GetBaseHeader(),
		BlockChecksumOptions: wire.BlockChecksumOptions_builder{BlockChecksumType: wire.BlockChecksumType_COMPOSITE_CRC.Enum()}.Build(),
	}.Build(), nil)
	seed(packet.OpWriteBlock, setUp{stage: create, block: id + 1, stamp: 1}.request(alone), new(writer).data(0, 30).sync(30).data(0, 60).end(60).out)
	for _, stage := range []wire.BlockConstructionStage{appending, streaming, closing, wire.BlockConstructionStage_TRANSFER_RBW} {
		seed(packet.OpWriteBlock, setUp{stage: stage, stamp: 1, latest: 2, acked: 700, sent: 700}.request(alone), new(writer).data(700, 720).end(720).out)
	}
	f.Add(uint8(0), []byte("\x00\x1c\x50\xff\xff\x0f"), []byte("no request"))

	first, err := proto.Marshal(setUp{stage: create, stamp: 1}.request(alone))
	must(f, err)
	store := slices.Concat(permitted(f, packet.OpWriteBlock, first), new(writer).data(0, 700).end(700).out)
	f.Fuzz(func(t *testing.T, op uint8, request, rest []byte) {
		for _, replica := range n.store.Replicas() {
			must(t, n.store.Delete(replica))
		}
		n.transfers.converse(t.Context(), fuzzing.Caller(store))
		if got := n.store.Replicas(); !slices.Equal(got, []event.Replica{{Block: block, State: event.Finalized}}) {
			t.Fatalf("after the last input, a write left %+v", got)
		}
		check := fuzzing.Frugal(t, fuzzing.Large, len(request)+len(rest))
		n.transfers.converse(t.Context(), fuzzing.Caller(slices.Concat(permitted(t, packet.Op(op), request), rest)))
		if check(); len(panics) > 0 {
			t.Fatal(<-panics)
		}
		for _, replica := range n.store.Replicas() {
			must(t, n.ReadLocal(permit(readRequest(replica.ID, 0, replica.Length)), func(scheme checksum.Scheme, p packet.Packet) bool {
				must(t, scheme.Verify(p.Data, p.Sums, p.Offset))
				return true
			}))
		}
		if l := n.transfers.limits; l.buffers.Used() != 0 || l.transfers.Used() != 0 {
			t.Fatal("the connection kept its share")
		}
	})
}
