package packed

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func requireSorted(t *testing.T, s *Sorted, want map[string]string, from string) {
	t.Helper()
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(k string) bool { return k < from })
	for k, value := range s.From([]byte(from)) {
		if len(keys) == 0 || string(k) != keys[0] || value != want[keys[0]] {
			t.Fatalf("from %q: got %q=%q, with %d keys to come", from, k, value, len(keys))
		}
		keys = keys[1:]
	}
	if len(keys) > 0 {
		t.Fatalf("from %q: %q is missing", from, keys[0])
	}
}

func rebuild(t *testing.T, s *Sorted) Sorted {
	var whole, part Run
	for leaf := range s.Leaves() {
		if !part.Add(leaf) {
			t.Fatalf("the leaf %q was refused", leaf)
		}
		if len(part.leaves) == 7 && whole.Extend(&part) {
			part = Run{}
		}
	}
	if !whole.Extend(&part) {
		t.Fatal("a run was refused")
	}
	return whole.Sorted()
}

func TestSortedActsAsAMapWithSnapshots(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	randomKey := func() string {
		n := r.IntN(6000)
		return fmt.Sprint(n%3, strings.Repeat("ab", n%97), n, strings.Repeat("b", n%5))
	}
	var s Sorted
	owner, model := new(Owner), map[string]string{}
	snapshots := map[*Sorted]map[string]string{}
	const steps = 40_000
	for step := range steps {
		k := randomKey()
		got, found := s.Get([]byte(k))
		if want, exists := model[k]; got != want || found != exists {
			t.Fatalf("step %d: %q is %q, not %q", step, k, got, want)
		}
		if rest, ok := s.Complete([]byte(k[:len(k)-1])); ok {
			if _, exists := model[k[:len(k)-1]+rest]; !exists || found && rest > k[len(k)-1:] {
				t.Fatalf("step %d: the start of %q is completed by %q", step, k, rest)
			}
		} else if found {
			t.Fatalf("step %d: the start of %q is not completed", step, k)
		}
		if r.IntN(steps) > step { // It grows at first, and then shrinks.
			model[k] = strings.Repeat("v", r.IntN(4)*r.IntN(4)*r.IntN(50))
			s.Put(owner, []byte(k), []byte(model[k]))
		} else {
			delete(model, k)
			s.Delete(owner, []byte(k))
		}
		if step%4000 == 0 {
			snapshots[new(s)], owner = maps.Clone(model), new(Owner)
		}
		if step%9000 == 0 {
			s = rebuild(t, &s)
		}
	}
	for k := range model {
		s.Delete(owner, []byte(k))
	}
	if s.root != nil {
		t.Fatal("an empty map has nodes")
	}
	for snapshot, want := range snapshots {
		requireSorted(t, snapshot, want, "")
		requireSorted(t, snapshot, want, randomKey())
	}
}

func TestRunRefusesBadLeaves(t *testing.T) {
	for name, leaf := range map[string]string{
		"empty":               "",
		"cut short":           "\x00\x00\x01a\x05v",
		"sharing too much":    "\x00\x00\x01a\x00\x01\x01\x01b\x00",
		"out of order":        "\x00\x00\x01b\x00\x00\x00\x01a\x00",
		"with a repeated key": "\x00\x00\x01a\x00\x01\x00\x00\x00",
	} {
		if new(Run).Add(leaf) {
			t.Errorf("a leaf %s was taken", name)
		}
	}
	var run Run
	if !run.Add("\x00\x00\x01a\x00") || run.Extend(&run) {
		t.Error("a run should take a good leaf, and refuse to be followed by itself")
	}
}

func TestDenseActsAsAMapWithSnapshots(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	var d Dense
	owner, model := new(Owner), map[uint64]string{}
	snapshots := map[*Dense]map[uint64]string{}
	for step := range uint64(20_000) {
		k := r.Uint64N(step/4 + 1)
		if step > 15_000 && step%10 == 0 {
			k = math.MaxUint64 - k
		}
		if got := d.Get(k); got != model[k] {
			t.Fatalf("step %d: %d is %q, not %q", step, k, got, model[k])
		}
		if model[k] = strings.Repeat("r", r.IntN(3)*r.IntN(100)); model[k] == "" {
			delete(model, k)
		}
		if d.Set(owner, k, []byte(model[k])); step%1999 == 0 {
			snapshots[new(d)], owner = maps.Clone(model), new(Owner)
		}
	}
	for k := range model {
		d.Set(owner, k, nil)
	}
	if d.root != nil {
		t.Fatal("an empty map has nodes")
	}
	for snapshot, want := range snapshots {
		if !maps.Equal(maps.Collect(snapshot.All()), want) {
			t.Fatal("a snapshot has changed")
		}
	}
}
