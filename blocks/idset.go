package blocks

import (
	"cmp"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// idSet is an ordered set of block ids, at little more than two bytes each.
type idSet struct {
	runs []idRun
	size int
}

// idRun holds the ids that share all but their low 16 bits.
type idRun struct {
	high edit.BlockID
	lows []uint16
}

func (s *idSet) findRun(id edit.BlockID) (int, bool) {
	return slices.BinarySearchFunc(s.runs, id>>16, func(r idRun, high edit.BlockID) int { return cmp.Compare(r.high, high) })
}

func (s *idSet) add(id edit.BlockID) {
	at, found := s.findRun(id)
	if !found {
		s.runs = slices.Insert(s.runs, at, idRun{high: id >> 16})
	}
	run := &s.runs[at]
	if i, found := slices.BinarySearch(run.lows, uint16(id)); !found {
		run.lows = slices.Insert(run.lows, i, uint16(id))
		s.size++
	}
}

func (s *idSet) remove(id edit.BlockID) {
	at, found := s.findRun(id)
	if !found {
		return
	}
	run := &s.runs[at]
	i, found := slices.BinarySearch(run.lows, uint16(id))
	if !found {
		return
	}
	s.size--
	if run.lows = deleteAt(run.lows, i); len(run.lows) == 0 {
		s.runs = deleteAt(s.runs, at)
	}
}

// next returns the lowest id above after.
func (s *idSet) next(after edit.BlockID) (edit.BlockID, bool) {
	at, found := s.findRun(after)
	if found {
		lows := s.runs[at].lows
		i, present := slices.BinarySearch(lows, uint16(after))
		if present {
			i++
		}
		if i < len(lows) {
			return after>>16<<16 | edit.BlockID(lows[i]), true
		}
		at++
	}
	if at == len(s.runs) {
		return 0, false
	}
	return s.runs[at].high<<16 | edit.BlockID(s.runs[at].lows[0]), true
}

// deleteAt removes an element, and gives memory back once most of the slice is unused.
func deleteAt[T any](list []T, i int) []T {
	list = slices.Delete(list, i, i+1)
	if cap(list) > 8 && len(list) < cap(list)/3 {
		return slices.Clone(list)
	}
	return list
}
