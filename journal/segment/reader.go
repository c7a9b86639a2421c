package segment

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/tuskfs/tuskfs/journal/disk"
)

const (
	// readAheadBytes is the least that one read of the file asks for.
	readAheadBytes = 32 << 10
)

// Reader reads one segment, open or finalized, as it was when opened. It is
// not safe for concurrent use.
type Reader struct {
	Header
	file disk.File
	path string
	size int64

	window   []byte // The file's bytes from windowAt.
	windowAt int64

	offset    int64 // Of the next frame,
	next      Txid  // which should start at this txid.
	committed Txid
}

// Open opens the segment at path, at its first frame.
func Open(d disk.Disk, path string) (*Reader, error) {
	file, err := disk.Open(d, path)
	if err != nil {
		return nil, err
	}
	r, err := newReader(file, path)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

func newReader(file disk.File, path string) (*Reader, error) {
	header, err := readHeader(file, path)
	if err != nil {
		return nil, err
	}
	size, err := file.Size()
	return &Reader{Header: header, file: file, path: path, size: size, offset: headerBytes, next: header.First}, err
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// Next returns the next frame's records, which are valid until the next call,
// and the txid of the first. At the end, or at a torn tail, it gives io.EOF:
// the reader of a finalized segment must check that it got all that the name promises.
func (r *Reader) Next() (Txid, Packed, error) {
	b, err := r.peek(r.offset, frameHeaderBytes)
	if err != nil {
		return 0, nil, err
	}
	if f, ok := r.parseFrame(b); ok && f.first == r.next {
		records, err := r.peek(r.offset+frameHeaderBytes, f.size)
		if err != nil {
			return 0, nil, err
		}
		count, whole := Packed(records).Count()
		if len(records) == f.size && whole && count == f.next-f.first && crc32.Checksum(records, castagnoli) == f.checksum {
			r.offset += int64(frameHeaderBytes + f.size)
			r.next, r.committed = f.next, f.committed
			return f.first, records, nil
		}
	}
	_, _, found, err := r.findFrame(r.offset+1, r.size)
	switch {
	case err != nil:
		return 0, nil, err
	case found:
		return 0, nil, r.damage()
	}
	return 0, nil, io.EOF
}

func (r *Reader) damage() error {
	return fmt.Errorf("%w: %s at byte %d, txid %d", ErrCorrupt, r.path, r.offset, r.next)
}

// Read returns the records from..to, which the segment must hold. It stops
// early before a frame that would take it past maxBytes, or that is damaged.
func (r *Reader) Read(from, to Txid, maxBytes int) (Packed, error) {
	if err := r.seek(from); err != nil {
		return nil, err
	}
	var out Packed
	for r.next <= to {
		first, records, err := r.Next()
		if errors.Is(err, io.EOF) {
			err = r.damage()
		}
		records = records.Between(first, from, to)
		if len(out) > 0 && (err != nil || len(out)+len(records) > maxBytes) {
			break
		}
		if err != nil {
			return nil, err
		}
		out = append(out, records...)
	}
	return out, nil
}

// seek moves to the frame that holds txid, if its header is sound, else to one before.
func (r *Reader) seek(txid Txid) error {
	r.offset, r.next = headerBytes, r.First
	for low, high := r.offset+1, r.size; low < high && r.next < txid; {
		middle := low + (high-low)/2
		offset, f, found, err := r.findFrame(middle, high)
		if err != nil {
			return err
		}
		if !found || f.first > txid {
			high = middle
			continue
		}
		r.offset, r.next, low = offset, f.first, offset+int64(frameHeaderBytes+f.size)
		if txid < f.next {
			break
		}
	}
	return nil
}

// findFrame finds the first sound frame header that starts in from..before.
func (r *Reader) findFrame(from, before int64) (offset int64, f frame, found bool, err error) {
	for offset = from; offset < before; {
		if _, err := r.peek(offset, frameHeaderBytes); err != nil {
			return 0, frame{}, false, err
		}
		b := r.window[offset-r.windowAt:]
		if len(b) < frameHeaderBytes {
			break
		}
		if f, ok := r.parseFrame(b); ok {
			return offset, f, true, nil
		}
		skip := bytes.Index(b[1:], []byte(frameMagic)) + 1
		if skip == 0 {
			skip = len(b) - len(frameMagic) + 1
		}
		offset += int64(skip)
	}
	return 0, frame{}, false, nil
}

// peek returns n bytes at offset, or fewer at the file's end.
func (r *Reader) peek(offset int64, n int) ([]byte, error) {
	if offset < r.windowAt || offset+int64(n) > r.windowAt+int64(len(r.window)) {
		want := int(max(0, min(int64(max(n, readAheadBytes)), r.size-offset)))
		if cap(r.window) < want {
			r.window = make([]byte, want)
		}
		got, err := r.file.ReadAt(r.window[:want], offset)
		r.window, r.windowAt = r.window[:got], offset
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	b := r.window[offset-r.windowAt:]
	return b[:min(n, len(b))], nil
}
