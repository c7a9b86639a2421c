package namespace

import (
	"encoding/binary"
	"time"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// Retry records are kept in generations, newest first, so that they expire without a queue or a time of their own.
// A record lasts from 10 to 15 minutes by the edits' times, or until at least 786,432 later ones have come.
const (
	retryLifetime    = int64(10 * time.Minute / time.Millisecond)
	retryGenerations = 4
	generationSpan   = retryLifetime / 2
	generationSize   = 1 << 18
	// longestPause is the most that records age from one edit to the next. More may be a clock that has jumped.
	longestPause = int64(time.Minute / time.Millisecond)
)

type generation struct {
	first, last int64 // The times of its records, moved along with each leap of the clock.
	count       int
}

func callKey(call edit.CallID) key {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, usualKey), call.Client[:]...), uint32(call.Number))
}

// Retried returns the result of a call that has already taken effect. Ask before deciding a call.
func (t *Tree) Retried(call edit.CallID) (Result, bool) {
	if call == (edit.CallID{}) {
		return Result{}, false
	}
	k := callKey(call)
	for i := range retryGenerations {
		if outcome, ok := t.v.tables[retryTable+i].Complete(k); ok {
			return t.v.result(outcome), true
		}
	}
	return Result{}, false
}

// remember keeps a call's outcome, and lets old ones expire.
func (t *Tree) remember(call edit.CallID, outcome string) {
	generations, tables := t.v.generations[:], t.v.tables[retryTable:]
	pause := t.now - t.v.lastEdit
	leap := pause - min(max(pause, 0), longestPause)
	t.v.lastEdit = t.now
	for i := range generations {
		g := &generations[i]
		if g.count == 0 {
			continue
		}
		if g.first, g.last = g.first+leap, g.last+leap; t.now-g.last > retryLifetime {
			generations[i], tables[i] = generation{}, packed.Sorted{}
		}
	}
	if call == (edit.CallID{}) {
		return
	}
	newest := &generations[0]
	if newest.count == generationSize || newest.count > 0 && t.now-newest.first > generationSpan {
		copy(generations[1:], generations)
		copy(tables[1:], tables)
		*newest, tables[0] = generation{}, packed.Sorted{}
	}
	if newest.count == 0 {
		newest.first = t.now
	}
	newest.last = t.now
	newest.count++
	t.put(retryTable, callKey(call).text(outcome), nil)
}

// outcome packs what a reply needs: the file as the edit left it, less what no reply shows. The first answer and a
// retry's are both read from it, so they cannot differ.
func (v *View) outcome(op edit.Op, f *file) string {
	if created, ok := op.(*edit.CreateSnapshot); ok {
		return string(packed.Writer(nil).Uint(0)) + created.Name // Zero in place of an inode.
	}
	if !f.isOpen {
		return ""
	}
	switch op := op.(type) {
	case *edit.Create, *edit.Reopen:
		for id := f.parent; id != 0 && f.policy == 0; {
			above, _ := v.inode(id)
			id, f.policy = above.parent, above.policy
		}
	case *edit.NewStamp:
		f.last.Stamp = op.Stamp
	}
	// The outcome ends its record's key, with what differs between calls first. The rest then costs no memory.
	w := make(packed.Writer, 0, usualRecord).Uint(uint64(f.id)).Int(f.modified)
	f.parent, f.name, f.lease = 0, "", edit.Lease{}
	f.modified, f.opened, f.accessed = 0, 0, f.accessed-f.modified
	return string(f.appendTo(w))
}

func (v *View) result(outcome string) Result {
	if outcome == "" {
		return Result{}
	}
	r := packed.Read(outcome)
	id := edit.InodeID(r.Uint())
	if id == 0 {
		return Result{Snapshot: r.Rest()}
	}
	modified := r.Int()
	n := readInode(id, r.Rest())
	n.modified, n.accessed = modified, n.accessed+modified
	result := Result{Status: v.status(&n, 0), Open: true}
	if last := n.file().last; last.unfinished() {
		result.Block = new(last)
	}
	return result
}
