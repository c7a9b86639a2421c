package segment

import (
	"encoding/binary"
	"iter"
	"math"
)

// Txid numbers the records of a log, from 1, without gaps.
type Txid uint64

// Epoch numbers the writers of a log. A higher one fences all lower ones.
type Epoch uint64

// Record is one entry of a log.
type Record struct {
	Txid Txid
	// Marker is set on the record with which a writer begins. It has no data.
	Marker bool
	Data   []byte
}

const (
	lengthBytes  = 4
	markerLength = math.MaxUint32
)

// Packed is consecutive records as frames and messages hold them: each is a
// big-endian uint32 length and its data. A marker is the length 0xFFFFFFFF.
type Packed []byte

// Append adds a record. Its txid follows from its position.
func (p Packed) Append(r Record) Packed {
	if r.Marker {
		return binary.BigEndian.AppendUint32(p, markerLength)
	}
	return append(binary.BigEndian.AppendUint32(p, uint32(len(r.Data))), r.Data...)
}

// Cut splits p after n records, or after as many whole ones as it has, and says how many.
func (p Packed) Cut(n uint64) (head, rest Packed, count uint64) {
	for rest = p; count < n && len(rest) >= lengthBytes; count++ {
		size := uint64(binary.BigEndian.Uint32(rest))
		if size == markerLength {
			size = 0
		}
		if size > uint64(len(rest)-lengthBytes) {
			break
		}
		rest = rest[lengthBytes+size:]
	}
	end := len(p) - len(rest)
	return p[:end:end], rest, count
}

// Count gives the number of records, and whether they make up all of p.
func (p Packed) Count() (n Txid, whole bool) {
	_, rest, count := p.Cut(math.MaxUint64)
	return Txid(count), len(rest) == 0
}

// Between gives the records from..to of p, whose own first txid is first.
func (p Packed) Between(first, from, to Txid) Packed {
	from = max(from, first)
	if to < from {
		return nil
	}
	_, rest, _ := p.Cut(uint64(from - first))
	head, _, _ := rest.Cut(uint64(to - from + 1))
	return head
}

// All yields the records, numbered from first. Their data points into p.
func (p Packed) All(first Txid) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for txid, left := first, p; ; txid++ {
			head, rest, count := left.Cut(1)
			if count == 0 {
				return
			}
			record := Record{Txid: txid, Marker: binary.BigEndian.Uint32(head) == markerLength}
			if !record.Marker {
				record.Data = head[lengthBytes:]
			}
			if !yield(record) {
				return
			}
			left = rest
		}
	}
}
