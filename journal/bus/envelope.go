package bus

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Every message is the msgpack array [version, trace, body]. The trace slot is
// nil, or an array of W3C traceparent strings: one batch can serve many traces.
const (
	envelopeVersion = 1
	envelopeFields  = 3
)

const (
	// MaxMessageBytes bounds an encoded message.
	MaxMessageBytes = 1 << 20
	maxNesting      = 16
)

// Errors of [Encode] and [Decode].
var (
	ErrTooLarge  = errors.New("bus message too large")
	ErrMalformed = errors.New("malformed bus message")
)

// Traced is a body that uses the trace slot.
type Traced interface{ TraceParents() *[]string }

// Encode wraps body in the envelope. A struct becomes a map by field name or
// `msgpack` tag, so it can gain fields later.
func Encode(body any) ([]byte, error) { return EncodeInto(make([]byte, 0, 256), body) }

// EncodeInto is [Encode] with a buffer to overwrite.
func EncodeInto(buffer []byte, body any) ([]byte, error) {
	out := bytes.NewBuffer(buffer[:0])
	out.Write([]byte{msgpcode.FixedArrayLow | envelopeFields, envelopeVersion})
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(out)
	encoder.UseCompactInts(true)
	var err error
	if traced, ok := body.(Traced); ok && len(*traced.TraceParents()) > 0 {
		err = encoder.Encode(*traced.TraceParents())
	} else {
		err = encoder.EncodeNil()
	}
	if err = errors.Join(err, encoder.Encode(body)); err != nil {
		return nil, fmt.Errorf("encode %T: %w", body, err)
	}
	if out.Len() > MaxMessageBytes {
		return nil, fmt.Errorf("%w: %T takes %d bytes, the limit is %d", ErrTooLarge, body, out.Len(), MaxMessageBytes)
	}
	return out.Bytes(), nil
}

// Decode fills the value that body points to from an encoded message. Unlike
// plain msgpack it trusts no claimed length, so plain slices are safe in body.
func Decode(message []byte, body any) error {
	if len(message) > MaxMessageBytes {
		return fmt.Errorf("%w: %d bytes, the limit is %d", ErrTooLarge, len(message), MaxMessageBytes)
	}
	d := decoder{msgpack.GetDecoder(), bytes.NewReader(message)}
	defer msgpack.PutDecoder(d.Decoder)
	d.Reset(d.source)
	if err := d.open(body); err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return nil
}

type decoder struct {
	*msgpack.Decoder
	source *bytes.Reader
}

func (d decoder) open(body any) error {
	if fields, err := d.DecodeArrayLen(); err != nil || fields != envelopeFields {
		return errors.New("no envelope")
	}
	if version, err := d.DecodeInt(); err != nil || version != envelopeVersion {
		return fmt.Errorf("version %d, where this build reads version %d", version, envelopeVersion)
	}
	code, _ := d.PeekCode() // A failure shows again below.
	var err error
	if traced, ok := body.(Traced); ok && (msgpcode.IsFixedArray(code) || code == msgpcode.Array16) {
		err = d.decodeMeasured(traced.TraceParents())
	} else {
		err = d.measure(0)
	}
	if err != nil {
		return err
	}
	return d.decodeMeasured(body)
}

func (d decoder) decodeMeasured(value any) error {
	start := d.source.Size() - int64(d.source.Len())
	if err := d.measure(0); err != nil {
		return err
	}
	if _, err := d.source.Seek(start, io.SeekStart); err != nil {
		return err
	}
	return d.Decode(value)
}

// measure steps over one value, which proves that all it claims to hold is there.
func (d decoder) measure(depth int) error {
	if depth > maxNesting {
		return fmt.Errorf("nested more than %d deep", maxNesting)
	}
	code, err := d.PeekCode()
	if err != nil {
		return err
	}
	var values, size int
	switch {
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		values, err = d.DecodeArrayLen()
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		values, err = d.DecodeMapLen()
		values *= 2
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		size, err = d.DecodeBytesLen()
	case msgpcode.IsExt(code):
		_, size, err = d.DecodeExtHeader()
	default:
		return d.Skip()
	}
	if err != nil {
		return err
	}
	if claimed := values + size; claimed < 0 || claimed > d.source.Len() {
		return fmt.Errorf("a length of %d with %d bytes left", claimed, d.source.Len())
	}
	for range values {
		if err := d.measure(depth + 1); err != nil {
			return err
		}
	}
	_, err = d.source.Seek(int64(size), io.SeekCurrent)
	return err
}
