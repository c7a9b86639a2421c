// Package ipc speaks Hadoop RPC, version 9 with simple authentication, at both ends.
//
// A connection opens with "hrpc", the version, a service class and an authentication byte. Frames follow:
//
//	request:  length (4, big-endian) | RpcRequestHeader | RequestHeader | message
//	response: length (4, big-endian) | RpcResponseHeader | message, on success
//
// Each part has a varint length before it. Many calls are in flight at once, and replies come in any order.
package ipc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	magic    = "hrpc"
	version  = 9
	authNone = 0
	authSASL = 0xdf

	invalidCallID = -1
	contextCallID = -3
	pingCallID    = -4
	saslCallID    = -33

	lengthSize = 4
	readBuffer = 16 << 10
	// usualHeader is room enough for most headers.
	usualHeader = 128

	// MaxRequest is the size of the largest request that a server takes.
	MaxRequest = 16 << 20
	// MaxResponse is the size of the largest response that a client takes, as in Hadoop.
	MaxResponse = 128 << 20
)

var errFrameSize = errors.New("RPC frame is too large")

// readFrame returns the next frame's content, which is valid until the next read.
func readFrame(r *bufio.Reader, limit uint32, account *account) ([]byte, error) {
	prefix, err := r.Peek(lengthSize)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(prefix)
	if length > limit {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", errFrameSize, length, limit)
	}
	size := lengthSize + int(length)
	if size > r.Size() {
		return readLargeFrame(r, size, account)
	}
	frame, err := r.Peek(size)
	if err != nil {
		return nil, err
	}
	_, err = r.Discard(size)
	return frame[lengthSize:], err
}

// readLargeFrame takes memory as the bytes arrive, and not by the length that was claimed.
func readLargeFrame(r io.Reader, size int, account *account) ([]byte, error) {
	var frame []byte
	defer func() { account.add(-len(frame)) }()
	for len(frame) < size {
		have := len(frame)
		more := min(max(have, readBuffer), size-have)
		account.add(more)
		frame = append(make([]byte, 0, have+more), frame...)[:have+more]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			return nil, err
		}
	}
	return frame[lengthSize:], nil
}

// frameBuffered tells whether readFrame would return without waiting.
func frameBuffered(r *bufio.Reader) bool {
	if r.Buffered() < lengthSize {
		return false
	}
	prefix, _ := r.Peek(lengthSize)
	return int64(binary.BigEndian.Uint32(prefix)) <= int64(r.Buffered()-lengthSize)
}

// takeMessage decodes what is left of a frame after its headers.
func takeMessage(frame []byte, message proto.Message) error {
	f, _ := fieldsOf(frame)
	if f.err == nil {
		f.err = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(f.rest, message)
	}
	if f.err != nil {
		return f.check(string(proto.MessageName(message).Name()), 0)
	}
	return nil
}

// itemsIn counts the messages and list entries that takeMessage would make.
func itemsIn(frame []byte, message proto.Message) int {
	f, _ := fieldsOf(frame)
	return f.items(message.ProtoReflect().Descriptor())
}

func (f *fields) items(message protoreflect.MessageDescriptor) (count int) {
	for count <= maxRequestItems && f.next() {
		number, kind := protowire.DecodeTag(f.tag)
		switch field := message.Fields().ByNumber(number); {
		case field == nil:
		case field.Message() != nil && kind == protowire.BytesType:
			count += 1 + (&fields{rest: f.text}).items(field.Message())
		case !field.IsList():
		case kind == protowire.BytesType && field.Kind() != protoreflect.StringKind && field.Kind() != protoreflect.BytesKind:
			count += len(f.text) // Packed numbers.
		default:
			count++
		}
	}
	return count
}

// appendFrame adds the headers, and the message unless it is nil. On an error it returns out unchanged.
func appendFrame(out []byte, message proto.Message, headers ...[]byte) ([]byte, error) {
	start := len(out)
	frame := binary.BigEndian.AppendUint32(out, 0)
	for _, header := range headers {
		frame = protowire.AppendBytes(frame, header)
	}
	if message != nil {
		var err error
		frame = protowire.AppendVarint(frame, uint64(proto.Size(message)))
		if frame, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(frame, message); err != nil {
			return out, fmt.Errorf("encode %s: %w", proto.MessageName(message).Name(), err)
		}
	}
	binary.BigEndian.PutUint32(frame[start:], uint32(len(frame)-start-lengthSize))
	return frame, nil
}
