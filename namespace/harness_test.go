package namespace_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/image"
)

const (
	blockSize = 100
	startTime = 1_800_000_000_000
)

var pipeline = []edit.NodeID{{1}, {2}, {3}}

// A world runs text commands on a tree, and keeps what the rest of a cluster would: the log and a block map.
type world struct {
	t       testing.TB
	options namespace.Options
	tree    *namespace.Tree
	caller  namespace.Caller
	cleared namespace.Clearance
	log     [][]byte
	blocks  map[edit.BlockID]edit.BlockChange
	result  namespace.Result // Of the last edit.
}

func newWorld(t testing.TB) *world {
	w := &world{t: t, options: namespace.DefaultOptions(), blocks: map[edit.BlockID]edit.BlockChange{}}
	w.options.Superuser, w.options.MinBlockSize = "root", 1
	w.tree = namespace.Empty("root", "supergroup").Fork(w.options)
	w.caller = namespace.Caller{User: "root", Address: "10.0.0.1", Time: startTime, Call: edit.CallID{Client: [16]byte{7}}}
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run returns a command's answer: its output, "ok" for an edit, "no-op", or an error with its kind.
func (w *world) run(line string) string {
	w.caller.Call.Number++
	words := append(strings.Fields(line), "", "", "")
	if answer, ok := w.control(words[0], words[1:]); ok {
		return answer
	}
	answer, err := w.read(words[0], words[1], words[2:])
	if errors.Is(err, errNoSuchCommand) {
		answer, err = w.commit(w.decide(words[0], words[1], words[2:]))
	}
	if refusal, ok := errors.AsType[*namespace.Error](err); ok {
		return fmt.Sprintf("%v: %v", refusal.Kind, refusal)
	} else if err != nil {
		w.t.Fatalf("%s: %v", line, err)
	}
	return answer
}

func (w *world) do(lines ...string) {
	w.t.Helper()
	for _, line := range lines {
		if answer := w.run(line); answer != "ok" {
			w.t.Fatalf("%s: %s", line, answer)
		}
	}
}

func (w *world) commit(e *edit.Edit, err error) (string, error) {
	if e == nil {
		return "no-op", err
	}
	w.log = append(w.log, e.Encode(nil))
	var changes []edit.BlockChange
	w.result, changes, err = w.tree.Apply(uint64(len(w.log)), e)
	for _, change := range changes {
		if w.blocks[change.ID] = change; change.State == edit.BlockGone {
			delete(w.blocks, change.ID)
		}
	}
	return "ok", err
}

func (w *world) control(command string, args []string) (string, bool) {
	switch command {
	case "as":
		w.caller.User, w.caller.Groups = args[0], strings.Split(args[1], ",")
	case "wait":
		w.caller.Time += must(time.ParseDuration(args[0])).Milliseconds()
	case "options":
		if err := json.Unmarshal([]byte(strings.Join(args, " ")), &w.options); err != nil {
			w.t.Fatal(err)
		}
		w.tree = w.tree.View().Fork(w.options)
	case "restart":
		w.tree = reload(w.t, w.tree.View()).Fork(w.options)
	case "clear":
		w.cleared = w.tree.View().ClearDelete(&w.caller, args[0])
	case "put":
		return w.put(args[0], number(args[1])), true
	default:
		return "", false
	}
	return "ok", true
}

func (w *world) put(path string, length int64) string {
	answer, last := w.run("create "+path), int64(0)
	for ; length > 0 && answer == "ok"; length -= last {
		answer, last = w.run(fmt.Sprint("addblock ", path, " ", last)), min(length, blockSize)
	}
	if answer != "ok" {
		return answer
	}
	return w.run(fmt.Sprint("close ", path, " ", last))
}

func reload(t testing.TB, view *namespace.View) *namespace.View {
	var saved bytes.Buffer
	if err := image.Save(&saved, image.Header{}, view); err != nil {
		t.Fatal(err)
	}
	_, loaded, err := image.Load(&saved)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func number(s string) int64 {
	if s == "" {
		return 0
	}
	return must(strconv.ParseInt(s, 10, 64))
}

// replay applies the log from the view's txid on, with other options than those that decided it.
func (w *world) replay(from *namespace.View) *namespace.View {
	tree := from.Fork(namespace.Options{MaxFolderItems: 1})
	for txid := from.Txid() + 1; txid <= uint64(len(w.log)); txid++ {
		if _, _, err := tree.Apply(txid, must(edit.Decode(w.log[txid-1]))); err != nil {
			w.t.Fatal(err)
		}
	}
	return tree.View()
}

// audit recounts by walking what the tree keeps by increments, and checks that all routes give one state (N1, N7).
func (w *world) audit() {
	w.t.Helper()
	view := w.tree.View()
	if w.replay(namespace.Empty("root", "supergroup")).Digest() != view.Digest() {
		w.t.Fatal("a replay of the log has another digest")
	}
	if reload(w.t, view).Digest() != view.Digest() {
		w.t.Fatal("the image has another digest")
	}
	all := map[edit.BlockID]edit.BlockChange{}
	for change := range view.AllBlocks() {
		all[change.ID] = change
	}
	if diff := cmp.Diff(all, w.blocks); diff != "" {
		w.t.Fatalf("the block map differs from the tree:\n%s", diff)
	}
	root := &namespace.Caller{User: "root"}
	counted, children, open := map[string]namespace.Summary{}, map[string]int{}, map[edit.InodeID]string{}
	err := view.Walk(root, "/", func(path string, s *namespace.Status) error {
		if byID, _ := view.Path(s.ID); byID != path {
			return fmt.Errorf("%s is %q by id", path, byID)
		}
		if s.Open {
			open[s.ID] = path
		}
		children[path] += s.Children
		for at := path; ; at = parentOf(at) {
			counted[at] = count(counted[at], view, s)
			if at == "/" {
				break
			}
		}
		if path != "/" {
			children[parentOf(path)]--
		}
		return nil
	})
	if err != nil {
		w.t.Fatal(err)
	}
	gone, cut := w.recountCharges()
	for path, want := range counted {
		got, lost := must(view.Summary(root, path)), gone[path]
		want.Files, want.Folders, want.Length = want.Files+lost.Files, want.Folders+lost.Folders, want.Length+lost.Length
		want.Space, want.InSnapshots = want.Space+lost.Space+cut[path], lost
		if lost.Space+cut[path] != 0 {
			want.ByType = got.ByType // testdata/snapshots.txt checks this.
		}
		if got.Quota = want.Quota; got != want || children[path] != 0 {
			w.t.Fatalf("%s keeps %+v but holds %+v, with %d children too many", path, got, want, children[path])
		}
	}
	leases := map[edit.InodeID]string{}
	for f := range view.OpenFiles(0) {
		leases[f.ID] = f.Path
	}
	if !maps.Equal(leases, open) {
		w.t.Fatalf("the leases are %v, and the open files %v", leases, open)
	}
}

func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 1)] }

func count(sum namespace.Summary, view *namespace.View, s *namespace.Status) namespace.Summary {
	if s.Folder {
		sum.Folders++
		return sum
	}
	sum.Files++
	policy := slices.IndexFunc(namespace.Policies(), func(p namespace.Policy) bool { return p.ID == s.Policy })
	for b := range view.Blocks(s.ID, 0) {
		sum.Length += b.Length
		if b.State != edit.BlockFinished {
			b.Length = max(b.Length, s.BlockSize)
		}
		for replica := range int(s.Replication) {
			sum.Space += b.Length
			if policy >= 0 {
				types := namespace.Policies()[policy].Types
				sum.ByType[types[min(replica, len(types)-1)]] += b.Length
			}
		}
	}
	sum.ByType[edit.RAMDisk] = 0
	return sum
}

// reclaimAll returns how many edits it took.
func (w *world) reclaimAll() (edits int) {
	for ; must(w.commit(w.tree.Reclaim(&w.caller, namespace.Retention{}), nil)) == "ok"; edits++ {
	}
	return edits
}
