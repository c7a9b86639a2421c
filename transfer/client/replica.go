package client

import (
	"context"
	"fmt"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// A replicaStream delivers a range of one block from one DataNode.
type replicaStream struct {
	client      *Client
	node        *wire.DatanodeInfo
	link        *link      // Nil if the DataNode is in this process.
	local       *localRead // Nil otherwise.
	scheme      checksum.Scheme
	verify      bool
	start       int64
	offset, end int64 // What is left, counted from the start of the block.
}

func (c *Client) openReplica(ctx context.Context, block *wire.LocatedBlock, node *wire.DatanodeInfo, offset, end int64, verify bool) (*replicaStream, error) {
	s := &replicaStream{client: c, node: node, verify: verify, start: offset, offset: offset, end: end}
	request := wire.OpReadBlock_builder{
		Header: c.opHeader(ctx, block.GetB(), block.GetBlockToken()), Offset: new(uint64(offset)), Len: new(uint64(end - offset)), SendChecksums: &verify,
	}.Build()
	if c.isLocal(node) {
		s.local = c.readLocal(ctx, request)
		return s, nil
	}
	// The DataNode may have closed an idle link, which says nothing about its health.
	if s.link = c.idle.take(ctx, c.transferAddress(node)); s.link != nil {
		if err := s.begin(request); err == nil || isTimeout(err) {
			return s, err
		}
	}
	var err error
	if s.link, err = c.dial(ctx, node); err != nil {
		return nil, err
	}
	return s, s.begin(request)
}

func (s *replicaStream) begin(request *wire.OpReadBlock) error {
	response, err := s.link.ask(packet.OpReadBlock, request)
	if err == nil {
		s.scheme, err = packet.ChecksumFromWire(response.GetReadOpChecksumInfo().GetChecksum())
	}
	if err != nil {
		s.link.close()
	}
	return err
}

func (s *replicaStream) receive() (p packet.Packet, err error) {
	if s.local == nil {
		return s.link.in.ReadPacket()
	}
	s.scheme, p, err = s.local.next()
	return p, err
}

// next returns the next verified bytes, which may be none. They are valid until the next call, or close.
func (s *replicaStream) next() ([]byte, error) {
	p, err := s.receive()
	if err != nil {
		return nil, err
	}
	if len(p.Data) == 0 || p.Offset > s.offset || s.offset > s.start && p.Offset != s.offset {
		return nil, fmt.Errorf("%w: %d bytes at offset %d, where offset %d was due", packet.ErrMalformed, len(p.Data), p.Offset, s.offset)
	}
	if s.verify {
		if err := s.scheme.Verify(p.Data, p.Sums, p.Offset); err != nil {
			return nil, mismatch{err}
		}
	}
	// Packets hold whole chunks, and so reach past both ends of the range.
	size := int64(len(p.Data))
	data := p.Data[min(s.offset-p.Offset, size):min(s.end-p.Offset, size)]
	s.offset += int64(len(data))
	return data, nil
}

// mismatch is a failed verification.
type mismatch struct{ error }

func (mismatch) Is(target error) bool { return target == ErrChecksum }

// close keeps the link for another read, if this one was read to its end.
func (s *replicaStream) close() {
	if s.local != nil {
		s.local.close()
		return
	}
	if s.offset == s.end {
		status := wire.Status_SUCCESS
		if s.verify {
			status = wire.Status_CHECKSUM_OK
		}
		p, err := s.link.in.ReadPacket()
		if err == nil && p.Last && packet.WriteMessage(s.link, wire.ClientReadStatus_builder{Status: &status}.Build()) == nil {
			s.client.idle.put(s.link)
			return
		}
	}
	s.link.close()
}
