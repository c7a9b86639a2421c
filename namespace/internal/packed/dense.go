package packed

import "iter"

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
	pages *[trieFanout]string // Only at the lowest level.
	kids  [trieFanout]*trieNode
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

// skip returns the offset that lies so many records on from another, in a page that is valid.
func skip(page string, at int, records uint64) int {
	for ; records > 0; records-- {
		if length := page[at]; length < 0x80 {
			at += 1 + int(length)
		} else {
			r := Reader{record: page, at: at}
			r.Text()
			at = r.at
		}
	}
	return at
}

// Get returns the key's record, or an empty one.
func (d *Dense) Get(key uint64) string { return new(Cursor).Get(d, key) }

// A Cursor makes it cheap to get keys that follow one another. It serves one map, which must not change meanwhile.
type Cursor struct {
	page string
	key  uint64
	at   int // Where that key's record is in the page.
}

// Get is Dense.Get.
func (c *Cursor) Get(d *Dense, key uint64) string {
	if c.page == "" || key < c.key || key/pageSlots != c.key/pageSlots {
		if *c = (Cursor{page: d.page(key / pageSlots), key: key - key%pageSlots}); c.page == "" {
			return ""
		}
	}
	c.at, c.key = skip(c.page, c.at, key-c.key), key
	r := Reader{record: c.page, at: c.at}
	return r.Text()
}

// Set replaces the key's record. An empty record removes it.
func (d *Dense) Set(owner *Owner, key uint64, record []byte) {
	old := d.page(key / pageSlots)
	if old == "" {
		old = emptyPage
	}
	at := skip(old, 0, key%pageSlots)
	page := sandwich(old[:at], make(Writer, 0, usualChange).Bytes(record), old[skip(old, at, 1):])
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
			d.root = &trieNode{owner: owner, kids: [trieFanout]*trieNode{d.root}}
		}
		d.height++
	}
	d.root = d.root.with(owner, d.height, number, page)
}

// with returns the node with one page replaced, or nil if nothing is left in it.
func (n *trieNode) with(owner *Owner, level uint, number uint64, page string) *trieNode {
	if n == nil {
		n = &trieNode{owner: owner}
		if level == 0 {
			n.pages = new([trieFanout]string)
		}
	} else if n.owner != owner {
		n = &trieNode{owner: owner, pages: n.pages, kids: n.kids}
		if level == 0 {
			n.pages = new(*n.pages)
		}
	}
	slot := slotAt(number, level)
	if level == 0 {
		if n.pages[slot] = page; page == "" && *n.pages == [trieFanout]string{} {
			return nil
		}
	} else if n.kids[slot] = n.kids[slot].with(owner, level-1, number, page); page == "" && n.kids == [trieFanout]*trieNode{} {
		return nil
	}
	return n
}

// Pages yields the pages that hold anything, in order, with their numbers.
func (d *Dense) Pages() iter.Seq2[uint64, string] {
	return func(yield func(uint64, string) bool) { d.root.walk(0, yield) }
}

func (n *trieNode) walk(prefix uint64, yield func(uint64, string) bool) bool {
	if n == nil {
		return true
	}
	for i := 0; n.pages != nil && i < trieFanout; i++ {
		if n.pages[i] != "" && !yield(prefix<<trieBits|uint64(i), n.pages[i]) {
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
