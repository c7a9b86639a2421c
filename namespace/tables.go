package namespace

import (
	"encoding/binary"
	"iter"
	"strings"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// The sorted tables, as key → value. Numbers in keys are big-endian, so that they sort. Images store these numbers.
const (
	entryTable        = iota // folder, name → inode, whether it is a folder
	blockTable               // file, offset of the block's end, index → block; a file's last block is in its inode instead
	xattrTable               // inode, namespace, name → value
	openTable                // open file → nothing
	writingTable             // block that is written or recovered → file
	deletedTable             // txid, inode → a deletion; the hidden root. Txid 0 holds what can no longer be undeleted
	rootTable                // snapshottable folder → nothing
	snapshotTable            // folder, inverted txid → snapshot
	snapshotNameTable        // folder, name → txid
	// The rows that snapshots still show. Each key is followed by a zero byte and the txid that replaced the row.
	pastEntryTable
	pastBlockTable
	pastXAttrTable
	pastInodeTable
	heldBlockTable // file, block → a block that has left its file
	ledgerTable    // what each snapshot has lost; see charge.go
	chargeTable    // inode, placement → the charge for what all snapshots have lost there
	retryTable     // client, call, result → nothing; one table for each generation
	tableCount     = retryTable + retryGenerations
)

// A key starts with an id. The constructor is inlined, which keeps most keys on the stack.
type key []byte

const (
	idBytes  = 8
	usualKey = 96
)

func keyOf[T ~uint64](id T) key {
	return binary.BigEndian.AppendUint64(make([]byte, 0, usualKey), uint64(id))
}

func (k key) number(n uint64) key { return binary.BigEndian.AppendUint64(k, n) }

func (k key) text(s string) key { return append(k, s...) }

// numberAt returns the key's i-th number.
func (k key) numberAt(i int) uint64 {
	if len(k) < (i+1)*idBytes {
		return 0
	}
	return binary.BigEndian.Uint64(k[i*idBytes:])
}

func (t *Tree) put(table int, k key, value []byte) {
	if table <= xattrTable && t.v.snapshots > 0 {
		t.preserveRow(table, k, present+string(value))
	}
	t.v.tables[table].Put(t.owner, k, value)
}

func (t *Tree) remove(table int, k key) {
	if table <= xattrTable && t.v.snapshots > 0 {
		t.preserveRow(table, k, absent)
	}
	t.v.tables[table].Delete(t.owner, k)
}

// row reads one of the first three tables, as of the view's snapshot if it has one.
func (v *View) row(table int, k key) (string, bool) {
	if v.at != 0 {
		if _, old, ok := v.past(pastEntryTable+table, k, v.at); ok {
			return strings.CutPrefix(old, present)
		}
	}
	return v.tables[table].Get(k)
}

// rows yields the rows from start on that have the same leading id. Each key is valid until the next.
func (v *View) rows(table int, start key) iter.Seq2[key, string] {
	return func(yield func(key, string) bool) {
		if v.at != 0 && table <= xattrTable {
			v.pastRows(table, start, yield)
			return
		}
		id := start.numberAt(0)
		for k, value := range v.tables[table].From(start) {
			if len(k) < idBytes || key(k).numberAt(0) != id || !yield(k, value) {
				return
			}
		}
	}
}

// firstRow returns the first row from start on that has the same leading id, as it is now.
func (v *View) firstRow(table int, start key) (key, string, bool) {
	for k, value := range v.tables[table].From(start) {
		return k, value, len(k) >= idBytes && key(k).numberAt(0) == start.numberAt(0)
	}
	return nil, "", false
}

// entry is what a folder knows of a child.
type entry struct {
	id     edit.InodeID
	folder bool
}

func readEntry(value string) entry {
	r := packed.Read(value)
	n := r.Uint()
	return entry{id: edit.InodeID(n >> 1), folder: n&1 != 0}
}

func (t *Tree) putEntry(n *inode) {
	value := make(packed.Writer, 0, binary.MaxVarintLen64).Uint(uint64(n.id)<<1 | bit(n.isFolder, 1))
	t.put(entryTable, keyOf(n.parent).text(n.name), value)
}

// entries yields a folder's children from a name on. Each name is valid until the next.
func (v *View) entries(parent edit.InodeID, from string) iter.Seq2[[]byte, entry] {
	return func(yield func([]byte, entry) bool) {
		for k, value := range v.rows(entryTable, keyOf(parent).text(from)) {
			if !yield(k[idBytes:], readEntry(value)) {
				return
			}
		}
	}
}

func (v *View) child(parent edit.InodeID, name string) (n inode, ok bool) {
	ok = v.loadChild(&n, parent, name)
	return n, ok
}

func (v *View) loadChild(n *inode, parent edit.InodeID, name string) bool {
	value, ok := v.row(entryTable, keyOf(parent).text(name))
	if ok {
		ok = v.load(n, readEntry(value).id, new(packed.Cursor))
		n.name = name
	}
	return ok
}

func bit(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}
