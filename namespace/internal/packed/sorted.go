package packed

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
)

const treeFanout = 24

// Sorted maps keys that are not empty to values, in key order. It is a B+ tree of leaves.
type Sorted struct{ root *treeNode }

// A treeNode has kids or leaves, and at least one.
type treeNode struct {
	owner  *Owner
	bounds []bound // bounds[i] is the lowest key that child i may hold, but for i = 0. Shared: never modified.
	kids   []*treeNode
	leaves []string
}

// A bound repeats the start of its key, so that a search seldom has to fetch the key itself from memory.
type bound struct {
	start uint64
	key   string
}

func startOf[Key string | []byte](key Key) uint64 {
	var start [8]byte
	copy(start[:], key)
	return binary.BigEndian.Uint64(start[:])
}

func boundOf(key string) bound { return bound{startOf(key), key} }

// child returns the index of the child that would hold key.
func (n *treeNode) child(key []byte) int {
	low, high, start := 1, len(n.bounds), startOf(key)
	for low < high {
		middle := (low + high) / 2
		if b := &n.bounds[middle]; b.start < start || b.start == start && b.key <= string(key) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low - 1
}

// Get returns the key's value.
func (s *Sorted) Get(key []byte) (string, bool) {
	n := s.root
	if n == nil {
		return "", false
	}
	for n.kids != nil {
		n = n.kids[n.child(key)]
	}
	if at, value, ok := seek(n.leaves[n.child(key)], key, make([]byte, 0, usualKey)); ok && bytes.Equal(at, key) {
		return value, true
	}
	return "", false
}

// Complete returns the rest of the first key that starts with prefix.
func (s *Sorted) Complete(prefix []byte) (rest string, found bool) {
	s.root.walk(prefix, func(leaf string) bool {
		key, _, ok := seek(leaf, prefix, make([]byte, 0, usualKey))
		if found = ok && bytes.HasPrefix(key, prefix); found {
			rest = string(key[len(prefix):])
		}
		return !ok
	})
	return rest, found
}

// Put adds or replaces an entry.
func (s *Sorted) Put(owner *Owner, key, value []byte) {
	s.update(owner, change{key: key, value: value})
}

// Delete removes an entry, if it is there.
func (s *Sorted) Delete(owner *Owner, key []byte) { s.update(owner, change{key: key, remove: true}) }

func (s *Sorted) update(owner *Owner, c change) {
	if s.root == nil {
		s.root = &treeNode{owner: owner, bounds: []bound{{}}, leaves: []string{""}}
	}
	s.root = s.root.with(owner, c)
	switch root := s.root; {
	case len(root.bounds) == 0:
		s.root = nil
	case len(root.kids) == 1:
		s.root = root.kids[0]
	case len(root.bounds) > treeFanout:
		right := root.splitOff()
		s.root = &treeNode{owner: owner, bounds: []bound{{}, right.bounds[0]}, kids: []*treeNode{root, right}}
	}
}

// with returns the node with the change made. It may be empty or overfull, which its parent mends.
func (n *treeNode) with(owner *Owner, c change) *treeNode {
	if n.owner != owner {
		n = &treeNode{owner: owner, bounds: n.bounds, kids: slices.Clone(n.kids), leaves: slices.Clone(n.leaves)}
	}
	i := n.child(c.key)
	if n.kids == nil {
		n.changeLeaf(i, c)
		return n
	}
	kid := n.kids[i].with(owner, c)
	n.kids[i] = kid
	if len(kid.bounds) == 0 {
		n.bounds, n.kids = without(n.bounds, i), without(n.kids, i)
	} else if len(kid.bounds) > treeFanout {
		right := kid.splitOff()
		n.bounds, n.kids = inserted(n.bounds, i+1, right.bounds[0]), inserted(n.kids, i+1, right)
	}
	return n
}

func (n *treeNode) changeLeaf(i int, c change) {
	leaf, lastAt := splice(n.leaves[i], c)
	n.leaves[i] = leaf
	switch {
	case leaf == "":
		n.bounds, n.leaves = without(n.bounds, i), without(n.leaves, i)
	case c.remove && len(leaf) < mergeBelow && i > 0 && len(n.leaves[i-1]) < splitAbove-mergeBelow:
		n.leaves[i-1] = join(n.leaves[i-1], leaf)
		n.bounds, n.leaves = without(n.bounds, i), without(n.leaves, i)
	case !c.remove && overfull(leaf):
		// Keys that arrive in order leave full leaves behind them.
		if left, lowest, right, ok := split(leaf, max(lastAt, len(leaf)/2)); ok {
			n.leaves[i] = left
			n.bounds, n.leaves = inserted(n.bounds, i+1, boundOf(lowest)), inserted(n.leaves, i+1, right)
		}
	}
}

// splitOff moves the upper half of the children to a new node.
func (n *treeNode) splitOff() *treeNode {
	half := len(n.bounds) / 2
	right := n.slice(half, len(n.bounds))
	*n = *n.slice(0, half)
	return right
}

// slice copies some of the children to a new node.
func (n *treeNode) slice(from, to int) *treeNode {
	part := &treeNode{owner: n.owner, bounds: slices.Clone(n.bounds[from:to])}
	if n.kids != nil {
		part.kids = slices.Clone(n.kids[from:to])
	} else {
		part.leaves = slices.Clone(n.leaves[from:to])
	}
	return part
}

func inserted[T any](s []T, i int, v T) []T { return slices.Concat(s[:i], []T{v}, s[i:]) }

func without[T any](s []T, i int) []T { return slices.Concat(s[:i], s[i+1:]) }

// From yields the entries from a key on. Each key is valid until the next. The map must not change meanwhile.
func (s *Sorted) From(start []byte) iter.Seq2[[]byte, string] {
	return func(yield func([]byte, string) bool) {
		key, reached := make([]byte, 0, usualKey), false
		s.root.walk(start, func(leaf string) bool {
			key = key[:0]
			for r := Read(leaf); r.More(); {
				key = nextKey(&r, key)
				value := r.Text()
				if reached = reached || bytes.Compare(key, start) >= 0; reached && !yield(key, value) {
					return false
				}
			}
			return true
		})
	}
}

// Leaves yields the leaves in order.
func (s *Sorted) Leaves() iter.Seq[string] {
	return func(yield func(string) bool) { s.root.walk(nil, yield) }
}

func (n *treeNode) walk(start []byte, yield func(string) bool) bool {
	if n == nil {
		return true
	}
	for i := n.child(start); i < len(n.bounds); i++ {
		if n.kids == nil && !yield(n.leaves[i]) || n.kids != nil && !n.kids[i].walk(start, yield) {
			return false
		}
	}
	return true
}

// Sorted builds a map of the run's leaves.
func (run *Run) Sorted() Sorted {
	if len(run.leaves) == 0 {
		return Sorted{}
	}
	level := &treeNode{bounds: run.bounds, leaves: run.leaves}
	for len(level.bounds) > treeFanout {
		above := new(treeNode)
		for from := 0; from < len(level.bounds); from += treeFanout {
			above.bounds = append(above.bounds, level.bounds[from])
			above.kids = append(above.kids, level.slice(from, min(from+treeFanout, len(level.bounds))))
		}
		level = above
	}
	return Sorted{root: level}
}
