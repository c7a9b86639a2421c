package check

import (
	"maps"
	"path"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/tuskfs/tuskfs/tools/chaos/history"
)

var model = porcupine.Model{
	Init: func() any { return state{} },
	Step: func(before, input, _ any) (bool, any) { return before.(state).after(input.(step)) },
	Equal: func(a, b any) bool {
		return maps.Equal(a.(state).entries, b.(state).entries) // The same calls were taken, so the turns are the same.
	},
}

// state is an arena: folders that hold files. It is never changed in place.
type state struct {
	entries map[string]int64 // Each file's tag by its path, and 0 for a folder.
	turns   map[string]int64 // By client.
}

// after takes a step, and tells whether its reply is the one that this state gives.
func (s state) after(next step) (bool, state) {
	if next.turn > 0 {
		if next.turn != s.turns[next.Client]+1 {
			return false, s
		}
		s.turns = copyOf(s.turns)
		s.turns[next.Client] = next.turn
	}
	if !s.allows(&next.Request) {
		return next.Outcome != history.Done, s
	}
	if next.Op == history.List {
		return next.Outcome == history.Done && maps.Equal(next.Entries, s.children(next.Path)), s
	}
	s.entries = copyOf(s.entries)
	switch next.Op {
	case history.Mkdir:
		s.entries[next.Path] = 0
	case history.Touch:
		s.entries[path.Dir(next.Path)], s.entries[next.Path] = 0, next.Tag
	case history.Rename, history.Delete:
		for name, tag := range s.children(next.Path) {
			s.move(path.Join(next.Path, name), path.Join(next.To, name), tag, next.Op)
		}
		s.move(next.Path, next.To, s.entries[next.Path], next.Op)
	}
	return next.Outcome != history.Refused, s
}

func (s state) allows(r *history.Request) bool {
	switch r.Op {
	case history.Mkdir:
		return true
	case history.Touch:
		return r.Overwrite || !s.has(r.Path)
	case history.Rename:
		isFolder := s.entries[r.Path] == 0
		return s.has(r.Path) && (isFolder || s.has(path.Dir(r.To))) && (r.Overwrite || !s.has(r.To))
	default:
		return s.has(r.Path)
	}
}

func (s state) has(name string) bool {
	_, found := s.entries[name]
	return found
}

func (s state) children(folder string) map[string]int64 {
	children := map[string]int64{}
	for entry, tag := range s.entries {
		if name, below := strings.CutPrefix(entry, folder+"/"); below {
			children[name] = tag
		}
	}
	return children
}

func (s state) move(from, to string, tag int64, op history.Op) {
	if delete(s.entries, from); op == history.Rename {
		s.entries[to] = tag
	}
}

func copyOf(m map[string]int64) map[string]int64 {
	copied := make(map[string]int64, len(m)+2)
	maps.Copy(copied, m)
	return copied
}
