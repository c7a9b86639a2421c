// Package unpack prints Hadoop's compressed and container files as text.
package unpack

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// maxPiece bounds a record or a compressed block, which is held in memory.
const maxPiece = 256 << 20

// A codec copies a compressed stream's contents.
type codec func(out io.Writer, in io.Reader) error

var codecs = []struct {
	suffix, class string
	copy          codec
}{
	{".gz", "GzipCodec", streamCodec(gzip.NewReader)},
	{".deflate", "DefaultCodec", streamCodec(zlib.NewReader)},
	{".deflate", "DeflateCodec", streamCodec(zlib.NewReader)},
	{".bz2", "BZip2Codec", func(out io.Writer, in io.Reader) error { return plain(out, bzip2.NewReader(in)) }},
	{".zst", "ZStandardCodec", streamCodec(openZstd)},
	{".snappy", "SnappyCodec", blockCodec(decodeSnappy)},
	{".lz4", "Lz4Codec", blockCodec(func(to, from []byte) (int, error) { return lz4.UncompressBlock(from, to) })},
}

// Text writes a file as text. Its first bytes, else its name, say how it is packed; any other file is copied.
func Text(out io.Writer, file io.Reader, name string) error {
	in := bufio.NewReader(file)
	magic, err := in.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	suffix := path.Ext(name)
	switch {
	case len(magic) == 0:
		return nil
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		suffix = ".gz"
	case len(magic) == 4 && bytes.HasPrefix(magic, []byte("SEQ")) && magic[3] <= sequenceVersion:
		return printSequence(out, in)
	case string(magic) == "Obj\x01":
		return printAvro(out, in)
	}
	for _, known := range codecs {
		if known.suffix == suffix {
			return known.copy(out, in)
		}
	}
	return plain(out, in)
}

func plain(out io.Writer, in io.Reader) error {
	_, err := io.Copy(out, in)
	return err
}

func streamCodec[R io.ReadCloser](open func(io.Reader) (R, error)) codec {
	return func(out io.Writer, in io.Reader) error {
		contents, err := open(in)
		if err != nil {
			return err
		}
		return errors.Join(plain(out, contents), contents.Close())
	}
}

func openZstd(in io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxPiece))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func decodeSnappy(to, from []byte) (int, error) {
	size, err := snappy.DecodedLen(from)
	if err != nil || size > len(to) {
		return 0, snappy.ErrCorrupt
	}
	_, err = snappy.Decode(to, from)
	return size, err
}

// blockCodec reads Hadoop's own framing: a block's plain length, then sized chunks until they add up to it.
func blockCodec(decode func(to, from []byte) (int, error)) codec {
	return func(out io.Writer, in io.Reader) error {
		frames := fields{in: bufio.NewReader(in)}
		for frames.more() {
			block := make([]byte, frames.size(frames.int32()))
			for filled := 0; filled < len(block) && frames.err == nil; {
				if chunk := frames.bytes(frames.int32()); frames.err == nil {
					var n int
					n, frames.err = decode(block[filled:], chunk)
					filled += n
				}
			}
			if frames.err == nil {
				_, frames.err = out.Write(block)
			}
		}
		return frames.err
	}
}

// fields reads Hadoop's encodings. After its first error it gives zeros.
type fields struct {
	in  *bufio.Reader
	err error
}

func fieldsOf(data []byte) *fields {
	return &fields{in: bufio.NewReaderSize(bytes.NewReader(data), 16)}
}

func (f *fields) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *fields) more() bool {
	_, err := f.in.Peek(1)
	if !errors.Is(err, io.EOF) {
		f.fail(err)
	}
	return err == nil && f.err == nil
}

func (f *fields) size(claimed int64) int {
	if claimed < 0 || claimed > maxPiece {
		f.fail(fmt.Errorf("a length of %d is not between 0 and the limit of %d bytes", claimed, maxPiece))
	}
	if f.err != nil {
		return 0
	}
	return int(claimed)
}

func (f *fields) bytes(n int64) []byte {
	data := make([]byte, f.size(n))
	if _, err := io.ReadFull(f.in, data); errors.Is(err, io.EOF) {
		f.fail(io.ErrUnexpectedEOF)
	} else {
		f.fail(err)
	}
	return data
}

// unsigned reads a big-endian number of up to eight bytes.
func (f *fields) unsigned(width int) uint64 {
	var number [8]byte
	copy(number[8-width:], f.bytes(int64(width)))
	return binary.BigEndian.Uint64(number[:])
}

func (f *fields) int32() int64 { return int64(int32(f.unsigned(4))) }

// varint reads a number whose first byte is either its value, or its sign and width.
func (f *fields) varint() int64 {
	switch first := int(int8(f.unsigned(1))); {
	case first >= -112:
		return int64(first)
	case first >= -120:
		return int64(f.unsigned(-112 - first))
	default:
		return ^int64(f.unsigned(-120 - first))
	}
}

func (f *fields) text() string { return string(f.bytes(f.varint())) }
