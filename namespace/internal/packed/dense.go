package packed

import (
	"iter"
	"slices"
)

// A page holds the records of consecutive keys, each as a length and its bytes. A length of zero stands for none.
const (
	pageSlots  = 16
	trieBits   = 4
	trieFanout = 1 << trieBits
)

// Dense maps numbers that lie close together to records that are not empty. It is a radix trie of pages.
type Dense struct {
	root   *trieNode
	height uint // Levels above the nodes that hold pages.
}

type trieNode struct {
	owner *Owner
	kids  []*trieNode
	pages []string
}

func (d *Dense) covers(page uint64) bool { return page>>(trieBits*(d.height+1)) == 0 }

func slotAt(page uint64, level uint) uint64 { return page >> (trieBits * level) % trieFanout }

func (d *Dense) page(number uint64) string {
	if !d.covers(number) {
		return ""
	}
	n := d.root
	for level := d.height; n != nil; level-- {
		if level == 0 {
			return n.pages[slotAt(number, 0)]
		}
		n = n.kids[slotAt(number, level)]
	}
	return ""
}

// Get returns the key's record, or an empty one.
func (d *Dense) Get(key uint64) string {
	r := Read(d.page(key / pageSlots))
	for range key % pageSlots {
		r.Text()
	}
	return r.Text()
}

// Set replaces the key's record. An empty record removes it.
func (d *Dense) Set(owner *Owner, key uint64, record []byte) {
	old := d.page(key / pageSlots)
	if old == "" {
		old = emptyPage
	}
	r := Read(old)
	for range key % pageSlots {
		r.Text()
	}
	before := old[:r.at]
	r.Text()
	page := sandwich(before, make(Writer, 0, usualChange).Bytes(record), r.Rest())
	if page == emptyPage {
		page = ""
	}
	d.SetPage(owner, key/pageSlots, page)
}

var emptyPage = string(make([]byte, pageSlots))

// ValidPage reports whether page could have come from Pages.
func ValidPage(page string) bool {
	r := Read(page)
	for range pageSlots {
		r.Text()
	}
	return !r.Overrun() && !r.More()
}

// SetPage replaces a whole page.
func (d *Dense) SetPage(owner *Owner, number uint64, page string) {
	for !d.covers(number) {
		if d.root != nil {
			above := &trieNode{owner: owner, kids: make([]*trieNode, trieFanout)}
			above.kids[0], d.root = d.root, above
		}
		d.height++
	}
	d.root = d.root.with(owner, d.height, number, page)
}

// with returns the node with one page replaced, or nil if nothing is left in it.
func (n *trieNode) with(owner *Owner, level uint, number uint64, page string) *trieNode {
	switch {
	case n == nil && level == 0:
		n = &trieNode{owner: owner, pages: make([]string, trieFanout)}
	case n == nil:
		n = &trieNode{owner: owner, kids: make([]*trieNode, trieFanout)}
	case n.owner != owner:
		n = &trieNode{owner: owner, kids: slices.Clone(n.kids), pages: slices.Clone(n.pages)}
	}
	slot := slotAt(number, level)
	if level == 0 {
		n.pages[slot] = page
	} else {
		n.kids[slot] = n.kids[slot].with(owner, level-1, number, page)
	}
	if page == "" && allZero(n.pages) && allZero(n.kids) {
		return nil
	}
	return n
}

func allZero[T comparable](s []T) bool {
	var zero T
	return !slices.ContainsFunc(s, func(v T) bool { return v != zero })
}

// Pages yields the pages that hold anything, in order, with their numbers.
func (d *Dense) Pages() iter.Seq2[uint64, string] {
	return func(yield func(uint64, string) bool) { d.root.walk(0, yield) }
}

func (n *trieNode) walk(prefix uint64, yield func(uint64, string) bool) bool {
	if n == nil {
		return true
	}
	for i, page := range n.pages {
		if page != "" && !yield(prefix<<trieBits|uint64(i), page) {
			return false
		}
	}
	for i, kid := range n.kids {
		if !kid.walk(prefix<<trieBits|uint64(i), yield) {
			return false
		}
	}
	return true
}

// All yields the keys and records, in order.
func (d *Dense) All() iter.Seq2[uint64, string] {
	return func(yield func(uint64, string) bool) {
		for number, page := range d.Pages() {
			r := Read(page)
			for slot := range uint64(pageSlots) {
				if record := r.Text(); record != "" && !yield(number*pageSlots+slot, record) {
					return
				}
			}
		}
	}
}
