package ipc

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// The three headers are coded by hand, because as generated messages they cost more than the calls that they carry.
// A test holds them against the generated ones.

// requestHeader is an RpcRequestHeader. Once parsed, its bytes belong to the frame.
type requestHeader struct {
	whole    bool // It announces one whole protobuf call.
	callID   int32
	clientID []byte
	retries  int32
	trace    []byte
	context  string
	stateID  int64
	tracks   bool // stateID is sent.
}

func (h *requestHeader) append(b []byte) []byte {
	b = wire.AppendNumber(b, 1, uint64(wire.RpcKind_RPC_PROTOCOL_BUFFER))
	b = wire.AppendNumber(b, 2, uint64(wire.Operation_RPC_FINAL_PACKET))
	b = wire.AppendNumber(b, 3, protowire.EncodeZigZag(int64(h.callID)))
	b = wire.AppendText(b, 4, h.clientID)
	b = wire.AppendNumber(b, 5, protowire.EncodeZigZag(int64(h.retries)))
	if len(h.trace) > 0 {
		b = wire.AppendText(b, 6, wire.AppendText(nil, 3, h.trace))
	}
	if h.context != "" {
		b = wire.AppendText(b, 7, wire.AppendText(nil, 1, h.context))
	}
	if h.tracks {
		b = wire.AppendNumber(b, 8, uint64(h.stateID))
	}
	return b
}

func (h *requestHeader) take(frame []byte) ([]byte, error) {
	*h = requestHeader{retries: -1}
	var kind, op uint64
	f, rest := fieldsOf(frame)
	for f.next() {
		switch f.tag {
		case numberTag(1):
			kind = f.number
		case numberTag(2):
			op = f.number
		case numberTag(3):
			h.callID = f.signed()
		case textTag(4):
			h.clientID = f.text
		case numberTag(5):
			h.retries = f.signed()
		case textTag(6):
			h.trace = f.inner(3)
		case textTag(7):
			h.context = string(f.inner(1))
		case numberTag(8):
			h.stateID, h.tracks = int64(f.number), true
		}
	}
	h.whole = kind == uint64(wire.RpcKind_RPC_PROTOCOL_BUFFER) && op == uint64(wire.Operation_RPC_FINAL_PACKET)
	return rest, f.check("RpcRequestHeader", 1<<3|1<<4)
}

// appendTarget codes a RequestHeader.
func appendTarget(b []byte, protocol, method string) []byte {
	return wire.AppendNumber(wire.AppendText(wire.AppendText(b, 1, method), 2, protocol), 3, 1)
}

func takeTarget(frame []byte) (protocol, method, rest []byte, err error) {
	f, rest := fieldsOf(frame)
	for f.next() {
		switch f.tag {
		case textTag(1):
			method = f.text
		case textTag(2):
			protocol = f.text
		}
	}
	return protocol, method, rest, f.check("RequestHeader", 1<<1|1<<2|1<<3)
}

// responseHeader is an RpcResponseHeader.
type responseHeader struct {
	callID   int32
	status   wire.RpcStatus
	failure  RemoteError
	code     wire.RpcErrorCode
	clientID []byte
	retries  int32
	stateID  int64
}

func (h *responseHeader) append(b []byte) []byte {
	b = wire.AppendNumber(b, 1, uint64(uint32(h.callID)))
	b = wire.AppendNumber(b, 2, uint64(h.status))
	b = wire.AppendNumber(b, 3, version)
	if h.status != wire.RpcStatus_SUCCESS {
		b = wire.AppendText(b, 4, h.failure.Class)
		b = wire.AppendText(b, 5, h.failure.Message)
		b = wire.AppendNumber(b, 6, uint64(h.code))
	}
	if h.clientID != nil {
		b = wire.AppendText(b, 7, h.clientID)
		b = wire.AppendNumber(b, 8, protowire.EncodeZigZag(int64(h.retries)))
	}
	if h.stateID != 0 {
		b = wire.AppendNumber(b, 9, uint64(h.stateID))
	}
	return b
}

// take reads the fields that a client uses.
func (h *responseHeader) take(frame []byte) ([]byte, error) {
	*h = responseHeader{}
	f, rest := fieldsOf(frame)
	for f.next() {
		switch f.tag {
		case numberTag(1):
			h.callID = int32(f.number)
		case numberTag(2):
			h.status = wire.RpcStatus(f.number)
		case textTag(4):
			h.failure.Class = string(f.text)
		case textTag(5):
			h.failure.Message = string(f.text)
		case numberTag(9):
			h.stateID = int64(f.number)
		}
	}
	return rest, f.check("RpcResponseHeader", 1<<1|1<<2)
}

func numberTag(field protowire.Number) uint64 {
	return protowire.EncodeTag(field, protowire.VarintType)
}

func textTag(field protowire.Number) uint64 { return protowire.EncodeTag(field, protowire.BytesType) }

// fields steps through an encoded message.
type fields struct {
	rest []byte
	seen uint64 // A bit for each field number.
	err  error

	tag, number uint64
	text        []byte
}

// fieldsOf opens the first part of a frame, and returns the rest.
func fieldsOf(frame []byte) (fields, []byte) {
	content, size := protowire.ConsumeBytes(frame)
	if size < 0 {
		return fields{err: protowire.ParseError(size)}, nil
	}
	return fields{rest: content}, frame[size:]
}

func (f *fields) next() bool {
	if len(f.rest) == 0 {
		return false
	}
	field, kind, size := protowire.ConsumeTag(f.rest)
	if size > 0 {
		switch f.rest = f.rest[size:]; kind {
		case protowire.VarintType:
			f.number, size = protowire.ConsumeVarint(f.rest)
		case protowire.BytesType:
			f.text, size = protowire.ConsumeBytes(f.rest)
		default:
			size = protowire.ConsumeFieldValue(field, kind, f.rest)
		}
	}
	if size < 0 {
		f.err = protowire.ParseError(size)
		return false
	}
	f.rest, f.tag, f.seen = f.rest[size:], protowire.EncodeTag(field, kind), f.seen|1<<uint(field)
	return true
}

func (f *fields) signed() int32 { return int32(protowire.DecodeZigZag(uint64(uint32(f.number)))) }

// inner returns a text of the message that is the current field.
func (f *fields) inner(field protowire.Number) (text []byte) {
	message := fields{rest: f.text}
	for message.next() {
		if message.tag == textTag(field) {
			text = message.text
		}
	}
	f.err = errors.Join(f.err, message.err)
	return text
}

func (f *fields) check(message string, required uint64) error {
	switch {
	case f.err != nil:
		return fmt.Errorf("malformed %s: %w", message, f.err)
	case f.seen&required != required:
		return fmt.Errorf("malformed %s: a required field is missing", message)
	}
	return nil
}
