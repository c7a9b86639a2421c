package protocol

import (
	"slices"
	"sort"

	"github.com/tuskfs/tuskfs/journal/segment"
)

const minGrowthBytes = 4 << 10

// A Window holds a run of recent records in memory. Bytes once added never
// change, so what Read returns stays valid.
type Window struct {
	first txid
	data  segment.Packed
	base  int64   // How many bytes were dropped before data.
	ends  []int64 // Where each record ends, counting the dropped bytes.
}

// Reset empties the window, whose next record will be first.
func (w *Window) Reset(first txid) { *w = Window{first: first} }

// First is the oldest txid held, or Next if there is none.
func (w *Window) First() txid { return w.first }

// Next is the txid that Add will give.
func (w *Window) Next() txid { return w.first + txid(len(w.ends)) }

// Add copies a record in.
func (w *Window) Add(r segment.Record) {
	if cap(w.data)-len(w.data) < len(r.Data)+8 { // Append's own growth is too timid for a window that slides.
		w.data = slices.Grow(w.data, max(len(w.data), len(r.Data), minGrowthBytes)+8)
	}
	w.data = w.data.Append(r)
	w.ends = append(w.ends, w.base+int64(len(w.data)))
}

// offset is where a held record, or the next, starts.
func (w *Window) offset(t txid) int64 {
	if t == w.first {
		return w.base
	}
	return w.ends[t-w.first-1]
}

// Read returns held records from..to: at least one, and no more than fit a message.
func (w *Window) Read(from, to txid) segment.Packed {
	start, ends := w.offset(from), w.ends[from-w.first:to-w.first+1]
	count := sort.Search(len(ends), func(i int) bool { return i > 0 && ends[i]-start > MaxBatchBytes })
	end := ends[count-1] - w.base
	return w.data[start-w.base : end : end]
}

// Trim drops the records below wanted, and then the oldest of those below
// needed until these take at most spareBytes.
func (w *Window) Trim(wanted, needed txid, spareBytes int64) {
	keep := max(w.first, min(wanted, needed))
	for keep < needed && w.offset(needed)-w.offset(keep) > spareBytes {
		keep++
	}
	base := w.offset(keep)
	w.data, w.ends, w.base, w.first = w.data[base-w.base:], w.ends[keep-w.first:], base, keep
}
