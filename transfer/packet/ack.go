package packet

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// NoticeSeqno marks an ack that answers no packet: a DataNode failed, or says that it is shutting down.
	NoticeSeqno = -2
	// MaxPipeline is the most DataNodes in one pipeline, which is Hadoop's highest replication.
	MaxPipeline = 512
)

// The fields of an ack.
const (
	fieldAckSeqno = iota + 1
	fieldAckReply
	fieldAckElapsed
)

// An Ack answers one packet.
type Ack struct {
	Seqno   int64
	Replies []wire.Status // One for each DataNode from the sender on, ending early at a failure.
	Elapsed int64         // How many nanoseconds the sender waited for the DataNodes behind it.
}

// FirstFailure is the place in the pipeline of the first DataNode that did not succeed, or -1.
func (a *Ack) FirstFailure() int {
	return slices.IndexFunc(a.Replies, func(s wire.Status) bool { return s != wire.Status_SUCCESS })
}

// AppendAck adds an ack with its length.
func AppendAck(dst []byte, a *Ack) []byte {
	seqno := protowire.EncodeZigZag(a.Seqno)
	size := 2 + protowire.SizeVarint(seqno) + protowire.SizeVarint(uint64(a.Elapsed))
	for _, reply := range a.Replies {
		size += 1 + protowire.SizeVarint(uint64(reply))
	}
	dst = protowire.AppendVarint(dst, uint64(size))
	dst = protowire.AppendVarint(protowire.AppendTag(dst, fieldAckSeqno, protowire.VarintType), seqno)
	for _, reply := range a.Replies {
		dst = protowire.AppendVarint(protowire.AppendTag(dst, fieldAckReply, protowire.VarintType), uint64(reply))
	}
	return protowire.AppendVarint(protowire.AppendTag(dst, fieldAckElapsed, protowire.VarintType), uint64(a.Elapsed))
}

func parseAck(message []byte, a *Ack) error {
	*a = Ack{Replies: a.Replies[:0]}
	for len(message) > 0 {
		f, err := nextField(&message)
		if err != nil {
			return err
		}
		switch f.Number {
		case fieldAckSeqno:
			a.Seqno = protowire.DecodeZigZag(f.Value)
		case fieldAckReply:
			if f.Bytes != nil || len(a.Replies) == MaxPipeline {
				return fmt.Errorf("%w: an ack's replies are packed, or more than %d", ErrMalformed, MaxPipeline)
			}
			a.Replies = append(a.Replies, wire.Status(f.Value))
		case fieldAckElapsed:
			a.Elapsed = int64(f.Value)
		}
	}
	if len(a.Replies) == 0 {
		return fmt.Errorf("%w: an ack has no replies", ErrMalformed)
	}
	return nil
}
