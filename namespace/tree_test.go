package namespace_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Views share their hints of where a name leads, so each must see through those that another has left.
func TestEachViewFollowsAPathByItsOwnFolders(t *testing.T) {
	w := newWorld(t)
	var views []*namespace.View
	var lengths []int64 // Of /a/d/f, or -1 if there is none.
	for _, step := range []struct {
		length   int64
		commands []string
	}{
		{1, []string{"mkdir /a", "mkdir /b", "mkdir /a/d", "put /a/d/f 1"}},
		{-1, []string{"rename /a/d /a/e"}},
		{2, []string{"mkdir /a/d", "put /a/d/f 2"}},
		{-1, []string{"rename /a/d /b/d"}},
		{1, []string{"rename /a/e /a/d"}},
		{-1, []string{"rm /a/d -r"}},
		{-1, []string{"put /a/d 3"}},
	} {
		w.do(step.commands...)
		views, lengths = append(views, w.tree.View()), append(lengths, step.length)
	}
	for _, earlier := range views {
		for i, view := range views {
			_, _ = earlier.Stat(superuser, "/a/d/f")
			got, err := view.Stat(superuser, "/a/d/f")
			if errors.Is(err, namespace.NotFound) {
				got.Length = -1
			}
			if got.Length != lengths[i] {
				t.Fatalf("after txid %d was read, txid %d has the length %d, want %d: %v", earlier.Txid(), view.Txid(), got.Length, lengths[i], err)
			}
		}
	}
}

// N2: a retry gets the first result whatever has happened since, after a restart too, for ten minutes.
func TestRetryGetsTheFirstResult(t *testing.T) {
	w := newWorld(t)
	w.do("mkdir /d", "policy /d COLD", "put /d/f 250")
	first := map[edit.CallID]namespace.Result{}
	once := func(command string) namespace.Result {
		w.do(command)
		first[w.caller.Call] = w.result
		return w.result
	}
	if once("truncate /d/f 200").Open || !once("truncate /d/f 150").Open {
		t.Fatal("only a cut inside a block should leave the file open")
	}
	w.do("recovered /d/f 50")
	appended := once("append /d/f")
	want := &namespace.FileBlock{Block: edit.Block{ID: edit.FirstBlockID + 1, Stamp: 1004, Length: 50}, Offset: 100, State: edit.BlockWriting, Pipeline: pipeline}
	if diff := cmp.Diff(want, appended.Block); diff != "" || appended.Status.Length != 150 {
		t.Fatalf("append gave %+v:\n%s", appended, diff)
	}
	if created := once("create /d/f overwrite").Status; created != must(w.tree.View().Stat(&w.caller, "/d/f")) {
		t.Fatalf("create gave %+v, which is not the file's status", created)
	}
	once("rm /d -r")
	w.do("reclaim")
	for _, minute := range "123456789" {
		w.do("wait 1m", "mkdir /"+string(minute))
	}
	w.do("wait 1m", "create /later", "restart")
	for call, want := range first {
		got, ok := w.tree.Retried(call)
		if diff := cmp.Diff(want, got); diff != "" || !ok {
			t.Errorf("call %d: found %v:\n%s", call.Number, ok, diff)
		}
	}
	w.do("wait 1ms", "mkdir /idempotent")
	first[w.caller.Call], first[edit.CallID{}] = namespace.Result{}, namespace.Result{}
	for call := range first {
		if _, ok := w.tree.Retried(call); ok {
			t.Errorf("call %d has a record", call.Number)
		}
	}
}

// N2: the active's clock jumps, or the next active's is wrong, between a call and its retry.
func TestRetryRecordsOutliveAClockThatJumps(t *testing.T) {
	w := newWorld(t)
	w.do("create /f")
	first := w.caller.Call
	for _, jump := range []string{"1000h", "-2000h", "1000h", "15m", "-15m"} {
		w.do("wait "+jump, "create /f overwrite", "restart")
		if _, kept := w.tree.Retried(first); !kept {
			t.Fatalf("a jump of %s took the record", jump)
		}
	}
	for range 16 {
		w.do("wait 1m", "create /f overwrite")
	}
	if _, kept := w.tree.Retried(first); kept {
		t.Error("the record no longer expires")
	}
}

func TestRetryRecordsAreCapped(t *testing.T) {
	w := newWorld(t)
	w.do("create /f")
	first := w.caller.Call
	for generation := 1; generation <= namespace.RetryGenerations; generation++ {
		w.tree.FillRetryGeneration()
		w.do("create /f overwrite")
		if _, kept := w.tree.Retried(first); kept != (generation < namespace.RetryGenerations) {
			t.Fatalf("after %d full generations, kept is %v", generation, kept)
		}
	}
}

func TestSkipMovesOnlyTheTxid(t *testing.T) {
	w := newWorld(t)
	w.do("put /f 10")
	w.tree.Skip(9)
	w.tree.Skip(5)
	if view := reload(t, w.tree.View()); view.Txid() != 9 || view.Totals().Files != 1 {
		t.Fatalf("txid %d, %+v", view.Txid(), view.Totals())
	}
}

func TestReadingNeedsTheRightToRead(t *testing.T) {
	w := newWorld(t)
	w.do("put /d/f 10", "chmod /d/f 600", "chmod /d 711")
	view, bob := w.tree.View(), &namespace.Caller{User: "bob"}
	if _, err := view.StatReadable(bob, "/d/f"); !errors.Is(err, namespace.Denied) {
		t.Errorf("the file: %v", err)
	}
	if _, err := view.StatReadable(bob, "/d"); err != nil {
		t.Errorf("the folder, which has no blocks to show: %v", err)
	}
	if err := view.Walk(bob, "/", func(string, *namespace.Status) error { return nil }); !errors.Is(err, namespace.Denied) {
		t.Errorf("a walk: %v", err)
	}
	file, hour := must(view.Stat(bob, "/d/f")), time.Hour.Milliseconds()
	if view.AccessTimeDue(&file, startTime+hour) || !view.AccessTimeDue(&file, startTime+hour+1) {
		t.Error("an access time should fall due just after an hour")
	}
}

// N2: a repeated addBlock names the block before the last.
func TestRepeatedAddBlock(t *testing.T) {
	w := newWorld(t)
	w.do("create /f", "addblock /f")
	previous := w.result.Block.Block
	previous.Length = blockSize
	w.do("addblock /f 100", "restart")
	h := namespace.Handle{Path: "/f", Holder: "root"}
	if e, err := w.tree.AddBlock(&w.caller, h, previous, nil); e != nil || err != nil {
		t.Fatalf("the repeat gave %v, %v", e, err)
	}
	if diff := cmp.Diff(*w.result.Block, must(w.tree.View().Writing(&w.caller, h)).Last); diff != "" {
		t.Fatal(diff)
	}
}

// N6: a delete is one small step, after which nothing below can be reached; the rest comes in bounded slices.
func TestLargeDelete(t *testing.T) {
	const files = 3 * namespace.ReclaimSlice
	w := newWorld(t)
	for i := range files {
		w.do(fmt.Sprintf("put /big/%d/%d", i%7, i))
	}
	w.do(fmt.Sprint("put /big/long ", files*blockSize), "create /big/0/open", "addblock /big/0/open")
	id, block := w.result.Status.ID, w.result.Block.ID
	rows, blocks := w.tree.View().Rows(), len(w.blocks)
	w.do("rm /big -r")
	if w.tree.View().Rows() != rows || len(w.blocks) != blocks {
		t.Fatal("the delete itself went into the tree")
	}
	for w.tree.View().Totals().Unreclaimed > 0 {
		view := w.tree.View()
		_, byID := view.Path(id)
		_, byLease := view.OpenFile(id)
		_, byHandle := view.Writing(&w.caller, namespace.Handle{ID: id, Holder: "root"})
		_, byBlock := w.tree.NewStamp(&w.caller, "root", block)
		if byID || byLease || !errors.Is(byHandle, namespace.NotFound) || byBlock == nil || w.run("leases") != "none" {
			t.Fatal("a deleted file can be reached")
		}
		before := view.Totals().Unreclaimed + int64(len(w.blocks))
		w.do("reclaim", "restart")
		if freed := before - w.tree.View().Totals().Unreclaimed - int64(len(w.blocks)); freed > namespace.ReclaimSlice+3 {
			t.Fatalf("one slice freed %d, beyond its limit and the three levels that it may finish", freed)
		}
	}
	w.audit()
	w.requireNoLeftovers()
}

func TestLeaseConflictNamesTheLease(t *testing.T) {
	w := newWorld(t)
	w.do("create /f")
	for holder, wantHeld := range map[string]bool{"root": false, "other": true} {
		_, err := w.tree.Append(&w.caller, "/f", edit.Lease{Holder: holder}, false, locate)
		refusal, _ := errors.AsType[*namespace.Error](err)
		if held := refusal.Held; (held != nil) != wantHeld || wantHeld && held.ID != w.result.Status.ID {
			t.Errorf("%s was told of %+v", holder, held)
		}
	}
}

func TestOversizedInputIsRefused(t *testing.T) {
	w := newWorld(t)
	w.do("create /f", "addblock /f", `options {"MaxComponentLength": 0}`, "mkdir "+strings.Repeat("/d", namespace.MaxPathDepth))
	long := strings.Repeat("x", namespace.MaxPathLength)
	var acl []string
	for i := range namespace.MaxACLEntries - 3 {
		acl = append(acl, fmt.Sprintf("user:u%d:rwx", i))
	}
	for command, want := range map[string]string{
		"mkdir /" + long: "Pathname too long",
		"mkdir " + strings.Repeat("/d", namespace.MaxPathDepth+1): "Pathname too long",
		"mkdir /\xff":                             "Invalid file name",
		"chown /f " + long:                        "the limit is 1024",
		"acl /f modify user:" + long + ":rwx":     "longer than 1024",
		"acl /f modify " + strings.Join(acl, ","): "33 access entries",
		"close /f 9223372036854775807":            "cannot become",
	} {
		if got := w.run(command); !strings.Contains(got, want) {
			t.Errorf("%.40s: %.200s", command, got)
		}
	}
}
