package packed

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// A leaf is a run of entries in key order. Each key is coded against the one before it, because neighbouring
// names share long beginnings and endings:
//
//	bytes shared at the start | bytes shared at the end | the middle | the value
const (
	splitAbove = 320 // Bytes in a leaf. Every lookup scans one, and every update copies one.
	// A leaf of long entries grows further, until it has enough of them to be worth its own key and pointers.
	fewEntries  = 12
	largestLeaf = 4 * splitAbove
	mergeBelow  = splitAbove / 4
	usualKey    = 128 // Keys up to this length are decoded on the stack.
)

// nextKey reads an entry's key, and builds it in place of the previous one.
func nextKey(r *Reader, key []byte) []byte {
	key, _ = nextKeyAndHead(r, key)
	return key
}

// nextKeyAndHead also returns how many bytes the two keys share at the start.
func nextKeyAndHead(r *Reader, key []byte) ([]byte, int) {
	var head, tail uint64
	var middle string
	if rest := r.Rest(); len(rest) >= 3 && rest[0]|rest[1]|rest[2] < 0x80 && int(rest[2]) <= len(rest)-3 {
		head, tail, middle = uint64(rest[0]), uint64(rest[1]), rest[3:3+int(rest[2])] // Three varints of one byte.
		r.at += 3 + len(middle)
	} else {
		head, tail, middle = r.Uint(), r.Uint(), r.Text()
	}
	old := uint64(len(key))
	if head > old || tail > old-head {
		r.at = len(r.record) + 1
		return key, 0
	}
	if length := head + uint64(len(middle)) + tail; length != old {
		if length > old {
			key = append(key, make([]byte, length-old)...)
		}
		copy(key[length-tail:], key[old-tail:old])
		key = key[:length]
	}
	if len(middle) == 1 {
		key[head] = middle[0]
	} else {
		copy(key[head:], middle)
	}
	return key, int(head)
}

// A matcher compares a leaf's keys, one after another, with one target, for as long as they are below it.
// A key that shares more with the one before than that one shared with the target is below too, without a look.
type matcher struct{ shared int }

func (m *matcher) compare(key []byte, head int, target []byte) int {
	if head > m.shared {
		return -1
	}
	m.shared = head + sharedStart(key[head:], target[head:])
	if m.shared == len(key) || m.shared == len(target) {
		return cmp.Compare(len(key), len(target))
	}
	return cmp.Compare(key[m.shared], target[m.shared])
}

// appendKey codes key against the one before it.
func appendKey(w Writer, previous, key []byte) Writer {
	head := sharedStart(previous, key)
	tail, most := 0, min(len(previous), len(key))-head
	for tail < most && previous[len(previous)-1-tail] == key[len(key)-1-tail] {
		tail++
	}
	return w.Uint(uint64(head)).Uint(uint64(tail)).Bytes(key[head : len(key)-tail])
}

func sharedStart(a, b []byte) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// between returns the shortest key above low and not above high.
func between(low, high []byte) string { return string(high[:sharedStart(low, high)+1]) }

// seek returns the leaf's first entry from start on. It builds the key in the empty buffer given.
func seek(leaf string, start, buffer []byte) (key []byte, value string, ok bool) {
	key = buffer
	var m matcher
	for r := Read(leaf); r.More(); {
		var head int
		key, head = nextKeyAndHead(&r, key)
		if value = r.Text(); m.compare(key, head, start) >= 0 {
			return key, value, true
		}
	}
	return nil, "", false
}

// change is one update of a Sorted.
type change struct {
	key, value []byte
	remove     bool
}

// splice returns the leaf with the change made, and the offset of the changed entry if it is now the last.
func splice(leaf string, c change) (changed string, lastAt int) {
	previous, key := make([]byte, 0, usualKey), make([]byte, 0, usualKey)
	r, cut, follows := Read(leaf), 0, false
	var m matcher
	for r.More() && !follows {
		var head int
		key, head = nextKeyAndHead(&r, key)
		order := m.compare(key, head, c.key)
		if follows = order > 0; !follows {
			r.Text()
		}
		if order < 0 {
			previous, cut = append(previous[:0], key...), r.at
		}
	}
	w := make(Writer, 0, usualChange)
	if !c.remove {
		w = appendKey(w, previous, c.key).Bytes(c.value)
		previous = c.key
	}
	if follows {
		w = appendKey(w, previous, key)
	} else {
		lastAt = cut
	}
	return sandwich(leaf[:cut], w, r.Rest()), lastAt
}

func overfull(leaf string) bool {
	if len(leaf) <= splitAbove || len(leaf) > largestLeaf {
		return len(leaf) > largestLeaf
	}
	r := Read(leaf)
	for range fewEntries {
		r.Uint()
		r.Uint()
		r.Text()
		r.Text()
	}
	return r.More()
}

// split cuts a leaf before its first entry at or past the offset, or else before its last. It fails on a single entry.
func split(leaf string, offset int) (left, lowest, right string, ok bool) {
	previous, key := make([]byte, 0, usualKey), make([]byte, 0, usualKey)
	for r := Read(leaf); r.More(); {
		start := r.at
		previous = append(previous[:0], key...)
		key = nextKey(&r, key)
		fromValue := r.Rest()
		if r.Text(); start > 0 && (start >= offset || !r.More()) {
			// The left half is copied so as not to pin the whole.
			return strings.Clone(leaf[:start]), between(previous, key), sandwich("", appendKey(nil, nil, key), fromValue), true
		}
	}
	return "", "", "", false
}

// join returns one leaf with the entries of two neighbours.
func join(left, right string) string {
	var last []byte
	for r := Read(left); r.More(); r.Text() {
		last = nextKey(&r, last)
	}
	r := Read(right)
	first := nextKey(&r, nil)
	return sandwich(left, appendKey(nil, last, first), r.Rest())
}

// Run is a checked sequence of leaves, from which a Sorted can be built.
type Run struct {
	leaves []string
	bounds []bound
	last   []byte
}

// Add appends a leaf from Sorted.Leaves. It refuses one that is malformed or out of order.
func (run *Run) Add(leaf string) bool {
	var lowest string
	key := make([]byte, 0, usualKey)
	r := Read(leaf)
	for first := true; first || r.More(); first = false {
		key = nextKey(&r, key)
		if r.Text(); r.Overrun() || bytes.Compare(key, run.last) <= 0 {
			return false
		}
		if first && len(run.leaves) == 0 {
			lowest = string(key) // Another run may come to stand before this one.
		} else if first {
			lowest = between(run.last, key)
		}
		run.last = append(run.last[:0], key...)
	}
	run.leaves, run.bounds = append(run.leaves, leaf), append(run.bounds, boundOf(lowest))
	return true
}

// Extend appends another run. It refuses one that is out of order.
func (run *Run) Extend(next *Run) bool {
	if len(next.leaves) == 0 {
		return true
	}
	if next.bounds[0].key <= string(run.last) {
		return false
	}
	run.leaves, run.bounds = append(run.leaves, next.leaves...), append(run.bounds, next.bounds...)
	run.last = slices.Clone(next.last)
	return true
}
