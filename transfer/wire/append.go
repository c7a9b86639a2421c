package wire

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// AppendNumber adds a varint field to an encoded message. It and its like are for where a profile rules out generated code.
func AppendNumber(b []byte, field, value uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, field<<3|uint64(protowire.VarintType)), value)
}

// AppendLength adds the start of a field of so many bytes.
func AppendLength(b []byte, field uint64, length int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, field<<3|uint64(protowire.BytesType)), uint64(length))
}

// AppendText adds a string, bytes or an encoded message.
func AppendText[T string | []byte](b []byte, field uint64, text T) []byte {
	return append(AppendLength(b, field, len(text)), text...)
}
