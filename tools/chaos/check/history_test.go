package check

import (
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	h "github.com/tuskfs/tuskfs/tools/chaos/history"
)

const (
	folder = "/r" + h.Names + "/0/d0"
	name   = folder + "/f0"
	file   = "/r" + h.Files + "/f"
)

// script makes a history of calls that follow each other, unless one has a span of its own. A client whose name starts
// with "o" reads from the observer.
func script(faults []h.Fault, calls ...h.Call) *h.History {
	for i := range calls {
		if c := &calls[i]; c.Span == (h.Span{}) {
			c.Span = h.Span{Start: time.Duration(10*i + 1), End: time.Duration(10*i + 5)}
		}
		calls[i].Observer = strings.HasPrefix(calls[i].Client, "o")
	}
	return &h.History{Folder: "/r", Calls: calls, Faults: faults}
}

func call(client string, op h.Op, path string, outcome h.Outcome) h.Call {
	return h.Call{Client: client, Request: h.Request{Op: op, Path: path}, Reply: h.Reply{Outcome: outcome}}
}

func touch(client string, tag int64, outcome h.Outcome) h.Call {
	c := call(client, h.Touch, name, outcome)
	c.Tag = tag
	return c
}

// sees is a listing that shows the file with a tag, or no folder for 0.
func sees(client string, tag int64) h.Call {
	if tag == 0 {
		return call(client, h.List, folder, h.Refused)
	}
	c := call(client, h.List, folder, h.Done)
	c.Entries = map[string]int64{"f0": tag}
	return c
}

func during(start, end time.Duration, c h.Call) h.Call {
	c.Span = h.Span{Start: start, End: end}
	return c
}

func wantFinding(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestNames(t *testing.T) {
	const nonlinear, stale = "not linearizable", "an observer's read"
	moved := call("a", h.Rename, folder, h.Done)
	moved.To = folder + "x"
	for title, test := range map[string]struct {
		want  string
		calls []h.Call
	}{
		"a change is seen":               {"", []h.Call{sees("b", 0), touch("a", 1, h.Done), touch("b", 2, h.Refused), sees("b", 1)}},
		"a change is lost":               {nonlinear, []h.Call{touch("a", 1, h.Done), sees("b", 0)}},
		"two creates win":                {nonlinear, []h.Call{touch("a", 1, h.Done), touch("b", 2, h.Done)}},
		"a retry is refused":             {nonlinear, []h.Call{touch("a", 1, h.Refused), sees("b", 1)}},
		"a rejected change is seen":      {nonlinear, []h.Call{touch("a", 1, h.Rejected), sees("b", 1)}},
		"one in doubt comes late":        {"", []h.Call{touch("a", 1, h.InDoubt), sees("b", 0), sees("b", 1)}},
		"one in doubt never comes":       {"", []h.Call{touch("a", 1, h.InDoubt), sees("b", 0)}},
		"one in doubt is undone":         {nonlinear, []h.Call{touch("a", 1, h.InDoubt), sees("b", 1), sees("b", 0)}},
		"overlapping calls swap":         {"", []h.Call{sees("b", 1), during(1, 20, touch("a", 1, h.Done))}},
		"a folder moves":                 {"", []h.Call{touch("a", 1, h.Done), moved, sees("b", 0)}},
		"a folder moves, and stays":      {nonlinear, []h.Call{touch("a", 1, h.Done), moved, sees("b", 1)}},
		"the observer lags":              {"", []h.Call{touch("a", 1, h.Done), sees("o", 0), sees("o", 1)}},
		"the observer misses a write":    {stale, []h.Call{touch("o", 1, h.Done), sees("o", 0)}},
		"the observer goes back":         {stale, []h.Call{touch("a", 1, h.Done), sees("o", 1), sees("o", 0)}},
		"the observer ignores an msync":  {stale, []h.Call{touch("a", 1, h.Done), call("o", h.Msync, "", h.Done), sees("o", 0)}},
		"the observer shows what is not": {stale, []h.Call{sees("o", 1)}},
	} {
		t.Run(title, func(t *testing.T) { wantFinding(t, checkNames(script(nil, test.calls...)), test.want) })
	}
}

func sized(op h.Op, tag, size int64) h.Call {
	c := call("w", op, file, h.Done)
	c.Tag, c.Size = tag, size
	return c
}

func finds(op h.Op, data ...[]byte) h.Call {
	c, all := call("r", op, file, h.Done), slices.Concat(data...)
	c.Length, c.CRC = int64(len(all)), crc32.ChecksumIEEE(all)
	return c
}

func TestBytes(t *testing.T) {
	one, two := h.Content(1, 100), h.Content(2, 50)
	do := func(op h.Op) h.Call { return call("w", op, file, h.Done) }
	powerCut := []h.Fault{{DropsUnsynced: true, Span: h.Span{Start: 26, End: 27}}}
	for title, test := range map[string]struct {
		want   string
		faults []h.Fault
		calls  []h.Call // After a create, and a write of one.
	}{
		"unpromised bytes are lost":  {"", nil, []h.Call{finds(h.Recover, one[:10])}},
		"a failed sync is no pledge": {"", nil, []h.Call{call("w", h.Hsync, file, h.InDoubt), finds(h.Recover)}},
		"flushed bytes are lost":     {"flushed bytes", nil, []h.Call{do(h.Hflush), finds(h.Read, one[:99])}},
		"a power cut takes flushed":  {"", powerCut, []h.Call{do(h.Hflush), finds(h.Recover, one[:99])}},
		"a power cut takes synced":   {"synced bytes", powerCut, []h.Call{do(h.Hsync), finds(h.Recover, one[:99])}},
		"a power cut takes closed":   {"synced bytes", powerCut, []h.Call{do(h.Close), finds(h.Read)}},
		"bytes appear":               {"only 100", nil, []h.Call{do(h.Close), finds(h.Read, one, two)}},
		"bytes differ":               {"other bytes", nil, []h.Call{do(h.Close), finds(h.Read, two, two)}},
		"the file vanishes":          {"is lost", nil, []h.Call{call("r", h.Read, file, h.Refused)}},
		"the file is deleted":        {"", nil, []h.Call{do(h.Delete), call("r", h.Read, file, h.Refused)}},
		"a delete runs twice":        {"was refused", nil, []h.Call{call("w", h.Delete, file, h.Refused)}},
		"a truncate and an append": {"", nil, []h.Call{
			do(h.Close), sized(h.Truncate, 0, 50), finds(h.Recover, one[:50]), sized(h.Write, 2, 50), do(h.Close), finds(h.Read, one[:50], two),
		}},
		"truncated bytes return": {"other bytes", nil, []h.Call{
			do(h.Close), sized(h.Truncate, 0, 50), finds(h.Recover, one[:50]), sized(h.Write, 2, 50), do(h.Close), finds(h.Read, one),
		}},
	} {
		t.Run(title, func(t *testing.T) {
			_, err := checkBytes(script(test.faults, append([]h.Call{do(h.Create), sized(h.Write, 1, 100)}, test.calls...)...))
			wantFinding(t, err, test.want)
		})
	}
}

func TestAConcludedFileMayNotChange(t *testing.T) {
	ledgers, err := checkBytes(script(nil, call("w", h.Create, file, h.Done), sized(h.Write, 1, 100)))
	wantFinding(t, errors.Join(err, ledgers[file].conclude(true, 60)), "")
	wantFinding(t, ledgers[file].conclude(true, 59), "synced bytes")
	wantFinding(t, ledgers[file].conclude(true, 61), "only 60")
	wantFinding(t, ledgers[file].conclude(false, 0), "is lost")
}

func TestAKindOfCallThatNeverSucceedsIsAFailure(t *testing.T) {
	var c Checker
	for _, op := range mustSucceed {
		c.coverage.add(script(nil, call("go-1", op, file, h.Done), call("java-1", op, file, h.InDoubt)))
	}
	_, err := c.Coverage()
	wantFinding(t, err, "no hsync of a java client")
	delete(c.coverage.done, "java")
	_, err = c.Coverage()
	wantFinding(t, err, "")
}
