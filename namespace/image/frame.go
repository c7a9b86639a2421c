package image

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/vmihailenco/msgpack/v5"
)

const (
	magic       = "TUSKFSIM"
	apacheMagic = "HDFSIMG1"
	// version covers the frames, the header, and the records inside the sections.
	version = 1
	// maxFrame bounds a section, before and after compression. Sections end soon after 1 MiB.
	maxFrame  = 16 << 20
	frameHead = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers the position, so that a frame which is lost or repeated is noticed.
func checksum(position uint32, body []byte) uint32 {
	head := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, position), uint32(len(body)))
	return crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, body)
}

type frameWriter struct {
	w        io.Writer
	position uint32
}

func (f *frameWriter) start(header Header) error {
	encoded, err := msgpack.Marshal(header)
	if err != nil {
		return err
	}
	if _, err := f.w.Write(binary.BigEndian.AppendUint32([]byte(magic), version)); err != nil {
		return err
	}
	return f.write(encoded)
}

func (f *frameWriter) write(body []byte) error {
	head := binary.BigEndian.AppendUint32(nil, uint32(len(body)))
	head = binary.BigEndian.AppendUint32(head, checksum(f.position, body))
	f.position++
	if _, err := f.w.Write(head); err != nil || len(body) == 0 {
		return err
	}
	_, err := f.w.Write(body)
	return err
}

type frameReader struct {
	r        io.Reader
	position uint32
	err      error // Why sections ended early.
}

func (f *frameReader) start() (header Header, err error) {
	var lead [len(magic) + 4]byte
	if err := f.fill(lead[:]); err != nil {
		return header, err
	}
	switch found, v := string(lead[:len(magic)]), binary.BigEndian.Uint32(lead[len(magic):]); {
	case found == apacheMagic:
		return header, fmt.Errorf("%w: this is an fsimage of Apache HDFS", ErrFormat)
	case found != magic:
		return header, fmt.Errorf("%w: this is not a TuskFS image", ErrFormat)
	case v != version:
		return header, fmt.Errorf("%w: it has version %d, and this release reads version %d", ErrFormat, v, version)
	}
	encoded, err := f.read()
	if err != nil {
		return header, err
	}
	// Unmarshal shares decoders, whose buffers grow with each length that is claimed and are never given back.
	if err := msgpack.NewDecoder(bytes.NewReader(encoded)).Decode(&header); err != nil {
		return Header{}, corrupt(err)
	}
	return header, header.Compression.check()
}

// fill tells an image that is cut short from a reader that fails.
func (f *frameReader) fill(buf []byte) error {
	_, err := io.ReadFull(f.r, buf)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends in frame %d", ErrCorrupt, f.position)
	}
	return err
}

func (f *frameReader) read() ([]byte, error) {
	var head [frameHead]byte
	if err := f.fill(head[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(head[:])
	if length > maxFrame {
		return nil, fmt.Errorf("%w: frame %d claims %d bytes", ErrCorrupt, f.position, length)
	}
	body := make([]byte, length)
	if err := f.fill(body); err != nil {
		return nil, err
	}
	if checksum(f.position, body) != binary.BigEndian.Uint32(head[4:]) {
		return nil, fmt.Errorf("%w: frame %d fails its checksum", ErrCorrupt, f.position)
	}
	f.position++
	return body, nil
}

// sections yields the frames up to the end frame, after which the stream must end.
func (f *frameReader) sections(yield func([]byte) bool) {
	for {
		var body []byte
		if body, f.err = f.read(); f.err != nil {
			return
		}
		if len(body) == 0 {
			break
		}
		if !yield(body) {
			return
		}
	}
	if _, err := io.ReadFull(f.r, make([]byte, 1)); err == nil {
		f.err = fmt.Errorf("%w: bytes follow its end", ErrCorrupt)
	} else if !errors.Is(err, io.EOF) {
		f.err = err
	}
}
