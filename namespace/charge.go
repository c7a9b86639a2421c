package namespace

import (
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// What only snapshots hold is charged to the folders that it was in, as in Apache HDFS.
//
// A snapshot loses an inode when that is deleted or renamed, and a file's end when that is cut, before the folder's next
// snapshot is taken. A loss is worth what the snapshot shows there, less what was charged for losses inside it, so no
// charge needs a walk. The losses of a deleted snapshot become those of the one before it. The ledger's rows are:
//
//	0, a deleted snapshot     → its folder
//	snapshot, lossRow, inode  → the length that is left of it, or allLost
//	snapshot, shareRow, inode → placement | the snapshot's share of the inode's charge
const (
	lossRow = iota
	shareRow

	allLost = -1
)

// A charge is for what snapshots have lost at or below an inode.
type charge struct {
	usage
	cut int64 // The part of the space that was cut from files which are still there.
}

func (c *charge) add(other *charge, sign int64) {
	c.usage.add(&other.usage, sign)
	c.cut += sign * other.cut
}

func (c *charge) appendTo(w packed.Writer) packed.Writer { return c.usage.appendTo(w.Int(c.cut)) }

func readCharge(r *packed.Reader) (c charge) {
	c.cut = r.Int()
	c.usage.read(r)
	return c
}

// placement changes whenever the chain's last inode gets another path. Charges stay behind with the old one.
func placement(chain []inode) (txid uint64) {
	for i := range chain {
		txid = max(txid, chain[i].moved)
	}
	return txid
}

// chargeAt returns the charge to the chain's last inode, from all snapshots.
func (v *View) chargeAt(chain []inode) charge {
	if v.snapshots == 0 && v.sweep.passes == 0 {
		return charge{}
	}
	return v.chargeUnder(keyOf(chain[len(chain)-1].id).number(placement(chain)))
}

func (v *View) chargeUnder(k key) charge {
	value, _ := v.tables[chargeTable].Get(k)
	r := packed.Read(value)
	return readCharge(&r)
}

func (t *Tree) addCharge(id edit.InodeID, placed uint64, delta *charge, sign int64) {
	k := keyOf(id).number(placed)
	total := t.v.chargeUnder(k)
	if total.add(delta, sign); total == (charge{}) {
		t.remove(chargeTable, k)
	} else {
		t.put(chargeTable, k, total.appendTo(nil))
	}
}

func ledgerKey(snapshot uint64, kind byte, id edit.InodeID) key {
	return append(keyOf(snapshot), kind).number(uint64(id))
}

// leftOf returns how much of an inode a snapshot has not lost, if it has lost any.
func (v *View) leftOf(snapshot uint64, id edit.InodeID) (length int64, ok bool) {
	value, ok := v.tables[ledgerTable].Get(ledgerKey(snapshot, lossRow, id))
	r := packed.Read(value)
	return r.Int(), ok
}

func readShare(value string) (placed uint64, share charge) {
	r := packed.Read(value)
	return r.Uint(), readCharge(&r)
}

func (v *View) share(snapshot uint64, id edit.InodeID) charge {
	value, _ := v.tables[ledgerTable].Get(ledgerKey(snapshot, shareRow, id))
	_, share := readShare(value)
	return share
}

// lose records that an inode leaves its place, or that a file is cut to a length.
func (t *Tree) lose(id edit.InodeID, left int64) {
	if t.v.snapshots > 0 {
		t.loseFrom(t.seen(id), id, left)
	}
}

// loseFrom is for a snapshot that shows the inode, or none. Losses may come in any order, and more than once.
func (t *Tree) loseFrom(s snapshot, id edit.InodeID, left int64) {
	if !s.exists() {
		return
	}
	var chain []inode
	for past, at := t.v.asOf(s.txid), id; at != 0; at = chain[len(chain)-1].parent {
		if length, _ := t.v.leftOf(s.txid, at); length == allLost {
			return
		}
		n, _ := past.inode(at)
		chain = append(chain, n)
	}
	slices.Reverse(chain)
	delta, lost := t.v.worth(s.txid, &chain[len(chain)-1], left)
	if !lost {
		return
	}
	t.put(ledgerTable, ledgerKey(s.txid, lossRow, id), packed.Writer(nil).Int(left))
	if left == allLost {
		chain = chain[:len(chain)-1]
	}
	for ; len(chain) > 0; chain = chain[:len(chain)-1] {
		n, placed := &chain[len(chain)-1], placement(chain)
		delta.usage = delta.under(n.policy)
		share := t.v.share(s.txid, n.id)
		share.add(&delta, 1)
		t.put(ledgerTable, ledgerKey(s.txid, shareRow, n.id), share.appendTo(packed.Writer(nil).Uint(placed)))
		t.addCharge(n.id, placed, &delta, 1)
	}
}

// worth returns what a loss adds to the charges, for an inode as the snapshot shows it.
func (v *View) worth(snapshot uint64, n *inode, left int64) (delta charge, lost bool) {
	if left == allLost {
		inside := v.share(snapshot, n.id)
		delta.usage = n.usage()
		delta.add(&inside, -1)
		return delta, true
	}
	f := n.file()
	length, wasCut := v.leftOf(snapshot, n.id)
	if !wasCut {
		length = f.length()
	}
	delta.usage = replicas(length-left, f.replication)
	delta.cut = delta.space
	return delta, left < length
}

// retire queues the ledger of a deleted snapshot to be settled, and settles it at once if it is short.
func (t *Tree) retire(root edit.InodeID, s snapshot) {
	t.put(ledgerTable, keyOf(uint64(0)).number(s.txid), packed.Writer(nil).Uint(uint64(root)))
	t.settleSome(reclaimSlice)
}

// settleSome returns what is left of the budget. Losses sort before shares, so meanwhile no charge is too low.
func (t *Tree) settleSome(budget int) int {
	for ; budget > 0; budget-- {
		queued, value, ok := t.v.firstRow(ledgerTable, keyOf(uint64(0)))
		if !ok {
			break
		}
		r := packed.Read(value)
		gone, root := queued.numberAt(1), edit.InodeID(r.Uint())
		k, value, ok := t.v.firstRow(ledgerTable, keyOf(gone))
		if !ok {
			t.remove(ledgerTable, queued)
			continue
		}
		id := edit.InodeID(k[idBytes+1:].numberAt(0))
		if k[idBytes] == shareRow {
			placed, share := readShare(value)
			t.addCharge(id, placed, &share, -1)
		} else if before := t.v.newestOf(root, 0, gone); before.exists() {
			left, _ := t.v.leftOf(gone, id)
			t.loseFrom(t.v.newestAbove(id, before.txid, before.txid+1).ifHas(id), id, left)
		}
		t.remove(ledgerTable, k)
	}
	return budget
}
