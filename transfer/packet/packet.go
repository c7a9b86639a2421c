// Package packet frames Hadoop's data transfer protocol, for both ends. It allocates nothing per packet or ack.
//
//	operation: version (2) | op (1) | message
//	message:   varint length | protobuf                (requests, responses and acks)
//	packet:    payload length (4) | header length (2) | header | checksums | data
//
// Numbers are big-endian. The payload length counts itself, the checksums and the data, but not the header.
package packet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// MaxSize is the most checksums and data that one packet may hold, as in Hadoop.
	MaxSize = 16 << 20
	// MaxHeaderLen is the most that AppendHeader adds.
	MaxHeaderLen = prefixLen + 27
	// HeartbeatSeqno marks an empty packet that keeps an idle pipeline open, and its ack.
	HeartbeatSeqno = -1

	prefixLen = 6
)

// The fields of a packet's header.
const (
	fieldOffset = iota + 1
	fieldSeqno
	fieldLast
	fieldDataLen
	fieldSync
)

// ErrMalformed marks bytes that break the protocol, as opposed to a broken connection.
var ErrMalformed = errors.New("malformed data transfer frame")

// Header places a packet in its block.
type Header struct {
	Offset int64
	Seqno  int64
	Last   bool // Ends the block, or the read.
	Sync   bool // Asks for the replica to be on disk before the ack.
}

// A Packet holds slices that point into its Reader's buffer.
type Packet struct {
	Header
	Sums []byte
	Data []byte
}

// AppendHeader adds all that comes before a packet's checksums.
func AppendHeader(dst []byte, h Header, sumsLen, dataLen int) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(4+sumsLen+dataLen))
	dst = append(dst, 0, 0)
	start := len(dst)
	dst = protowire.AppendFixed64(protowire.AppendTag(dst, fieldOffset, protowire.Fixed64Type), uint64(h.Offset))
	dst = protowire.AppendFixed64(protowire.AppendTag(dst, fieldSeqno, protowire.Fixed64Type), uint64(h.Seqno))
	dst = protowire.AppendVarint(protowire.AppendTag(dst, fieldLast, protowire.VarintType), protowire.EncodeBool(h.Last))
	dst = protowire.AppendFixed32(protowire.AppendTag(dst, fieldDataLen, protowire.Fixed32Type), uint32(dataLen))
	if h.Sync {
		dst = protowire.AppendVarint(protowire.AppendTag(dst, fieldSync, protowire.VarintType), 1)
	}
	binary.BigEndian.PutUint16(dst[start-2:], uint16(len(dst)-start))
	return dst
}

// Append adds a whole packet.
func Append(dst []byte, p Packet) []byte {
	return append(append(AppendHeader(dst, p.Header, len(p.Sums), len(p.Data)), p.Sums...), p.Data...)
}

// frameLen is the size of the packet that starts with prefix.
func frameLen(prefix []byte) (int, error) {
	payload := int64(binary.BigEndian.Uint32(prefix)) - 4
	if payload < 0 || payload > MaxSize {
		return 0, fmt.Errorf("%w: a packet of %d bytes is outside 0 to %d", ErrMalformed, payload, MaxSize)
	}
	return prefixLen + int(binary.BigEndian.Uint16(prefix[4:])) + int(payload), nil
}

func parsePacket(frame []byte) (Packet, error) {
	var p Packet
	var dataLen uint64
	headerEnd := prefixLen + int(binary.BigEndian.Uint16(frame[4:]))
	for header := frame[prefixLen:headerEnd]; len(header) > 0; {
		f, err := nextField(&header)
		if err != nil {
			return Packet{}, err
		}
		switch f.Number {
		case fieldOffset:
			p.Offset = int64(f.Value)
		case fieldSeqno:
			p.Seqno = int64(f.Value)
		case fieldLast:
			p.Last = f.Value != 0
		case fieldDataLen:
			dataLen = f.Value
		case fieldSync:
			p.Sync = f.Value != 0
		}
	}
	payload := frame[headerEnd:]
	if p.Offset < 0 || dataLen > uint64(len(payload)) {
		return Packet{}, fmt.Errorf("%w: a packet of %d bytes claims %d at offset %d", ErrMalformed, len(payload), dataLen, p.Offset)
	}
	sumsLen := len(payload) - int(dataLen)
	p.Sums, p.Data = payload[:sumsLen], payload[sumsLen:]
	return p, nil
}

func nextField(message *[]byte) (wire.Field, error) {
	f, err := wire.NextField(message)
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return f, err
}
