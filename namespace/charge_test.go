package namespace_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// An event is an inode's leaving its place, or a file's having some length.
type event struct {
	txid   uint64
	moved  bool
	length int64
}

func (w *world) events() map[edit.InodeID][]event {
	all, tree := map[edit.InodeID][]event{}, namespace.Empty("root", "supergroup").Fork(w.options)
	for i, record := range w.log {
		txid, e := uint64(i+1), must(edit.Decode(record))
		_, _, err := tree.Apply(txid, e)
		must(0, err)
		var moved []edit.InodeID
		switch op := e.Op.(type) {
		case *edit.Rename:
			moved = append(moved, e.Inode, op.Replaces)
		case *edit.Create:
			moved = append(moved, op.Replaces)
		case *edit.Delete, *edit.Undelete:
			moved = append(moved, e.Inode)
		}
		for _, id := range moved {
			all[id] = append(all[id], event{txid: txid, moved: true})
		}
		last, _ := tree.Peek().LastBlock(e.Inode)
		all[e.Inode] = append(all[e.Inode], event{txid: txid, length: last.Offset + last.Length})
	}
	return all
}

func between(events []event, from, until uint64) (moved bool, shortest int64) {
	shortest = math.MaxInt64
	for _, e := range events {
		if from < e.txid && e.txid < until {
			if moved = moved || e.moved; !e.moved {
				shortest = min(shortest, e.length)
			}
		}
	}
	return moved, shortest
}

// recountCharges walks every snapshot, and gives by path what is there for their sake alone.
func (w *world) recountCharges() (gone map[string]namespace.Share, cut map[string]int64) {
	view, events := w.tree.View(), w.events()
	gone, cut = map[string]namespace.Share{}, map[string]int64{}
	// The home of what is lost is its nearest ancestor that has never moved since.
	var visit func(top, home string, settled bool, from, until uint64)
	visit = func(top, home string, settled bool, from, until uint64) {
		must(view.List(superuser, top, "", func(s *namespace.Status) bool {
			at, own := path.Join(top, s.Name), home
			everMoved, _ := between(events[s.ID], from, math.MaxUint64)
			if settled && !everMoved {
				own = path.Join(home, s.Name)
			}
			moved, shortest := between(events[s.ID], from, until)
			if s.Folder && !moved {
				visit(at, own, settled && !everMoved, from, until)
				return true
			}
			shown := must(view.Summary(superuser, at))
			for ; ; own = parentOf(own) {
				if sum := gone[own]; moved {
					gone[own] = namespace.Share{Files: sum.Files + shown.Files, Folders: sum.Folders + shown.Folders, Length: sum.Length + shown.Length, Space: sum.Space + shown.Space}
				} else {
					cut[own] += max(s.Length-shortest, 0) * int64(s.Replication)
				}
				if own == "/" {
					return true
				}
			}
		}))
	}
	for _, root := range view.Snapshottables(superuser) {
		snapshots, until := must(view.Snapshots(superuser, root.Path)), uint64(math.MaxUint64)
		slices.SortFunc(snapshots, func(a, b namespace.Snapshot) int { return cmp.Compare(b.Snapshot, a.Snapshot) })
		for _, s := range snapshots {
			visit(path.Join(root.Path, ".snapshot", s.Name), root.Path, true, s.Snapshot, until)
			until = s.Snapshot
		}
	}
	return gone, cut
}

func TestChargesEqualARecount(t *testing.T) {
	var lost, cuts int64
	charging := strings.Fields("put mkdir rm mv rename truncate snap rmsnap undelete")
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, r := newWorld(t), rand.New(rand.NewPCG(seed, 4))
			w.do("mkdir /a/a/a", "mkdir /b", "allow /a/a", "allow /b")
			for step := range 400 {
				command := w.randomCommand(r)
				for range 3 { // Mostly what charges depend on.
					if !slices.Contains(charging, strings.Fields(command)[0]) {
						command = w.randomCommand(r)
					}
				}
				w.do("as root")
				if w.run(command); step%50 == 49 {
					w.audit()
					gone, cut := w.recountCharges()
					lost, cuts = lost+gone["/"].Files, cuts+cut["/"]
				}
			}
			w.requireNoLeftovers()
		})
	}
	if lost < 100 || cuts == 0 {
		t.Fatalf("snapshots lost only %d files, and %d bytes by cuts", lost, cuts)
	}
}

// N6: a long ledger is settled in slices, and meanwhile frees no quota that an older snapshot still uses.
func TestALongLedgerIsSettledInSlices(t *testing.T) {
	w := newWorld(t)
	const files = 2 * namespace.ReclaimSlice
	for i := range files {
		w.do(fmt.Sprint("put /d/", i, " 1"))
	}
	w.do("allow /d", "snap /d old", "snap /d new")
	for i := range files {
		w.do(fmt.Sprint("rm /d/", i))
	}
	charged := func() int64 { return must(w.tree.View().Summary(superuser, "/d")).InSnapshots.Files }
	if w.do("rmsnap /d new"); charged() == files {
		t.Fatal("one edit settled it all")
	}
	for answer := "ok"; answer == "ok"; answer = w.run("reclaim") {
		if charged() < files {
			t.Fatalf("only %d files are charged", charged())
		}
	}
	w.audit()
	w.do("rmsnap /d old")
	if edits := w.reclaimAll(); charged() != 0 {
		t.Fatalf("%d files are still charged after %d slices", charged(), edits)
	}
}
