package namespace

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// A snapshot is a txid. The first later change to a row that it shows keeps the old row in a past table, under the
// row's key and the txid of that change. So a snapshot's version of a row is the first one replaced after its txid,
// or else the present one.

// A past row starts by saying whether there was a row.
const (
	absent  = ""
	present = "\x01"
)

const (
	pastTables = heldBlockTable - pastEntryTable + 1
	forever    = math.MaxUint64
)

// until adds the txid that replaced a row. No name holds a zero byte, so a row's versions sort together. The txid has
// no leading zeros; its length stands before it for sorting, and after it for splitting.
func (k key) until(txid uint64) key {
	digits := bytes.TrimLeft(keyOf(txid), "\x00")
	return slices.Concat(k, key{0, byte(len(digits))}, digits, key{byte(len(digits))})
}

func (k key) splitPast() (row key, until uint64) {
	end := len(k) - 1
	if end < 0 || int(k[end])+2 > end {
		return nil, 0
	}
	digits := k[end-int(k[end]) : end]
	for _, digit := range digits {
		until = until<<8 | uint64(digit)
	}
	return k[:end-len(digits)-2], until
}

// past returns the first version of a row that was replaced after a txid.
func (v *View) past(table int, k key, txid uint64) (until uint64, old string, ok bool) {
	found, old, ok := v.firstRow(table, k.until(txid+1))
	row, until := found.splitPast()
	return until, old, ok && bytes.Equal(row, k)
}

// pastRows is rows for a snapshot: it steps through the keys of both the present and the past.
func (v *View) pastRows(table int, start key, yield func(key, string) bool) {
	for start = slices.Clone(start); ; {
		k, _, live := v.firstRow(table, start)
		old, _, saved := v.firstRow(pastEntryTable+table, start)
		if old, _ = old.splitPast(); saved && (!live || bytes.Compare(old, k) < 0) {
			k = old
		} else if !live {
			return
		}
		if value, ok := v.row(table, k); ok && !yield(k, value) {
			return
		}
		start = k.text("\x01")
	}
}

// pastInode shows a file that was open as closed, at the length that the namespace knew.
func (v *View) pastInode(id edit.InodeID) (inode, bool) {
	_, record, saved := v.past(pastInodeTable, keyOf(id), v.at)
	if !saved {
		record = v.inodes.Get(uint64(id))
	}
	n := readInode(id, record)
	if n.isOpen {
		f := n.file()
		if f.isOpen = false; f.blocks > 0 && f.last.Length == 0 {
			f.last = v.penultimate(&f)
			f.blocks--
		}
		n = readInode(id, string(f.appendTo(nil)))
	}
	return n, record != ""
}

func (v *View) asOf(txid uint64) *View {
	if txid == v.at {
		return v
	}
	past := *v
	past.at = txid
	return &past
}

// Of returns the view in which to ask for a file's blocks: that of its snapshot, if it was found in one.
func (v *View) Of(file *Status) *View { return v.asOf(file.Snapshot) }

// seen returns the newest snapshot that shows an inode.
func (v *View) seen(id edit.InodeID) snapshot {
	if v.snapshots == 0 {
		return snapshot{}
	}
	return v.newestAbove(id, 0, forever).ifHas(id)
}

// usualSeen is more inodes than an edit asks about, unless it frees a tree.
const usualSeen = 64

// seen remembers its answers for the length of an edit, which asks about the same ancestors many times.
func (t *Tree) seen(id edit.InodeID) snapshot {
	s, known := t.seenBy[id]
	if !known {
		if n, ok := t.v.inode(id); ok && n.moved == 0 && n.parent != 0 && !n.snapshottable {
			s = t.seen(n.parent).ifHas(id)
		} else {
			s = t.v.seen(id)
		}
		t.seenBy[id] = s
	}
	return s
}

// newestAbove returns the newest snapshot, with a txid in [from, until), of a folder that the inode was in, or of the
// inode itself. Each version of an inode says what its parent was from when it moved until it was replaced, and the
// versions that any snapshot shows are all kept, so following them up is exact.
func (v *View) newestAbove(id edit.InodeID, from, until uint64) (best snapshot) {
	if id == 0 || from >= until {
		return best
	}
	consider := func(s snapshot) {
		if s.txid > best.txid {
			best = s
		}
	}
	now, exists := v.inode(id)
	if now.snapshottable {
		consider(v.newestOf(id, from, until))
	}
	consider(v.newestAbove(now.parent, max(from, now.moved), until))
	if exists && max(from, best.txid) >= now.moved {
		return best
	}
	var stay inode // Versions in a row with one parent are followed once.
	var left uint64
	for k, record := range v.rows(pastInodeTable, keyOf(id).until(from+1)) {
		old := readInode(id, record)
		if old.moved >= until || exists && old.moved == now.moved {
			break
		}
		if old.moved != stay.moved {
			consider(v.newestAbove(stay.parent, max(from, stay.moved), min(until, left)))
		}
		stay = old
		_, left = k.splitPast()
	}
	consider(v.newestAbove(stay.parent, max(from, stay.moved), min(until, left)))
	return best
}

func (t *Tree) preserveInode(id edit.InodeID) {
	record := t.v.inodes.Get(uint64(id))
	if record == "" {
		return
	}
	if s := t.seen(id); s.exists() {
		if _, _, saved := t.v.past(pastInodeTable, keyOf(id), s.txid); !saved {
			n := readInode(id, record)
			n.name = "" // A snapshot finds names in its entries.
			t.put(pastInodeTable, keyOf(id).until(t.txid), append(n.appendHead(make(packed.Writer, 0, usualRecord)), n.body...))
		}
	}
}

// preserveRow runs before a row becomes next. A row that returns to its saved version, as the entry of a temporary
// file does, needs that version no more.
func (t *Tree) preserveRow(table int, k key, next string) {
	id := edit.InodeID(k.numberAt(0))
	if id > t.v.lastInode {
		return // This edit makes it.
	}
	s := t.seen(id)
	if !s.exists() {
		return
	}
	until, old, saved := t.v.past(pastEntryTable+table, k, s.txid)
	if saved && old == next {
		if _, _, more := t.v.past(pastEntryTable+table, k, until); !more {
			t.remove(pastEntryTable+table, k.until(until))
		}
	} else if !saved {
		old = absent
		if value, ok := t.v.tables[table].Get(k); ok {
			old = present + value
		}
		t.put(pastEntryTable+table, k.until(t.txid), []byte(old))
	}
}

// holdBlock keeps a file's last block for the snapshots that have it. The row is a file of that block alone.
func (t *Tree) holdBlock(f *file, until uint64) {
	alone := file{inode: inode{isOpen: f.last.unfinished()}, contents: contents{replication: f.replication, blocks: 1, last: f.last}}
	t.put(heldBlockTable, keyOf(f.id).number(uint64(f.last.ID)).until(until), alone.appendTo(make(packed.Writer, 0, usualRecord)))
}

func readHeldBlock(k key, record string) edit.BlockChange {
	n := readInode(edit.InodeID(k.numberAt(0)), record)
	f := n.file()
	return f.change(f.last)
}

// A sweep goes through the past tables after a snapshot is deleted, and drops what no other snapshot shows.
type sweep struct {
	passes uint64 // Still to end. A deletion during one pass asks for another.
	table  uint64 // Counted from the first past table.
	next   string // The key to go on from.
}

func (t *Tree) sweepSome(budget int) {
	if t.v.sweep.passes > 0 {
		budget = t.settleSome(budget)
	}
	for s := &t.v.sweep; s.passes > 0 && budget > 0; {
		table := pastEntryTable + int(s.table)
		var first key
		for first = range t.v.tables[table].From(key(s.next)) {
			break
		}
		if first == nil {
			if s.table, s.next = (s.table+1)%pastTables, ""; s.table == 0 {
				s.passes--
			}
			continue
		}
		row, _ := first.splitPast()
		budget -= cmp.Or(t.sweepRow(table, row), 1)
		s.next = string(row) + "\x01"
	}
}

// sweepRow looks at every version of one row, and returns how many there were.
func (t *Tree) sweepRow(table int, row key) (versions int) {
	id := edit.InodeID(row.numberAt(0))
	for from := uint64(0); ; versions++ {
		until, old, ok := t.v.past(table, row, from)
		if !ok {
			return versions
		}
		s := t.v.newestAbove(id, from, until).ifHas(id)
		if table == heldBlockTable && !s.hasBlock(edit.BlockID(row.numberAt(1))) {
			t.bury(readHeldBlock(row, old))
			s = snapshot{}
		}
		if !s.exists() {
			t.remove(table, row.until(until))
		}
		from = until
	}
}
