package blocks

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

const (
	runWords = 1 << 16 / 64
	denseRun = 4096 // The size at which a run's list takes as much room as its bitmap would.
)

// idSet is an ordered set of block ids, at little more than two bytes each, and far less where they are dense.
type idSet struct {
	runs []idRun
	size int
}

// idRun holds the ids that share all but their low 16 bits, as a sorted list or as a bitmap.
type idRun struct {
	high   edit.BlockID
	lows   []uint16
	bitmap *[runWords]uint64
	size   int
}

func (s *idSet) findRun(id edit.BlockID) (int, bool) {
	return slices.BinarySearchFunc(s.runs, id>>16, func(r idRun, high edit.BlockID) int { return cmp.Compare(r.high, high) })
}

func (s *idSet) add(id edit.BlockID) {
	at, found := s.findRun(id)
	if !found {
		s.runs = slices.Insert(s.runs, at, idRun{high: id >> 16})
	}
	if s.runs[at].add(uint16(id)) {
		s.size++
	}
}

func (s *idSet) remove(id edit.BlockID) {
	if at, found := s.findRun(id); found && s.runs[at].remove(uint16(id)) {
		if s.size--; s.runs[at].size == 0 {
			s.runs = deleteAt(s.runs, at)
		}
	}
}

// next returns the lowest id above after.
func (s *idSet) next(after edit.BlockID) (edit.BlockID, bool) {
	from := int(uint16(after)) + 1
	at, found := s.findRun(after)
	for ; at < len(s.runs); at, found = at+1, false {
		if !found {
			from = 0
		}
		if low, ok := s.runs[at].first(from); ok {
			return s.runs[at].high<<16 | edit.BlockID(low), true
		}
	}
	return 0, false
}

func (r *idRun) add(low uint16) bool {
	if r.bitmap == nil && r.size == denseRun {
		r.bitmap = new([runWords]uint64)
		for _, low := range r.lows {
			r.bitmap[low/64] |= 1 << (low % 64)
		}
		r.lows = nil
	}
	at, present := r.find(low)
	switch {
	case present:
		return false
	case r.bitmap != nil:
		r.bitmap[low/64] |= 1 << (low % 64)
	default:
		r.lows = slices.Insert(r.lows, at, low)
	}
	r.size++
	return true
}

func (r *idRun) remove(low uint16) bool {
	if r.bitmap != nil && r.size == denseRun/2 {
		for low, ok := r.first(0); ok; low, ok = r.first(int(low) + 1) {
			r.lows = append(r.lows, low)
		}
		r.bitmap = nil
	}
	at, present := r.find(low)
	switch {
	case !present:
		return false
	case r.bitmap != nil:
		r.bitmap[low/64] &^= 1 << (low % 64)
	default:
		r.lows = deleteAt(r.lows, at)
	}
	r.size--
	return true
}

// find also gives the place in the list, if that is in use.
func (r *idRun) find(low uint16) (at int, present bool) {
	if r.bitmap != nil {
		return 0, r.bitmap[low/64]&(1<<(low%64)) != 0
	}
	return slices.BinarySearch(r.lows, low)
}

// first returns the lowest member that is at least from.
func (r *idRun) first(from int) (uint16, bool) {
	for ; r.bitmap != nil && from < runWords*64; from = (from/64 + 1) * 64 {
		if rest := r.bitmap[from/64] >> (from % 64); rest != 0 {
			return uint16(from + bits.TrailingZeros64(rest)), true
		}
	}
	if at, _ := r.find(uint16(from)); from < runWords*64 && at < len(r.lows) {
		return r.lows[at], true
	}
	return 0, false
}

// deleteAt removes an element, and gives memory back once most of the slice is unused.
func deleteAt[T any](list []T, i int) []T {
	list = slices.Delete(list, i, i+1)
	if cap(list) > 8 && len(list) < cap(list)/3 {
		return slices.Clone(list)
	}
	return list
}
