package namespace_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/image"
)

var superuser = &namespace.Caller{User: "root"}

// A picture is all that readers can learn of a tree, by relative path.
type picture map[string]pictured

type pictured struct {
	Status namespace.Status
	Access edit.Access
	XAttrs []edit.XAttr
	Blocks []edit.Block
}

func takePicture(view *namespace.View, top string) picture {
	all := picture{}
	must(0, view.Walk(superuser, top, func(path string, s *namespace.Status) error {
		p := pictured{Status: *s, Access: must(view.ACL(superuser, path)), XAttrs: must(view.XAttrs(superuser, path, nil))}
		for b := range view.Of(s).Blocks(s.ID, 0) {
			if b.Length > 0 {
				p.Blocks = append(p.Blocks, b.Block)
			}
		}
		// A snapshot shows files as closed, has a name and a time of its own, and takes policies from the present.
		p.Status.Snapshot, p.Status.Snapshottable, p.Status.Open, p.Status.Blocks, p.Status.Policy = 0, false, false, 0, 0
		if path == top {
			p.Status.Name, p.Status.Modified = "", 0
		}
		all[strings.Trim(strings.TrimPrefix(path, top), "/")] = p
		return nil
	}))
	return all
}

// checkSnapshots compares each snapshot with the picture taken when it first appeared.
func (w *world) checkSnapshots(pictures map[uint64]picture, compare bool) {
	view := w.tree.View()
	for _, root := range view.Snapshottables(superuser) {
		for _, s := range must(view.Snapshots(superuser, root.Path)) {
			if pictures[s.Snapshot] == nil {
				pictures[s.Snapshot] = takePicture(view, root.Path)
			}
			if !compare {
				continue
			}
			want, got := pictures[s.Snapshot], takePicture(view, strings.TrimSuffix(root.Path, "/")+"/.snapshot/"+s.Name)
			if fmt.Sprint(want) != fmt.Sprint(got) {
				w.t.Fatalf("at txid %d, snapshot %s of %s:\n%s", view.Txid(), s.Name, root.Path, cmp.Diff(want, got))
			}
			for path, p := range got {
				for _, b := range p.Blocks {
					if stored := w.blocks[b.ID]; stored.Length < b.Length {
						w.t.Fatalf("at txid %d, %s of snapshot %s needs %+v, and the block map has %+v", view.Txid(), path, s.Name, b, stored)
					}
				}
			}
			w.checkDiff(want, takePicture(view, root.Path), must(view.Diff(superuser, root.Path, s.Name, "")).Lines())
		}
	}
}

// checkDiff checks that the lines explain every path that holds another inode, and every change of length or mode.
func (w *world) checkDiff(before, after picture, lines []namespace.Difference) {
	explained := func(path string, side func(namespace.Difference) (string, bool)) bool {
		return slices.ContainsFunc(lines, func(line namespace.Difference) bool {
			top, ok := side(line)
			return ok && strings.HasPrefix(path+"/", top+"/")
		})
	}
	for path, old := range before {
		now := after[path].Status
		if now.ID != old.Status.ID && !explained(path, func(l namespace.Difference) (string, bool) {
			return l.Path, l.Change == namespace.Removed || l.Change == namespace.Renamed
		}) {
			w.t.Fatalf("%s is gone, but not in %v", path, lines)
		}
		if now.ID == old.Status.ID && (now.Length != old.Status.Length || now.Mode != old.Status.Mode) &&
			!explained(path, func(l namespace.Difference) (string, bool) {
				return l.Path, l.Change == namespace.Removed || l.Change == namespace.Modified && l.Path == path
			}) {
			w.t.Fatalf("%s has changed, but is not in %v", path, lines)
		}
	}
	for _, line := range lines {
		if line.Change == namespace.Renamed && before[line.Path].Status.ID != after[line.To].Status.ID {
			w.t.Fatalf("%v is false", line)
		}
	}
}

// Whatever happens later, a snapshot shows what its folder showed then, and keeps the blocks for it.
func TestSnapshotsNeverChange(t *testing.T) {
	taken := 0
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, r, pictures := newWorld(t), rand.New(rand.NewPCG(seed, 3)), map[uint64]picture{}
			w.do("mkdir /a", "mkdir /b", "allow /a", "allow /b", "snap /a 0", "snap /b 0")
			for step := range 600 {
				w.checkSnapshots(pictures, step%40 == 39)
				command := w.randomCommand(r)
				// A random recovery would take back synced bytes, which DataNodes never do.
				if words := strings.Fields(command); words[0] == "recovered" {
					last, _ := w.tree.View().LastBlock(must(w.tree.View().Stat(superuser, words[1])).ID)
					command = fmt.Sprint("recovered ", words[1], " ", last.Length)
				}
				w.do("as root")
				w.run(command)
			}
			w.audit()
			taken += len(pictures)
			w.requireNoLeftovers()
		})
	}
	if taken < 100 {
		t.Fatalf("only %d snapshots were taken", taken)
	}
}

// The files' ids run against their names, and most have no past.
func TestADiffFindsTheFewChangesInAFolder(t *testing.T) {
	w := newWorld(t)
	w.do("mkdir /d", "allow /d")
	for i := 9; i >= 0; i-- {
		w.do(fmt.Sprint("put /d/", i, " 1"))
	}
	w.do("setxattr /d/7 user.a 1", "snap /d one", "chmod /d/2 600", "setxattr /d/7 user.a 2", "rm /d/4", "put /d/4 1", "snap /d two", "chmod /d/5 600", "rm /d/8")
	for _, c := range []struct{ from, to, want string }{
		{"one", "two", "[{M  } {+ 4 } {- 4 } {M 2 } {M 7 }]"},
		{"two", "", "[{M  } {- 8 } {M 5 }]"},
	} {
		if got := fmt.Sprint(must(w.tree.View().Diff(superuser, "/d", c.from, c.to)).Lines()); got != c.want {
			t.Errorf("from %q to %q: %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

func TestTemporaryFilesLeaveNothingInASnapshot(t *testing.T) {
	w := newWorld(t)
	w.do("put /d/kept 10", "allow /d", "snap /d s", "put /d/first 10", "rm /d/first", "reclaim")
	rows := w.tree.View().Rows()
	w.do("put /d/tmp/f 250", "setxattr /d/tmp/f user.a 1", "rename /d/tmp/f /d/f", "rm /d/f", "rm /d/tmp", "reclaim")
	if got := w.tree.View().Rows(); got != rows || len(w.blocks) != 1 {
		t.Fatalf("%d rows became %d, with the blocks %v", rows, got, slices.Collect(maps.Keys(w.blocks)))
	}
}

// BenchmarkSnapshots takes 100 snapshots, with 100 files changed, renamed or deleted before each next one.
func BenchmarkSnapshots(b *testing.B) {
	files := *warehouseFiles / 32 * 32
	measure := func(view *namespace.View) (stored, heap float64) {
		var saved bytes.Buffer
		must(0, image.Save(&saved, image.Header{}, view))
		before := liveHeap()
		_, loaded, err := image.Load(bytes.NewReader(saved.Bytes()))
		heap = liveHeap() - before
		runtime.KeepAlive(view)
		runtime.KeepAlive(must(loaded, err))
		return float64(len(saved.Bytes())), heap
	}
	for b.Loop() {
		w := newWarehouse()
		w.caller = namespace.Caller{User: "root"} // With no retry records, which would dilute the growth.
		w.fill(files, true).apply(w.tree.AllowSnapshot(&w.caller, "/warehouse", true))
		stored, heap := measure(w.tree.View())
		changed := rand.New(rand.NewPCG(1, 1)).Perm(files)[:100*100]
		for i, n := range changed {
			if i%100 == 0 {
				w.apply(w.tree.CreateSnapshot(&w.caller, "/warehouse", fmt.Sprint(i/100)))
			}
			switch path := warehousePath(n); i % 3 {
			case 0:
				w.apply(w.tree.SetPermission(&w.caller, path, 0o600))
			case 1:
				w.apply(w.tree.Rename(&w.caller, namespace.RenameRequest{From: path, To: path + ".old"}))
			default:
				w.apply(w.tree.Delete(&w.caller, path, false, namespace.Clearance{}))
				w.apply(w.tree.Reclaim(&w.caller, namespace.Retention{}), nil)
			}
		}
		view := reload(b, w.tree.View()).Fork(namespace.Options{Superuser: "root"}).View()
		for i, n := range changed {
			for snapshot := range 100 {
				s, err := view.Stat(superuser, strings.Replace(warehousePath(n), "/warehouse", fmt.Sprint("/warehouse/.snapshot/", snapshot), 1))
				if untouched := err == nil && s.Mode == 0o644 && s.Length == 40<<20; untouched != (snapshot <= i/100) {
					b.Fatalf("file %d in snapshot %d: %+v, %v", n, snapshot, s, err)
				}
			}
		}
		storedAfter, heapAfter := measure(w.tree.View())
		b.ReportMetric(100*(storedAfter/stored-1), "%image")
		b.ReportMetric(100*(heapAfter/heap-1), "%heap")
	}
}
