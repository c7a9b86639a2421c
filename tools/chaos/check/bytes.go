package check

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/tools/chaos/history"
)

// A version is what is known of a file from the end of one of its owner's calls until the next.
type version struct {
	since time.Duration
	// data is all that the file may hold. It holds some start of it.
	data []byte
	// The file holds at least synced bytes, and flushed ones unless a DataNode has lost power since exposed.
	flushed, synced int64
	exposed         time.Duration
	mustExist       bool
	mustBeGone      bool
}

// A ledger is what the history says about one file.
type ledger struct {
	versions []version
	// cuts holds the spans in which bytes that a reader could see may have been taken away.
	cuts  []history.Span
	drops []history.Span // The faults that drop what is not synced.

	checkedIn int // The last round in which its replicas were found whole.
}

// checkBytes follows each file through its owner's calls, checks each read of it, and returns what it must hold now.
func checkBytes(h *history.History) (ledgers map[string]*ledger, err error) {
	var drops []history.Span
	for _, fault := range h.Faults {
		if fault.DropsUnsynced {
			drops = append(drops, fault.Span)
		}
	}
	ledgers = map[string]*ledger{}
	var reads []*history.Call
	for i := range h.Calls {
		call := &h.Calls[i]
		if !strings.HasPrefix(call.Path, h.Folder+history.Files+"/") {
			continue
		}
		if ledgers[call.Path] == nil {
			ledgers[call.Path] = &ledger{versions: []version{{}}, drops: drops}
		}
		if call.Op == history.Read {
			reads = append(reads, call)
		} else if problem := ledgers[call.Path].enter(call); problem != nil {
			err = errors.Join(err, fmt.Errorf("%w: %v", problem, call))
		}
	}
	for _, read := range reads {
		if problem := ledgers[read.Path].checkRead(read); problem != nil {
			err = errors.Join(err, fmt.Errorf("%w: %v", problem, read))
		}
	}
	return ledgers, err
}

func (l *ledger) last() version { return l.versions[len(l.versions)-1] }

// certain calls meet a state that the file's owner knows. Only a lost change, or a retry taken for a new call, refuses one.
var certain = []history.Op{history.Create, history.Append, history.Truncate, history.Recover, history.Delete}

// enter takes the owner's next call.
func (l *ledger) enter(call *history.Call) (err error) {
	v := l.last()
	v.since = call.End
	done, written := call.Outcome == history.Done, int64(len(v.data))
	switch call.Op {
	case history.Create:
		v.mustExist = done
	case history.Write:
		v.since = call.Start
		v.data = append(slices.Clip(v.data), history.Content(call.Tag, call.Size)...)
		if written == v.synced {
			v.exposed = call.Start
		}
	case history.Hflush:
		if done {
			v.flushed = written
		}
	case history.Hsync, history.Close:
		if done {
			v.flushed, v.synced = written, written
		}
	case history.Truncate:
		v.since = call.Start
		v.flushed, v.synced = min(v.flushed, call.Size), min(v.synced, call.Size)
		l.cuts = append(l.cuts, history.Span{Start: call.Start, End: math.MaxInt64})
		if done {
			v.data = v.data[:call.Size]
		}
	case history.Recover:
		if !done {
			break
		}
		if err = l.checkLength(v, call.Length, call.End); err == nil {
			v.data, v.flushed, v.synced = v.data[:call.Length], call.Length, call.Length
		}
		for i := range l.cuts {
			l.cuts[i].End = min(l.cuts[i].End, call.End)
		}
		l.cuts = append(l.cuts, history.Span{Start: call.End, End: call.End})
	case history.Delete:
		v.since = call.Start
		v.mustExist, v.mustBeGone = false, done
	}
	l.versions = append(l.versions, v)
	if call.Outcome == history.Refused && slices.Contains(certain, call.Op) {
		return errors.New("a call that nothing stood in the way of was refused")
	}
	return err
}

// conclude takes the file's state once every lease has ended. From then on it may not change.
func (l *ledger) conclude(found bool, length int64) error {
	v := l.last()
	switch {
	case !found && v.mustExist:
		return errors.New("the file is lost")
	case found && v.mustBeGone:
		return errors.New("the file is back after its delete")
	case found:
		if err := l.checkLength(v, length, math.MaxInt64); err != nil {
			return err
		}
	}
	l.versions = []version{{data: v.data[:length], flushed: length, synced: length, mustExist: found, mustBeGone: !found}}
	return nil
}

// checkLength compares a length that was seen by the given time with what was promised and written.
func (l *ledger) checkLength(v version, length int64, by time.Duration) error {
	switch {
	case length < v.synced:
		return fmt.Errorf("synced bytes are lost: %d are left of %d", length, v.synced)
	case length < v.flushed && !slices.ContainsFunc(l.drops, history.Span{Start: v.exposed, End: by}.Overlaps):
		return fmt.Errorf("flushed bytes are lost: %d are left of %d", length, v.flushed)
	case length > int64(len(v.data)):
		return fmt.Errorf("the file has %d bytes, and only %d were written", length, len(v.data))
	}
	return nil
}

// at returns the version in force at a moment.
func (l *ledger) at(moment time.Duration) version {
	for _, v := range slices.Backward(l.versions) {
		if v.since <= moment {
			return v
		}
	}
	return version{}
}

// checkRead passes a read that failed, since a fault may hide every replica for a while. It may never be wrong.
func (l *ledger) checkRead(read *history.Call) error {
	before, after := l.at(read.Start), l.at(read.End)
	switch {
	case read.Outcome == history.Refused && before.mustExist && after.mustExist:
		return errors.New("a file is lost")
	case read.Outcome != history.Done || !after.mustExist || slices.ContainsFunc(l.cuts, read.Overlaps):
		return nil
	}
	before.data = after.data
	if err := l.checkLength(before, read.Length, read.End); err != nil {
		return err
	}
	if crc32.ChecksumIEEE(after.data[:read.Length]) != read.CRC {
		return errors.New("a read gave other bytes than were written")
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
