package audit

import (
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Filter picks edits. Its zero value picks all.
type Filter struct {
	// Path is clean and absolute. It picks what happened at or below it, and what moved or removed an ancestor.
	Path         string
	Users, Ops   []string
	Since, Until time.Time // From the one, up to but without the other.
}

// Picks reports whether an edit passes.
func (f *Filter) Picks(e *edit.Edit) bool {
	at := time.UnixMilli(e.Time)
	return (len(f.Users) == 0 || slices.Contains(f.Users, e.User)) && (len(f.Ops) == 0 || slices.Contains(f.Ops, OpName(e.Op))) &&
		!at.Before(f.Since) && (f.Until.IsZero() || at.Before(f.Until)) && (f.Path == "" || f.touches(e))
}

func (f *Filter) touches(e *edit.Edit) bool {
	related := func(path string) bool { return within(path, f.Path) || within(f.Path, path) }
	switch op := e.Op.(type) {
	case *edit.Rename:
		return related(e.Path) || related(op.To)
	case *edit.Concat:
		if slices.Contains(EntryOf(0, e).Sources, f.Path) {
			return true
		}
	}
	if kind := e.Op.Kind(); kind == edit.KindDelete || kind == edit.KindUndelete {
		return related(e.Path)
	}
	return within(e.Path, f.Path)
}

func within(path, folder string) bool {
	rest, below := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
	return below && path != "" && (rest == "" || rest[0] == '/')
}
