// Package checksum guards a block's bytes with one CRC per chunk, on the wire and on disk alike.
package checksum

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// Type is a kind of CRC. The numbers are those of Hadoop's protocols and checksum files.
type Type uint8

// The kinds of CRC.
const (
	None Type = iota
	CRC32
	CRC32C
)

// MaxChunkSize is the most bytes that one CRC may cover.
const MaxChunkSize = 8 << 20

// Default is the scheme that clients use unless told otherwise.
var Default = Scheme{Type: CRC32C, ChunkSize: 512}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Scheme cuts data into chunks, the last of which may be short, and gives each a big-endian CRC.
type Scheme struct {
	Type      Type
	ChunkSize int
}

// Validate refuses a scheme that the other methods cannot work with.
func (s Scheme) Validate() error {
	if s.Type > CRC32C {
		return fmt.Errorf("unknown checksum type %d", s.Type)
	}
	if s.ChunkSize < 1 || s.ChunkSize > MaxChunkSize {
		return fmt.Errorf("%d bytes per checksum is outside 1 to %d", s.ChunkSize, MaxChunkSize)
	}
	return nil
}

// Width is the size of one CRC.
func (s Scheme) Width() int {
	if s.Type == None {
		return 0
	}
	return crc32.Size
}

// SumsLen is the size of the CRCs of dataLen bytes.
func (s Scheme) SumsLen(dataLen int64) int64 {
	chunk := int64(s.ChunkSize)
	return (dataLen + chunk - 1) / chunk * int64(s.Width())
}

// ChunkStart is the offset of the chunk that holds the byte at offset.
func (s Scheme) ChunkStart(offset int64) int64 { return offset - offset%int64(s.ChunkSize) }

// Extend gives the CRC of a chunk that has grown by data. An empty chunk's CRC is 0.
func (s Scheme) Extend(crc uint32, data []byte) uint32 { return crc32.Update(crc, s.table(), data) }

// Append adds the CRCs of data to sums.
func (s Scheme) Append(sums, data []byte) []byte {
	if s.Type == None {
		return sums
	}
	table := s.table()
	for len(data) > 0 {
		n := min(s.ChunkSize, len(data))
		sums = binary.BigEndian.AppendUint32(sums, crc32.Update(0, table, data[:n]))
		data = data[n:]
	}
	return sums
}

// Verify checks data, which lies at offset in its block, against sums. It fails only with a *MismatchError.
func (s Scheme) Verify(data, sums []byte, offset int64) error {
	if int64(len(sums)) != s.SumsLen(int64(len(data))) {
		return &MismatchError{Offset: offset}
	}
	table := s.table()
	for ; len(sums) > 0; sums = sums[crc32.Size:] {
		n := min(s.ChunkSize, len(data))
		if crc32.Update(0, table, data[:n]) != binary.BigEndian.Uint32(sums) {
			return &MismatchError{Offset: offset}
		}
		data, offset = data[n:], offset+int64(n)
	}
	return nil
}

func (s Scheme) table() *crc32.Table {
	if s.Type == CRC32 {
		return crc32.IEEETable
	}
	return castagnoli
}

// A MismatchError names the first chunk whose CRC is wrong or missing.
type MismatchError struct{ Offset int64 }

func (e *MismatchError) Error() string {
	return fmt.Sprintf("checksum error in the chunk at offset %d", e.Offset)
}
