package pipeline

import (
	"fmt"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// sendSize is about how much data a packet to a reader holds.
	sendSize = 512 << 10
	// copyLimit is the longest range that is copied, to go out in one write. Longer ones go by sendfile.
	copyLimit = 96 << 10
	// framing is room for an operation's response and two packet headers.
	framing = 256
)

// Read serves a request to read a range of a block. It sends whole chunks, so that the reader can verify them.
func (s *Service) Read(conn *Conn, request *wire.OpReadBlock) error {
	replica, err := s.options.Store.Read(BlockOf(request.GetHeader().GetBaseHeader().GetBlock()))
	if err != nil {
		return s.Respond(conn, wire.BlockOpResponse_builder{}, err)
	}
	defer replica.Close()
	offset, length := int64(request.GetOffset()), int64(request.GetLen())
	if length < 0 {
		length = replica.Length - offset
	}
	if offset < 0 || offset > replica.Length || length > replica.Length-offset {
		err := fmt.Errorf("cannot read %d bytes at %d of blk_%d, which has %d", length, offset, replica.ID, replica.Length)
		return s.Respond(conn, wire.BlockOpResponse_builder{}, err)
	}
	out := sender{service: s, conn: conn, replica: replica, scheme: replica.Scheme}
	if !request.GetSendChecksums() {
		out.scheme.Type = checksum.None
	}
	from := out.scheme.ChunkStart(offset)
	to := min(replica.Length, out.scheme.ChunkStart(offset+length+int64(out.scheme.ChunkSize)-1))
	err = out.send(from, to, wire.BlockOpResponse_builder{
		Status: wire.Status_SUCCESS.Enum(),
		ReadOpChecksumInfo: wire.ReadOpChecksumInfo_builder{
			Checksum: packet.ChecksumToWire(out.scheme), ChunkOffset: new(uint64(from)),
		}.Build(),
	}.Build())
	if err != nil && !out.begun {
		return s.Respond(conn, wire.BlockOpResponse_builder{}, err)
	}
	return err
}

// A sender streams a replica as packets.
type sender struct {
	service *Service
	conn    *Conn
	replica *store.Reader
	scheme  checksum.Scheme // The replica's, or that without checksums.
	begun   bool            // Something was sent.
}

// send writes the response, if any, the packets of a range, and the empty packet that ends them.
func (s *sender) send(from, to int64, response *wire.BlockOpResponse) (err error) {
	step := min(to-from, max(int64(s.scheme.ChunkSize), s.scheme.ChunkStart(sendSize)))
	size := framing + s.scheme.SumsLen(step)
	copied := to-from <= copyLimit
	if copied {
		size += step
	}
	buffer := packet.NewBuffer(int(size))
	defer buffer.Release()
	out := buffer.Bytes[:0]
	if response != nil {
		if out, err = packet.AppendMessage(out, response); err != nil {
			return err
		}
	}
	header := packet.Header{Offset: from}
	for header.Offset < to {
		n := min(step, to-header.Offset)
		if out, err = s.appendFront(out, header, n); err != nil {
			return err
		}
		if copied {
			out = out[:len(out)+int(n)]
			err = s.replica.ReadData(out[len(out)-int(n):], header.Offset)
		} else if err = s.write(out); err == nil {
			out, err = out[:0], s.replica.SendData(s.conn.Conn, header.Offset, n)
		}
		if err != nil {
			return err
		}
		header.Offset, header.Seqno = header.Offset+n, header.Seqno+1
	}
	header.Last = true
	return s.write(packet.AppendHeader(out, header, 0, 0))
}

// appendFront adds a packet's header and checksums, for which out has room.
func (s *sender) appendFront(out []byte, header packet.Header, n int64) ([]byte, error) {
	sumsLen := int(s.scheme.SumsLen(n))
	out = packet.AppendHeader(out, header, sumsLen, int(n))
	if sumsLen == 0 {
		return out, nil
	}
	_, err := s.replica.ReadSums(out[len(out):], header.Offset, n)
	return out[:len(out)+sumsLen], err
}

func (s *sender) write(out []byte) error {
	s.begun = true
	s.conn.allow(s.service.options.WriteTimeout)
	_, err := s.conn.Write(out)
	return err
}
