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
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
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

	// MaxRequest is the size of the largest request that a server takes.
	MaxRequest = 16 << 20
	// MaxResponse is the size of the largest response that a client takes, as in Hadoop.
	MaxResponse = 128 << 20
)

var errFrameSize = errors.New("RPC frame is too large")

// readFrame returns the next frame's content, which is valid until the next read.
func readFrame(r *bufio.Reader, limit uint32) ([]byte, error) {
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
		// Memory grows with the bytes that arrive, not with the length that was claimed.
		var large bytes.Buffer
		if _, err := io.CopyN(&large, r, int64(size)); err != nil {
			return nil, err
		}
		return large.Bytes()[lengthSize:], nil
	}
	frame, err := r.Peek(size)
	if err != nil {
		return nil, err
	}
	_, err = r.Discard(size)
	return frame[lengthSize:], err
}

// frameBuffered tells whether readFrame would return without waiting.
func frameBuffered(r *bufio.Reader) bool {
	if r.Buffered() < lengthSize {
		return false
	}
	prefix, _ := r.Peek(lengthSize)
	return int64(binary.BigEndian.Uint32(prefix)) <= int64(r.Buffered()-lengthSize)
}

// takePart decodes the first part of a frame, and returns the rest.
func takePart(frame []byte, part proto.Message) ([]byte, error) {
	content, size := protowire.ConsumeBytes(frame)
	if size < 0 {
		return nil, fmt.Errorf("malformed %s: %w", proto.MessageName(part).Name(), protowire.ParseError(size))
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(content, part); err != nil {
		return nil, fmt.Errorf("malformed %s: %w", proto.MessageName(part).Name(), err)
	}
	return frame[size:], nil
}

// appendFrame adds a frame to out. On an error it returns out unchanged.
func appendFrame(out []byte, parts ...proto.Message) ([]byte, error) {
	start := len(out)
	frame := binary.BigEndian.AppendUint32(out, 0)
	for _, part := range parts {
		var err error
		frame = protowire.AppendVarint(frame, uint64(proto.Size(part)))
		if frame, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(frame, part); err != nil {
			return out, fmt.Errorf("encode %s: %w", proto.MessageName(part).Name(), err)
		}
	}
	binary.BigEndian.PutUint32(frame[start:], uint32(len(frame)-start-lengthSize))
	return frame, nil
}
