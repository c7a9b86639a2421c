package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tuskfs/tuskfs/blocks/checksum"
)

const (
	// stride is about how many bytes a pass over a whole replica takes at a time.
	stride = 256 << 10
	// sectorSize is the unit in which a disk loses writes.
	sectorSize = 512
)

// strideBuffers hold a whole number of chunks, and their checksums.
func strideBuffers(scheme checksum.Scheme, length int64) (data, sums []byte) {
	size := min(length, max(int64(scheme.ChunkSize), scheme.ChunkStart(stride)))
	return make([]byte, size), make([]byte, scheme.SumsLen(size))
}

// salvage finds the longest start of an open replica that its checksums vouch for. It reads it all, because a power
// loss keeps any subset of what was not synced.
func (f *files) salvage() (length int64, tail uint32, err error) {
	if err := f.readHeader(); errors.Is(err, errNoHeader) {
		return 0, 0, nil
	} else if err != nil {
		return 0, 0, err
	}
	size, dataErr := f.data.Size()
	metaSize, metaErr := f.meta.Size()
	if err := errors.Join(dataErr, metaErr); err != nil {
		return 0, 0, err
	}
	if f.scheme.Type == checksum.None {
		if metaSize > headerLen {
			return 0, 0, fmt.Errorf("%w: it has checksums, and its header says that it has none", ErrCorrupt)
		}
		return size, 0, nil
	}
	size = min(size, (metaSize-headerLen)/int64(f.scheme.Width())*int64(f.scheme.ChunkSize))
	data, sums := strideBuffers(f.scheme, size)
	for ; length < size; length += int64(len(data)) {
		data = data[:min(int64(len(data)), size-length)]
		sums = sums[:f.scheme.SumsLen(int64(len(data)))]
		if err := errors.Join(readFull(f.data, data, length), readFull(f.meta, sums, f.slot(length))); err != nil {
			return 0, 0, err
		}
		if mismatch, ok := errors.AsType[*checksum.MismatchError](f.scheme.Verify(data, sums, length)); ok {
			at := mismatch.Offset - length
			chunk := data[at:min(at+int64(f.scheme.ChunkSize), int64(len(data)))]
			return f.salvageChunk(chunk, mismatch.Offset, binary.BigEndian.Uint32(sums[f.scheme.SumsLen(at):]))
		}
	}
	tail, err = f.readTail(length)
	return length, tail, err
}

// salvageChunk ends the replica in its first chunk that does not match, whose stored CRC may be of a shorter length.
func (f *files) salvageChunk(chunk []byte, offset int64, stored uint32) (length int64, tail uint32, err error) {
	crcs := make([]uint32, len(chunk)+1) // Of each length.
	for i := range chunk {
		crcs[i+1] = f.scheme.Extend(crcs[i], chunk[i:i+1])
	}
	kept := vouchedLength(crcs, stored)
	if kept > 0 {
		return offset + int64(kept), crcs[kept], nil
	}
	// Damage must not pass for a lost write: lease recovery would cut the good replicas to match.
	if kept < 0 && len(chunk) == f.scheme.ChunkSize && !looksUnwritten(chunk, offset, stored) {
		return 0, 0, errors.Join(ErrCorrupt, &checksum.MismatchError{Offset: offset})
	}
	tail, err = f.readTail(offset)
	return offset, tail, err
}

// vouchedLength is the length whose CRC is stored, or -1. A CRC that was torn while it replaced another starts as one
// and ends as the other. Both cover all that was synced, so the larger part decides.
func vouchedLength(crcs []uint32, stored uint32) int {
	longest := func(mask uint32) int {
		for length, crc := range slices.Backward(crcs) {
			if crc&mask == stored&mask {
				return length
			}
		}
		return -1
	}
	if whole := longest(0xffffffff); whole >= 0 {
		return whole
	}
	for _, larger := range []uint32{0xffffff00, 0x00ffffff, 0xffff0000} {
		if length := longest(larger); length > 0 && longest(^larger) > 0 {
			return length
		}
	}
	return -1
}

// looksUnwritten tells whether a chunk or its CRC has zeros where a write that never arrived would leave them.
func looksUnwritten(chunk []byte, offset int64, stored uint32) bool {
	for end := sectorSize - int(offset%sectorSize); end < len(chunk); end += sectorSize {
		if chunk[end-1] == 0 {
			return true
		}
	}
	return chunk[len(chunk)-1] == 0 || stored>>24 == 0 || stored&0xff == 0
}
