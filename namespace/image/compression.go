package image

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compression says how an image's sections are stored.
type Compression uint8

// The compressions.
const (
	None Compression = iota
	Zstd
	Gzip
)

func (c Compression) check() error {
	if c > Gzip {
		return fmt.Errorf("%w: unknown compression %d", ErrFormat, c)
	}
	return nil
}

// Coders are made for each section, so that an idle NameNode holds none of their buffers.
func (c Compression) compress(section []byte) ([]byte, error) {
	if len(section) > maxFrame/2 {
		return nil, fmt.Errorf("a section of %d bytes is too large for an image", len(section))
	}
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch c {
	case Zstd:
		w, err = zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<18))
	case Gzip:
		w, err = gzip.NewWriterLevel(&out, gzip.BestSpeed)
	default:
		return section, c.check()
	}
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(section); err != nil {
		return nil, err
	}
	err = w.Close()
	return out.Bytes(), err
}

func (c Compression) decompress(stored []byte) ([]byte, error) {
	switch c {
	case Zstd:
		r, err := zstd.NewReader(bytes.NewReader(stored), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxFrame))
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return readSection(r)
	case Gzip:
		r, err := gzip.NewReader(bytes.NewReader(stored))
		if err != nil {
			return nil, err
		}
		return readSection(r)
	default:
		return stored, nil
	}
}

func readSection(r io.Reader) ([]byte, error) {
	section, err := io.ReadAll(io.LimitReader(r, maxFrame+1))
	if len(section) > maxFrame {
		return nil, fmt.Errorf("a section expands to more than %d bytes", maxFrame)
	}
	return section, err
}
