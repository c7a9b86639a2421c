package packet

import (
	"encoding/binary"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// MaxMessage is the size of the largest request, response or ack.
	MaxMessage = 256 << 10
	// maxFields is more than a request needs for the longest pipeline, with its four lists.
	maxFields = 5 * MaxPipeline

	version = 28
)

// An Op is what a connection asks of a DataNode.
type Op uint8

// The operations that TuskFS serves.
const (
	OpWriteBlock    Op = 80
	OpReadBlock     Op = 81
	OpBlockChecksum Op = 85
	OpTransferBlock Op = 86
)

// WriteOp starts an operation, in one write.
func WriteOp(w io.Writer, op Op, request proto.Message) error {
	head := binary.BigEndian.AppendUint16(make([]byte, 0, 512), version)
	return writeAfter(w, append(head, byte(op)), request)
}

// WriteMessage sends a message with its length, in one write.
func WriteMessage(w io.Writer, m proto.Message) error { return writeAfter(w, nil, m) }

func writeAfter(w io.Writer, head []byte, m proto.Message) error {
	frame, err := AppendMessage(head, m)
	if err == nil {
		_, err = w.Write(frame)
	}
	return err
}

// AppendMessage adds a message with its length.
func AppendMessage(dst []byte, m proto.Message) ([]byte, error) {
	return proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(protowire.AppendVarint(dst, uint64(proto.Size(m))), m)
}

// A RefusedError is a DataNode's answer that an operation failed.
type RefusedError struct {
	Status       wire.Status
	FirstBadLink string // The ip:port of the DataNode at fault, if it is not the one that answered.
	Message      string
}

func (e *RefusedError) Error() string {
	if e.FirstBadLink != "" {
		return fmt.Sprintf("DataNode %s: %v: %s", e.FirstBadLink, e.Status, e.Message)
	}
	return fmt.Sprintf("%v: %s", e.Status, e.Message)
}

// ChecksumToWire describes a scheme.
func ChecksumToWire(s checksum.Scheme) *wire.Checksum {
	return wire.Checksum_builder{Type: new(wire.ChecksumType(s.Type)), BytesPerChecksum: new(uint32(s.ChunkSize))}.Build()
}

// ChecksumFromWire reads a scheme, and refuses one that is not valid.
func ChecksumFromWire(c *wire.Checksum) (checksum.Scheme, error) {
	if _, known := wire.ChecksumType_name[int32(c.GetType())]; !known {
		return checksum.Scheme{}, fmt.Errorf("unknown checksum type %d", c.GetType())
	}
	s := checksum.Scheme{Type: checksum.Type(c.GetType()), ChunkSize: int(c.GetBytesPerChecksum())}
	return s, s.Validate()
}
