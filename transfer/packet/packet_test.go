package packet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/tuskfs/tuskfs/tools/fuzzing"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func TestPacketsSurviveAnyFragmentation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sent, got []Packet
		var stream, raws []byte
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 512, 9000, 70000}), 1, 12).Draw(t, "sizes") {
			header := Header{Offset: rapid.Int64Min(0).Draw(t, "offset"), Seqno: int64(i - 1), Last: i%5 == 4, Sync: i%3 == 1}
			sent = append(sent, Packet{header, bytes.Repeat([]byte{^byte(i)}, size/128), bytes.Repeat([]byte{byte(i)}, size)})
			stream = Append(stream, sent[i])
		}
		var pieces []io.Reader
		for rest := stream; len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			pieces, rest = append(pieces, bytes.NewReader(rest[:n])), rest[n:]
		}
		r := NewReader(io.MultiReader(pieces...))
		defer r.Release()
		for len(got) < len(sent) {
			packets, raw, err := r.ReadPackets(make([]Packet, 4))
			if err != nil {
				t.Fatal(err)
			}
			for i, p := range packets {
				want := sent[len(got)]
				if p.Header != want.Header || !bytes.Equal(p.Sums, want.Sums) || !bytes.Equal(p.Data, want.Data) || p.Last && i < len(packets)-1 {
					t.Fatalf("packet %d: got %+v, want %+v, and none after a last one", len(got), p.Header, want.Header)
				}
				got = append(got, p)
			}
			raws = append(raws, raw...)
		}
		if _, err := r.ReadPacket(); !errors.Is(err, io.EOF) || !bytes.Equal(raws, stream) {
			t.Fatalf("at the end: %v, with %d of %d raw bytes", err, len(raws), len(stream))
		}
	})
}

func TestHandWrittenCodecsAgreeWithProtobuf(t *testing.T) {
	var header wire.PacketHeader
	frame := AppendHeader(nil, Header{Offset: 1 << 40, Seqno: HeartbeatSeqno, Sync: true}, 8, 600)
	want := wire.PacketHeader_builder{
		OffsetInBlock: new(int64(1 << 40)), Seqno: new(int64(-1)), LastPacketInBlock: new(false), DataLen: new(int32(600)), SyncBlock: new(true),
	}.Build()
	if err := proto.Unmarshal(frame[prefixLen:], &header); err != nil || !proto.Equal(&header, want) || len(frame) != MaxHeaderLen {
		t.Errorf("header of %d bytes: %v, %v", len(frame), &header, err)
	}

	ack := Ack{Seqno: NoticeSeqno, Replies: []wire.Status{wire.Status_SUCCESS, wire.Status_OOB_RESTART}, Elapsed: 1e9}
	message := wire.PipelineAck_builder{Seqno: &ack.Seqno, Reply: ack.Replies, DownstreamAckTimeNanos: new(uint64(1e9))}.Build()
	var decoded wire.PipelineAck
	if err := NewReader(bytes.NewReader(AppendAck(nil, &ack))).ReadMessage(&decoded); err != nil || !proto.Equal(&decoded, message) {
		t.Errorf("ack: %v, %v", &decoded, err)
	}
	message.SetFlag([]uint32{0, 8}) // Apache adds these.
	frame, _ = AppendMessage(nil, message)
	var got Ack
	err := NewReader(iotest.OneByteReader(bytes.NewReader(frame))).ReadAck(&got)
	if diff := cmp.Diff(ack, got, cmpopts.EquateEmpty()); err != nil || diff != "" || got.FirstFailure() != 1 {
		t.Error(err, diff)
	}
}

func TestMalformedFrames(t *testing.T) {
	packet := func(r *Reader) error { _, err := r.ReadPacket(); return err }
	ack := func(r *Reader) error { return r.ReadAck(new(Ack)) }
	op := func(r *Reader) error { _, err := r.ReadOp(); return err }
	overclaiming := AppendHeader(nil, Header{}, 0, 10)
	binary.BigEndian.PutUint32(overclaiming, 4)
	for name, c := range map[string]struct {
		input []byte
		read  func(*Reader) error
		want  error
	}{
		"oversized packet":   {AppendHeader(nil, Header{}, 1, MaxSize), packet, ErrMalformed},
		"payload below 4":    {make([]byte, 6), packet, ErrMalformed},
		"data past the end":  {overclaiming, packet, ErrMalformed},
		"negative offset":    {AppendHeader(nil, Header{Offset: -1}, 0, 0), packet, ErrMalformed},
		"cut packet":         {AppendHeader(nil, Header{}, 0, MaxSize), packet, io.ErrUnexpectedEOF},
		"oversized message":  {binary.AppendUvarint(nil, MaxMessage+1), ack, ErrMalformed},
		"endless length":     {bytes.Repeat([]byte{0x80}, 20), ack, ErrMalformed},
		"ack without status": {AppendAck(nil, &Ack{}), ack, ErrMalformed},
		"another protocol":   {[]byte("GET / HTTP/1.1"), op, ErrMalformed},
	} {
		r := NewReader(bytes.NewReader(c.input))
		if err := c.read(r); !errors.Is(err, c.want) || len(r.buffer.Bytes) > smallestBuffer {
			t.Errorf("%s: got %v with a buffer of %d bytes, want %v", name, err, len(r.buffer.Bytes), c.want)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(Append(nil, Packet{Header{Offset: 512, Seqno: 1}, []byte("sums"), []byte("data")}))
	f.Add(AppendAck(nil, &Ack{Seqno: 7, Replies: []wire.Status{0, 1}}))
	f.Fuzz(func(t *testing.T, input []byte) {
		defer fuzzing.Frugal(t, fuzzing.Small, len(input))()
		if p, err := NewReader(bytes.NewReader(input)).ReadPacket(); err == nil {
			if again, err := NewReader(bytes.NewReader(Append(nil, p))).ReadPacket(); err != nil || !cmp.Equal(p, again) {
				t.Errorf("%+v came back as %+v, %v", p, again, err)
			}
		}
		var ack, again Ack
		if NewReader(bytes.NewReader(input)).ReadAck(&ack) == nil {
			if err := NewReader(bytes.NewReader(AppendAck(nil, &ack))).ReadAck(&again); err != nil || !cmp.Equal(ack, again) {
				t.Errorf("%+v came back as %+v, %v", ack, again, err)
			}
		}
	})
}
