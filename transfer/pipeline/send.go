package pipeline

import (
	"encoding/binary"
	"fmt"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// sendSize is about how much data a packet to a reader holds.
	sendSize = 512 << 10
	// A reader that has taken longRead bytes gets packets of longSendSize, on which Hadoop's client spends a quarter less
	// CPU time. It holds a whole packet in memory, so they are not for a stream that may only be glanced at.
	longRead     = 8 << 20
	longSendSize = 2<<20 - 32<<10 // With its checksums, it fits a buffer of 2 MiB.
	// sendChunks bounds the checksums of such a packet, which are held while the reader takes its time.
	sendChunks = 8 << 10
	// copyLimit is the longest range that is copied, to go out in one write. Longer ones go by sendfile.
	copyLimit = 96 << 10
	// framing is room for an operation's response and two packet headers.
	framing = 256
)

// A span is the part of an open replica that a reader gets. It holds whole chunks, so that the reader can verify them,
// but nothing past the block's end as the reader knows it: a replica may be longer than a file or a snapshot shows it,
// and some clients take all that comes for the file's.
type span struct {
	replica  *store.Reader
	scheme   checksum.Scheme // The replica's, or that without checksums.
	from, to int64
}

func (s *Service) openSpan(request *wire.OpReadBlock) (span, error) {
	block := BlockOf(request.GetHeader().GetBaseHeader().GetBlock())
	replica, err := s.options.Store.Read(block)
	if err != nil {
		return span{}, err
	}
	offset, length := int64(request.GetOffset()), int64(request.GetLen())
	if length < 0 {
		length = replica.Length - offset
	}
	if offset < 0 || offset > replica.Length || length > replica.Length-offset {
		replica.Close()
		return span{}, fmt.Errorf("cannot read %d bytes at %d of blk_%d, which has %d", length, offset, replica.ID, replica.Length)
	}
	scheme := replica.Scheme
	if !request.GetSendChecksums() {
		scheme.Type = checksum.None
	}
	to := min(replica.Length, scheme.ChunkStart(offset+length+int64(scheme.ChunkSize)-1))
	if offset+length <= block.Length {
		to = min(to, block.Length)
	}
	return span{replica: replica, scheme: scheme, from: scheme.ChunkStart(offset), to: to}, nil
}

// step is the most data that a packet of about that size holds.
func (s span) step(size int64) int64 {
	chunk := int64(s.scheme.ChunkSize)
	return min(s.to-s.from, sendChunks*chunk, max(chunk, s.scheme.ChunkStart(size)))
}

// appendSums adds the checksums of n bytes, for which out has room.
func (s span) appendSums(out []byte, offset, n int64) ([]byte, error) {
	if s.scheme.Type == checksum.None {
		return out, nil
	}
	sums, err := s.replica.ReadSums(out[len(out):], offset, n)
	if end := offset + n; err == nil && end < s.replica.Length && end != s.scheme.ChunkStart(end) {
		var crc uint32
		crc, err = s.replica.PrefixCRC(end)
		binary.BigEndian.PutUint32(sums[len(sums)-s.scheme.Width():], crc)
	}
	return out[:len(out)+len(sums)], err
}

// ReadLocal serves a reader in this process. Each packet is valid until deliver returns, which says whether to go on.
func (s *Service) ReadLocal(request *wire.OpReadBlock, deliver func(checksum.Scheme, packet.Packet) bool) error {
	part, err := s.openSpan(request)
	if err != nil {
		return err
	}
	defer part.replica.Close()
	step := part.step(sendSize)
	data, sums := packet.NewBuffer(int(step)), packet.NewBuffer(int(part.scheme.SumsLen(step)))
	defer data.Release()
	defer sums.Release()
	for offset := part.from; offset < part.to; offset += step {
		p := packet.Packet{Header: packet.Header{Offset: offset}, Data: data.Bytes[:min(step, part.to-offset)]}
		if p.Sums, err = part.appendSums(sums.Bytes[:0], offset, int64(len(p.Data))); err == nil {
			err = part.replica.ReadData(p.Data, offset)
		}
		if err != nil || !deliver(part.scheme, p) {
			return err
		}
		s.traffic.bytesRead.Add(uint64(len(p.Data)))
	}
	s.traffic.blocksRead.Add(1)
	return nil
}

// Read serves a request to read a range of a block.
func (s *Service) Read(conn *Conn, request *wire.OpReadBlock) error {
	part, err := s.openSpan(request)
	if err != nil {
		return s.Respond(conn, wire.BlockOpResponse_builder{}, err)
	}
	defer part.replica.Close()
	out := sender{span: part, service: s, conn: conn, longSize: longSendSize}
	err = out.send(wire.BlockOpResponse_builder{
		Status: wire.Status_SUCCESS.Enum(),
		ReadOpChecksumInfo: wire.ReadOpChecksumInfo_builder{
			Checksum: packet.ChecksumToWire(out.scheme), ChunkOffset: new(uint64(out.from)),
		}.Build(),
	}.Build())
	if err != nil && !out.begun {
		return s.Respond(conn, wire.BlockOpResponse_builder{}, err)
	}
	return err
}

// A sender streams a span as packets.
type sender struct {
	span
	service  *Service
	conn     *Conn
	longSize int64 // Of the packets after longRead bytes.
	begun    bool  // Something was sent.
}

// send writes the response, if any, the span's packets, and the empty packet that ends them.
func (s *sender) send(response *wire.BlockOpResponse) (err error) {
	step, longStep := s.step(sendSize), s.step(s.longSize)
	size := framing + s.scheme.SumsLen(longStep)
	copied := s.to-s.from <= min(copyLimit, step)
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
	header := packet.Header{Offset: s.from}
	for header.Offset < s.to {
		if header.Offset-s.from >= longRead {
			step = longStep
		}
		n := min(step, s.to-header.Offset)
		out = packet.AppendHeader(out, header, int(s.scheme.SumsLen(n)), int(n))
		if out, err = s.appendSums(out, header.Offset, n); err != nil {
			return err
		}
		if copied {
			out = out[:len(out)+int(n)]
			err = s.replica.ReadData(out[len(out)-int(n):], header.Offset)
		} else {
			s.begin()
			out, err = out[:0], s.replica.SendData(s.conn.Conn, out, header.Offset, n)
		}
		if err != nil {
			return err
		}
		s.service.traffic.bytesRead.Add(uint64(n))
		header.Offset, header.Seqno = header.Offset+n, header.Seqno+1
	}
	header.Last = true
	s.service.traffic.blocksRead.Add(1)
	s.begin()
	_, err = s.conn.Write(packet.AppendHeader(out, header, 0, 0))
	return err
}

// begin comes before each write.
func (s *sender) begin() {
	s.begun = true
	s.conn.allow(s.service.options.WriteTimeout)
}
