package wire

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Field is one protobuf field, decoded in place, for where generated code would allocate too much.
type Field struct {
	Number protowire.Number
	Value  uint64
	Bytes  []byte // Not nil if the field is length-delimited.
}

// NextField takes the first field off an encoded message.
func NextField(message *[]byte) (Field, error) {
	number, kind, n := protowire.ConsumeTag(*message)
	f := Field{Number: number}
	if n >= 0 {
		*message = (*message)[n:]
		switch kind {
		case protowire.VarintType:
			f.Value, n = protowire.ConsumeVarint(*message)
		case protowire.Fixed64Type:
			f.Value, n = protowire.ConsumeFixed64(*message)
		case protowire.Fixed32Type:
			var value uint32
			value, n = protowire.ConsumeFixed32(*message)
			f.Value = uint64(value)
		case protowire.BytesType:
			f.Bytes, n = protowire.ConsumeBytes(*message)
		default:
			return f, fmt.Errorf("field %d has wire type %d", number, kind)
		}
	}
	if n < 0 {
		return f, protowire.ParseError(n)
	}
	*message = (*message)[n:]
	return f, nil
}
