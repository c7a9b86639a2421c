package client

import (
	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/transfer/packet"
)

// outgoing is a packet from its first byte until its ack. The data lies far enough into the buffer for the header
// and the checksums to go before it, so that the frame is one piece.
type outgoing struct {
	packet.Header
	buffer    *packet.Buffer
	dataStart int
	data      []byte // Its capacity is what the packet can take.
	frame     []byte // Set by seal.
}

func newOutgoing(scheme checksum.Scheme, offset int64, capacity int) *outgoing {
	start := packet.MaxHeaderLen + int(scheme.SumsLen(int64(capacity)))
	buffer := packet.NewBuffer(start + capacity)
	return &outgoing{Header: packet.Header{Offset: offset}, buffer: buffer, dataStart: start, data: buffer.Bytes[start : start : start+capacity]}
}

// take adds as much of p as fits, and returns the rest.
func (o *outgoing) take(p []byte) []byte {
	n := min(len(p), cap(o.data)-len(o.data))
	o.data = append(o.data, p[:n]...)
	return p[n:]
}

func (o *outgoing) full() bool { return len(o.data) == cap(o.data) }

// end is the offset in the block just past the packet's data.
func (o *outgoing) end() int64 { return o.Offset + int64(len(o.data)) }

func (o *outgoing) seal(scheme checksum.Scheme, seqno int64) {
	o.Seqno = seqno
	sumsStart := o.dataStart - int(scheme.SumsLen(int64(len(o.data))))
	sums := scheme.Append(o.buffer.Bytes[sumsStart:sumsStart], o.data)
	header := packet.AppendHeader(make([]byte, 0, packet.MaxHeaderLen), o.Header, len(sums), len(o.data))
	o.frame = o.buffer.Bytes[sumsStart-len(header) : o.dataStart+len(o.data)]
	copy(o.frame, header)
}
