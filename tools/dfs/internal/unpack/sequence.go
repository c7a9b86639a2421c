package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

const (
	sequenceVersion = 6
	syncMarkerBytes = 16
	syncEscape      = -1 // Stands in a record's length before a sync marker.
)

// writables prints each of Hadoop's basic types as Java does.
var writables = map[string]func(*fields) any{
	"Text":            func(f *fields) any { return f.text() },
	"NullWritable":    func(*fields) any { return "(null)" },
	"BooleanWritable": func(f *fields) any { return f.unsigned(1) != 0 },
	"ByteWritable":    func(f *fields) any { return int8(f.unsigned(1)) },
	"ShortWritable":   func(f *fields) any { return int16(f.unsigned(2)) },
	"IntWritable":     func(f *fields) any { return f.int32() },
	"LongWritable":    func(f *fields) any { return int64(f.unsigned(8)) },
	"VIntWritable":    func(f *fields) any { return f.varint() },
	"VLongWritable":   func(f *fields) any { return f.varint() },
	"FloatWritable":   func(f *fields) any { return javaFloat(float64(math.Float32frombits(uint32(f.unsigned(4)))), 32) },
	"DoubleWritable":  func(f *fields) any { return javaFloat(math.Float64frombits(f.unsigned(8)), 64) },
	"BytesWritable":   func(f *fields) any { return fmt.Sprintf("% x", f.bytes(f.int32())) },
}

// A sequence is a SequenceFile being printed, a key, a tab and a value to each line.
type sequence struct {
	fields
	out        io.Writer
	key, value func(*fields) any
	codec      codec
	marker     []byte
}

func printSequence(out io.Writer, in *bufio.Reader) error {
	s := sequence{fields: fields{in: in}, out: out, codec: plain}
	if version := s.unsigned(4) & 0xff; version != sequenceVersion {
		return fmt.Errorf("SequenceFile version %d is unsupported", version)
	}
	s.key, s.value = s.writable(), s.writable()
	compressed, inBlocks := s.unsigned(1) != 0, s.unsigned(1) != 0
	if compressed {
		s.chooseCodec(s.text())
	}
	for metadata := 2 * s.int32(); metadata > 0 && s.err == nil; metadata-- {
		s.text()
	}
	s.marker = s.bytes(syncMarkerBytes)
	for s.more() {
		length := s.int32()
		if length != syncEscape {
			keyLength := s.int32()
			s.print(s.bytes(keyLength), s.inflate(s.bytes(length-keyLength)))
			continue
		}
		if !bytes.Equal(s.bytes(syncMarkerBytes), s.marker) {
			s.fail(errors.New("the SequenceFile is corrupt: a sync marker differs"))
		}
		if inBlocks && s.more() {
			s.printBlock()
		}
	}
	return s.err
}

func (s *sequence) writable() func(*fields) any {
	class := s.text()
	read := writables[strings.TrimPrefix(class, "org.apache.hadoop.io.")]
	if read == nil {
		s.fail(fmt.Errorf("a SequenceFile of %q is unsupported: only Java can read that class", class))
	}
	return read
}

func (s *sequence) chooseCodec(class string) {
	for _, known := range codecs {
		if class == "org.apache.hadoop.io.compress."+known.class {
			s.codec = known.copy
			return
		}
	}
	s.fail(fmt.Errorf("the codec %q is unsupported", class))
}

func (s *sequence) printBlock() {
	records := s.varint()
	column := func() *fields { return fieldsOf(s.inflate(s.bytes(s.varint()))) }
	keyLengths, keys, valueLengths, values := column(), column(), column(), column()
	for ; records > 0 && s.err == nil; records-- {
		key, value := keys.bytes(keyLengths.varint()), values.bytes(valueLengths.varint())
		s.fail(errors.Join(keyLengths.err, keys.err, valueLengths.err, values.err))
		s.print(key, value)
	}
}

func (s *sequence) inflate(packed []byte) []byte {
	var contents piece
	s.fail(s.codec(&contents, bytes.NewReader(packed)))
	return contents
}

func (s *sequence) print(key, value []byte) {
	keyFields, valueFields := fieldsOf(key), fieldsOf(value)
	line := fmt.Sprintf("%v\t%v\n", s.key(keyFields), s.value(valueFields))
	if s.fail(errors.Join(keyFields.err, valueFields.err)); s.err == nil {
		_, s.err = io.WriteString(s.out, line)
	}
}

// A piece collects up to maxPiece bytes.
type piece []byte

func (p *piece) Write(data []byte) (int, error) {
	if len(*p)+len(data) > maxPiece {
		return 0, fmt.Errorf("a record or block unpacks to more than the limit of %d bytes", maxPiece)
	}
	*p = append(*p, data...)
	return len(data), nil
}

// javaFloat spells a number as Java's toString does.
func javaFloat(x float64, bits int) string {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(x))
	}
	format := byte('f')
	if size := math.Abs(x); size != 0 && (size < 1e-3 || size >= 1e7) {
		format = 'e'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(x, format, -1, bits), "e")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		digits += "E" + strings.NewReplacer("+0", "", "+", "", "-0", "-").Replace(exponent)
	}
	return digits
}
