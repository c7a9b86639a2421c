package packet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/journal/share"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// readAhead is the size to which a buffer grows while its connection keeps filling it.
const readAhead = 1 << 20

// A Reader takes everything from one direction of a connection. It reads ahead, and decodes in place: what a method
// returns is valid until the next call. A read that times out may be repeated.
type Reader struct {
	// Memory pays for what the buffer grows by. Set it before the first read.
	Memory share.Share

	source     io.Reader
	buffer     *Buffer
	start, end int // The unread bytes.
}

// NewReader holds no buffer until it reads.
func NewReader(source io.Reader) *Reader { return &Reader{source: source} }

// Release drops the buffer and any unread bytes. The Reader may be used again.
func (r *Reader) Release() {
	if r.buffer != nil {
		r.Memory.Give(int64(len(r.buffer.Bytes) - smallestBuffer))
		r.buffer.Release()
	}
	r.buffer, r.start, r.end = nil, 0, 0
}

// Buffered is how many bytes can be had without reading from the connection.
func (r *Reader) Buffered() int { return r.end - r.start }

// ReadOp takes the start of an operation, whose request follows as a message. It gives io.EOF at a clean end.
func (r *Reader) ReadOp() (Op, error) {
	head, err := r.take(3)
	if err != nil {
		return 0, err
	}
	if got := binary.BigEndian.Uint16(head); got != version {
		return 0, fmt.Errorf("%w: version %d, where %d is served, without SASL or encryption", ErrMalformed, got, version)
	}
	return Op(head[2]), nil
}

// ReadMessage takes one message.
func (r *Reader) ReadMessage(m proto.Message) error {
	message, err := r.message()
	if err != nil {
		return err
	}
	// A field of two bytes can decode to hundreds.
	for rest, fields := message, 0; len(rest) > 0; fields++ {
		if fields == maxFields {
			return fmt.Errorf("%w: a message has over %d fields", ErrMalformed, maxFields)
		}
		if _, err := nextField(&rest); err != nil {
			return err
		}
	}
	if err := proto.Unmarshal(message, m); err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return nil
}

// ReadResponse takes the answer to an operation. Any but a success is a *RefusedError.
func (r *Reader) ReadResponse() (*wire.BlockOpResponse, error) {
	response := new(wire.BlockOpResponse)
	if err := r.ReadMessage(response); err != nil {
		return nil, err
	}
	if response.GetStatus() != wire.Status_SUCCESS {
		return nil, &RefusedError{Status: response.GetStatus(), FirstBadLink: response.GetFirstBadLink(), Message: response.GetMessage()}
	}
	return response, nil
}

// ReadAck takes one ack, and reuses a's memory for it.
func (r *Reader) ReadAck(a *Ack) error {
	message, err := r.message()
	if err != nil {
		return err
	}
	return parseAck(message, a)
}

// ReadPacket takes one packet. It does not verify the checksums.
func (r *Reader) ReadPacket() (Packet, error) {
	var one [1]Packet
	_, _, err := r.ReadPackets(one[:])
	return one[0], err
}

// ReadPackets waits for one packet, and takes with it those that have wholly arrived, as far as there is room in into,
// and up to one marked Last. raw is all of them as they came. The caller may overwrite it.
func (r *Reader) ReadPackets(into []Packet) (packets []Packet, raw []byte, err error) {
	if err := r.fill(prefixLen); err != nil {
		return nil, nil, err
	}
	size, err := frameLen(r.unread())
	if err == nil {
		err = r.fill(size)
	}
	if err == nil {
		into[0], err = parsePacket(r.unread()[:size])
	}
	if err != nil {
		return nil, nil, err
	}
	n := 1
	for ; n < len(into) && !into[n-1].Last && r.Buffered() >= size+prefixLen; n++ {
		rest := r.unread()[size:]
		next, err := frameLen(rest)
		if err != nil || next > len(rest) {
			break // The next call reports a malformed packet.
		}
		if into[n], err = parsePacket(rest[:next]); err != nil {
			break
		}
		size += next
	}
	raw, err = r.take(size)
	return into[:n], raw, err
}

func (r *Reader) message() ([]byte, error) {
	for want := 1; ; want++ {
		if err := r.fill(want); err != nil {
			return nil, err
		}
		size, n := binary.Uvarint(r.unread()[:want])
		if n < 0 || size > MaxMessage {
			return nil, fmt.Errorf("%w: a message is over the limit of %d bytes", ErrMalformed, MaxMessage)
		}
		if n > 0 {
			frame, err := r.take(n + int(size))
			if err != nil {
				return nil, err
			}
			return frame[n:], nil
		}
	}
}

func (r *Reader) unread() []byte { return r.buffer.Bytes[r.start:r.end] }

func (r *Reader) take(n int) ([]byte, error) {
	if err := r.fill(n); err != nil {
		return nil, err
	}
	r.start += n
	return r.buffer.Bytes[r.start-n : r.start], nil
}

// fill reads until n bytes are unread.
func (r *Reader) fill(n int) error {
	for r.Buffered() < n {
		if err := r.makeRoom(n); err != nil {
			return err
		}
		got, err := r.source.Read(r.buffer.Bytes[r.end:])
		r.end += got
		if err != nil && r.Buffered() < n {
			if errors.Is(err, io.EOF) && r.Buffered() > 0 {
				return io.ErrUnexpectedEOF
			}
			return err
		}
	}
	return nil
}

// makeRoom moves the unread bytes to the front. The buffer grows only when it was filled, so a claimed length alone
// allocates nothing.
func (r *Reader) makeRoom(n int) error {
	if r.buffer == nil {
		r.buffer = NewBuffer(0)
		return nil
	}
	old := r.buffer
	if size := len(old.Bytes); r.end == size && (size < n || size < readAhead && r.Memory.Plentiful()) {
		grown := 1 << classOf(min(4*size, max(n, readAhead)))
		if err := r.Memory.Take(int64(grown - size)); err != nil {
			return err
		}
		r.buffer = NewBuffer(grown)
		defer old.Release()
	} else if r.start == 0 {
		return nil
	}
	r.start, r.end = 0, copy(r.buffer.Bytes, old.Bytes[r.start:r.end])
	return nil
}
