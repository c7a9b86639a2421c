// Package segment reads and writes the files that hold a log's records.
//
// A segment is a header and then frames. Numbers are big-endian.
//
//	header  "TUSKEDIT" | version u32 | salt u32 | first txid u64 | epoch u64 | CRC32C u32
//	frame   magic u32 | length u32 | count u32 | first txid u64 | epoch u64 |
//	        committed txid u64 | CRC32C of records u32 | CRC32C of all before u32 | records
//
// A frame is synced before the next is written. So a bad frame with a good one
// after it is damage, and any other bad frame is a torn tail.
//
// The checksum of a frame's header starts from the file's random salt, so that
// no record can pose as a frame. A reader can thus find a frame from any
// offset, and finds a txid by bisection, with no index.
package segment

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"strconv"

	"github.com/tuskfs/tuskfs/journal/disk"
)

const (
	fileMagic        = "TUSKEDIT"
	formatVersion    = 1
	headerBytes      = 36
	frameMagic       = "\xf7FRM"
	frameHeaderBytes = 44

	// MaxFrameBytes bounds the records of one frame.
	MaxFrameBytes = 1 << 20
)

// ErrCorrupt marks damage to synced data.
var ErrCorrupt = errors.New("damaged segment")

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	namePattern = regexp.MustCompile(`^edits_(?:inprogress_(\d{19})|(\d{19})-(\d{19}))$`)
	order       = binary.BigEndian
)

// OpenName is the file name of the segment that is being written.
func OpenName(first Txid) string { return fmt.Sprintf("edits_inprogress_%019d", first) }

// FinalName is the file name of a finalized segment.
func FinalName(first, last Txid) string { return fmt.Sprintf("edits_%019d-%019d", first, last) }

// ParseName undoes [OpenName], for which last is 0, and [FinalName].
func ParseName(name string) (first, last Txid, ok bool) {
	match := namePattern.FindStringSubmatch(name)
	if match == nil {
		return 0, 0, false
	}
	number := func(digits string) Txid {
		n, _ := strconv.ParseUint(digits, 10, 64) // Nineteen digits fit, and none give 0.
		return Txid(n)
	}
	return number(match[1] + match[2]), number(match[3]), true
}

// Header describes a segment. All its records come from the writer of one epoch.
type Header struct {
	First Txid
	Epoch Epoch
	Salt  uint32 // Random.
}

func (h Header) encode() []byte {
	b := order.AppendUint32([]byte(fileMagic), formatVersion)
	b = order.AppendUint32(b, h.Salt)
	b = order.AppendUint64(b, uint64(h.First))
	b = order.AppendUint64(b, uint64(h.Epoch))
	return order.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

func readHeader(f disk.File, path string) (Header, error) {
	b := make([]byte, headerBytes)
	if _, err := f.ReadAt(b, 0); err != nil && !errors.Is(err, io.EOF) {
		return Header{}, err
	}
	if string(b[:8]) != fileMagic || order.Uint32(b[32:]) != crc32.Checksum(b[:32], castagnoli) {
		return Header{}, fmt.Errorf("%w: %s has no TuskFS header (Apache's edit logs cannot be read)", ErrCorrupt, path)
	}
	if version := order.Uint32(b[8:]); version != formatVersion {
		return Header{}, fmt.Errorf("%s has format version %d, and this build reads version %d", path, version, formatVersion)
	}
	return Header{Salt: order.Uint32(b[12:]), First: Txid(order.Uint64(b[16:])), Epoch: Epoch(order.Uint64(b[24:]))}, nil
}

// A frame is the records of one sync.
type frame struct {
	size      int // Of the records.
	first     Txid
	next      Txid
	committed Txid
	checksum  uint32
}

func (h Header) appendFrame(b []byte, first, count, committed Txid, records Packed) []byte {
	start := len(b)
	b = order.AppendUint32(append(b, frameMagic...), uint32(len(records)))
	b = order.AppendUint32(b, uint32(count))
	b = order.AppendUint64(b, uint64(first))
	b = order.AppendUint64(b, uint64(h.Epoch))
	b = order.AppendUint64(b, uint64(committed))
	b = order.AppendUint32(b, crc32.Checksum(records, castagnoli))
	b = order.AppendUint32(b, crc32.Update(h.Salt, castagnoli, b[start:]))
	return append(b, records...)
}

func (h Header) parseFrame(b []byte) (frame, bool) {
	if len(b) < frameHeaderBytes || order.Uint32(b[40:]) != crc32.Update(h.Salt, castagnoli, b[:40]) {
		return frame{}, false
	}
	first, size := Txid(order.Uint64(b[12:])), order.Uint32(b[4:])
	return frame{
		size:      int(size),
		first:     first,
		next:      first + Txid(order.Uint32(b[8:])),
		committed: Txid(order.Uint64(b[28:])),
		checksum:  order.Uint32(b[36:]),
	}, string(b[:4]) == frameMagic && size <= MaxFrameBytes
}
