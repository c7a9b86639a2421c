package namespace_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// In these, P is any path, F is one that exists, O is an open file, S is a sibling of the last path,
// R is snapshottable, D is deleted, and N is a number.
var randomCommands = strings.Split("mkdir P|mkdir P|put P N|put P N|put S N|create P|create F overwrite|rm F|rm F -r|mv F P|mv F F|"+
	"rename F P|rename F F overwrite|rename F P trash|reclaim|concat F S|concat F S|chmod F 777|chmod F 1777|chmod F 750|"+
	"chown F ann|chown F :dev|settimes F N N|touch F|setrep F 2|quota F N 5000|ssdquota F N|policy F ONE_SSD|"+
	"policy F WARM|policy F|acl F modify user:bob:rwx|acl F modify default:group:dev:rwx|acl F none|setxattr F user.a N|"+
	"rmxattr F user.a|addblock O N|addblock O N|abandon O|sync O N|close O N|newstamp O|pipeline O 250 L|append F|appendblock F|"+
	"truncate F N|recover O|recovered O N|as root|as root|as root|as ann dev|as bob|wait 4m|clear F|floors N N|"+
	"allow F|allow F|disallow R|snap R N|snap R N|mvsnap R N N|rmsnap R N|undelete D|undelete D P|purge D", "|")

func (w *world) randomCommand(r *rand.Rand) string {
	view := w.tree.View()
	var existing []string
	open := []string{"/"}
	_ = view.Walk(&namespace.Caller{User: "root"}, "/", func(path string, s *namespace.Status) error {
		if existing = append(existing, path); s.Open {
			open = append(open, path)
		}
		return nil
	})
	pick := func(from []string) string { return from[r.IntN(len(from))] }
	child := func(of string) string { return strings.TrimSuffix(of, "/") + pick([]string{"/a", "/b", "/c", "/a/b"}) }
	words := strings.Fields(pick(randomCommands))
	last := pick(existing)
	for i, word := range words {
		switch word {
		case "F":
			last = pick(existing)
			words[i] = last
		case "P":
			words[i] = child(pick(existing))
		case "S":
			words[i] = child(parentOf(last))
		case "O":
			words[i] = pick(open)
		case "R":
			words[i] = "/"
			if roots := view.Snapshottables(&namespace.Caller{User: "root"}); len(roots) > 0 {
				words[i] = roots[r.IntN(len(roots))].Path
			}
		case "D":
			words[i] = "/"
			for d := range must(view.Deleted(&w.caller, "/", 0)) {
				words[i] = pick([]string{words[i], d.Path})
			}
		case "N":
			words[i] = fmt.Sprint(r.IntN(6) * 50)
		case "L":
			words[i] = fmt.Sprint("stamp=", view.Totals().LastStamp)
		}
	}
	return strings.Join(words, " ")
}

// N1: under any workload, memory equals image plus log, a decision changes nothing, and no view ever changes.
func TestRandomWorkloads(t *testing.T) {
	seen := map[edit.Kind]bool{}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, r := newWorld(t), rand.New(rand.NewPCG(seed, 0))
			// Chance hardly ever leaves a snapshot with an unfinished block.
			w.do("chmod / 777", "allow /", "put /a 50", "snap / 0", "append /a", "rm /a", "reclaim", "settle 1001", "rmsnap / 0", "disallow /")
			digests := map[*namespace.View][32]byte{}
			var readers sync.WaitGroup
			defer readers.Wait()
			for step := range 1000 {
				before, command := w.tree.View(), w.randomCommand(r)
				if w.run(command); w.tree.View().Txid() == before.Txid() && w.tree.View().Digest() != before.Digest() {
					t.Fatalf("%s changed the tree without an edit", command)
				}
				if step%250 == 0 {
					digests[before] = before.Digest()
					readers.Go(func() { before.Digest() }) // For the race detector.
					w.audit()
				}
			}
			w.audit()
			for view, digest := range digests {
				if view.Digest() != digest {
					t.Fatalf("the view of txid %d has changed", view.Txid())
				}
				if w.replay(reload(t, view)).Digest() != w.tree.View().Digest() {
					t.Fatalf("the image of txid %d plus the log has another digest", view.Txid())
				}
			}
			for _, record := range w.log {
				seen[must(edit.Decode(record)).Op.Kind()] = true
			}
			w.requireNoLeftovers()
		})
	}
	for kind := edit.KindMkdir; kind.String() != "unknown"; kind++ {
		if !seen[kind] {
			t.Errorf("no workload made an edit of kind %v", kind)
		}
	}
}

func (w *world) requireNoLeftovers() {
	w.do("as root")
	w.run("rmxattr / user.a")
	for _, root := range w.tree.View().Snapshottables(&w.caller) {
		for _, s := range must(w.tree.View().Snapshots(&w.caller, root.Path)) {
			w.do("rmsnap " + root.Path + " " + s.Name)
		}
		w.do("disallow " + root.Path)
	}
	for _, name := range []string{"a", "b", "c"} {
		w.run("rm /" + name + " -r")
	}
	w.reclaimAll()
	view := w.tree.View()
	if view.Rows() != 1 || len(w.blocks) != 0 || view.Totals().Unreclaimed != 0 {
		w.t.Fatalf("an empty tree has %d rows, %d blocks and %+v", view.Rows(), len(w.blocks), view.Totals())
	}
}

// An edit from another history is refused whole, or else leaves a sound tree: it never panics.
func TestStrayEditsChangeNothing(t *testing.T) {
	w, r := newWorld(t), rand.New(rand.NewPCG(1, 1))
	var views []*namespace.View
	for range 1000 {
		w.run(w.randomCommand(r))
		views = append(views, w.tree.View())
	}
	refused := 0
	for range 3000 {
		view, e := views[r.IntN(len(views))], must(edit.Decode(w.log[r.IntN(len(w.log))]))
		tree := view.Fork(w.options)
		if _, _, err := tree.Apply(view.Txid()+1, e); err != nil {
			if refused++; tree.View().Digest() != view.Digest() {
				t.Fatalf("%v, yet the tree changed", err)
			}
		}
	}
	if refused == 0 {
		t.Fatal("no edit was refused")
	}
	if _, _, err := w.tree.Apply(w.tree.View().Txid(), &edit.Edit{Op: &edit.RaiseFloors{}}); err == nil {
		t.Fatal("a txid was applied twice")
	}
}

// A clearance from any earlier view gives the same verdict as checking everything afresh.
func TestClearanceOnlySavesWork(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(4) {
		w, r := newWorld(t), rand.New(rand.NewPCG(seed, 2))
		w.do("chmod / 777")
		ann := &namespace.Caller{User: "ann"}
		var cleared namespace.Clearance
		for step := range 1000 {
			if step%50 == 0 {
				w.do("as ann")
				w.run("mkdir /a/b/c")
				cleared = w.tree.View().ClearDelete(ann, "/a")
			}
			w.run(w.randomCommand(r))
			_, quick := w.tree.Delete(ann, "/a", true, cleared)
			_, full := w.tree.Delete(ann, "/a", true, namespace.Clearance{})
			if verdicts[full == nil]++; (quick == nil) != (full == nil) {
				t.Fatalf("seed %d, step %d: %v with the clearance, and %v without", seed, step, quick, full)
			}
		}
	}
	if len(verdicts) != 2 {
		t.Fatalf("only one verdict: %v", verdicts)
	}
}
