// Package packed holds two copy-on-write maps whose entries lie packed in immutable strings, which keeps them
// small and hides them from the garbage collector.
//
// A map is a value, and a copy of it is a snapshot. Updates name an Owner, and change in place only those nodes
// that the same owner made. So whoever takes a snapshot must go on with a new owner.
package packed

import (
	"encoding/binary"
	"strings"
)

// Owner marks the nodes that no snapshot shares.
type Owner struct{ _ byte }

// Writer appends fields to a record.
type Writer []byte

// Uint appends a varint.
func (w Writer) Uint(n uint64) Writer { return binary.AppendUvarint(w, n) }

// Int appends a signed varint.
func (w Writer) Int(n int64) Writer { return binary.AppendVarint(w, n) }

// Text appends a length and that many bytes.
func (w Writer) Text(s string) Writer { return append(w.Uint(uint64(len(s))), s...) }

// Bytes is Text for a slice.
func (w Writer) Bytes(b []byte) Writer { return append(w.Uint(uint64(len(b))), b...) }

// usualChange is the size up to which the new part of a page or leaf is built on the stack.
const usualChange = 256

// sandwich joins three parts with one allocation.
func sandwich(before string, middle []byte, after string) string {
	var b strings.Builder
	b.Grow(len(before) + len(middle) + len(after))
	b.WriteString(before)
	b.Write(middle)
	b.WriteString(after)
	return b.String()
}

// Reader takes fields from a record. Past the record's end it gives zeros, and Overrun turns true.
type Reader struct {
	record string
	at     int
}

// Read starts at the record's first field.
func Read(record string) Reader { return Reader{record: record} }

// Uint reads a varint.
func (r *Reader) Uint() (n uint64) {
	at := r.at
	for shift := uint(0); uint(at) < uint(len(r.record)); shift += 7 {
		b := r.record[at]
		at++
		n |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			r.at = at
			return n
		}
	}
	r.at = len(r.record) + 1
	return 0
}

// Int reads a signed varint.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Text reads a length and that many bytes, which it shares with the record.
func (r *Reader) Text() string {
	if rest := r.Rest(); rest != "" && rest[0] < 0x80 && int(rest[0]) < len(rest) {
		r.at += 1 + int(rest[0])
		return rest[1 : 1+int(rest[0])]
	}
	n := r.Uint()
	if r.Overrun() || n > uint64(len(r.record)-r.at) {
		r.at = len(r.record) + 1
		return ""
	}
	r.at += int(n)
	return r.record[r.at-int(n) : r.at]
}

// Rest returns what has not been read.
func (r *Reader) Rest() string { return r.record[min(r.at, len(r.record)):] }

// More reports whether anything is left to read.
func (r *Reader) More() bool { return r.at < len(r.record) }

// Overrun reports whether a read went past the end.
func (r *Reader) Overrun() bool { return r.at > len(r.record) }
