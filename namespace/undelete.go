package namespace

import (
	"cmp"
	"errors"
	"iter"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// Held is an amount of deleted data.
type Held struct {
	Inodes int64
	Space  int64 // Bytes of all replicas.
}

func (h *Held) add(other Held, sign int64) {
	h.Inodes += sign * other.Inodes
	h.Space += sign * other.Space
}

// Deleted is a file or tree that was deleted or overwritten, and is still held. Its row is:
//
//	time | inodes | space | old parent | user | old path
type Deleted struct {
	edit.Deletion
	Path string
	Time int64
	User string // Who deleted it.
	Size Held

	parent     edit.InodeID
	clearedFor string // A user who has the rights that the folders in it ask for.
}

func deletionKey(d edit.Deletion) key { return keyOf(d.Txid).number(uint64(d.Inode)) }

func (d *Deleted) pack() []byte {
	return packed.Writer(nil).Int(d.Time).Int(d.Size.Inodes).Int(d.Size.Space).Uint(uint64(d.parent)).Text(d.User).Text(d.Path)
}

func readDeleted(k key, value string) Deleted {
	r := packed.Read(value)
	return Deleted{
		Deletion: edit.Deletion{Txid: k.numberAt(0), Inode: edit.InodeID(k.numberAt(1))},
		Time:     r.Int(), Size: Held{Inodes: r.Int(), Space: r.Int()}, parent: edit.InodeID(r.Uint()), User: r.Text(), Path: r.Text(),
	}
}

func (v *View) deletions(fromTxid uint64) iter.Seq[Deleted] {
	return func(yield func(Deleted) bool) {
		for k, value := range v.tables[deletedTable].From(keyOf(fromTxid)) {
			if !yield(readDeleted(k, value)) {
				return
			}
		}
	}
}

func (v *View) deletion(which edit.Deletion) (Deleted, bool) {
	k := deletionKey(which)
	value, ok := v.tables[deletedTable].Get(k)
	return readDeleted(k, value), ok && which.Txid != 0
}

// formerPlace returns a deleted tree as a child of its old parent, if the caller could remove it from there now.
// Once that parent is deleted too, only whoever deleted the tree has a right to it. A caller who cannot
// reach the place does not learn that anything was deleted there.
func (v *View) formerPlace(c *Caller, d *Deleted) ([]inode, error) {
	top, _ := v.inode(d.Inode)
	_, top.name = splitPath(d.Path)
	above, exists := v.chainOf(d.parent)
	if !exists {
		if c.User != d.User && !v.exempt(c) {
			return nil, notHeld(d.Path)
		}
		return []inode{{}, top}, nil
	}
	p := place{view: v, path: d.Path, chain: append(above, top)}
	if v.requirePassage(c, &p, toChange) != nil {
		return nil, notHeld(d.Path)
	}
	return p.chain, v.requireRemoval(c, &p)
}

func notHeld(path string) error {
	return refuse(NotFound, path, "Nothing deleted is held for %s: it was not deleted under that path, is out of your reach, or is gone for good", path)
}

// Deleted yields what was deleted at or below path after a txid, oldest first, as far as the caller has a right to it.
func (v *View) Deleted(c *Caller, path string, afterTxid uint64) (iter.Seq[Deleted], error) {
	path, err := v.canonical(path)
	return func(yield func(Deleted) bool) {
		for d := range v.deletions(max(afterTxid+1, 1)) {
			if !within(d.Path, path) {
				continue
			}
			chain, err := v.formerPlace(c, &d)
			if err == nil && d.User != c.User && d.Path != path { // A name that they do not know takes the right to list.
				err = v.require(c, chain[:len(chain)-1], edit.Read)
			}
			if err == nil && !yield(d) {
				return
			}
		}
	}, err
}

// FindDeleted returns the deletion of exactly this path at a txid, or the latest one if txid is zero.
// It checks, off the write path, that the caller has all the rights that deleting it needs.
func (v *View) FindDeleted(c *Caller, path string, txid uint64) (found Deleted, err error) {
	if path, err = v.canonical(path); err != nil {
		return found, err
	}
	for d := range v.deletions(max(txid, 1)) {
		if d.Path == path && (txid == 0 || d.Txid == txid) {
			found = d
		}
	}
	if found.Inode == 0 {
		return found, notHeld(path)
	}
	return found, v.Clear(c, &found)
}

// Clear checks that the caller has all the rights that deleting the tree needs. What is in a deleted tree cannot
// change, so Undelete and Purge need not go through it again.
func (v *View) Clear(c *Caller, d *Deleted) error {
	chain, err := v.formerPlace(c, d)
	if err == nil && !v.exempt(c) && d.clearedFor != c.User {
		err = (&subtreeCheck{v: v, caller: c, deleting: true}).below(chain, 0)
	}
	if err == nil {
		d.clearedFor = c.User
	}
	return err
}

// Undelete brings a tree back to a path that is free, or to its old one if to is empty.
func (t *Tree) Undelete(c *Caller, d Deleted, to string) (*edit.Edit, error) {
	v := &t.v
	if _, held := v.deletion(d.Deletion); !held {
		return nil, refuse(NotFound, d.Path, "%s is no longer held: it was undeleted or reclaimed", d.Path)
	}
	if err := v.Clear(c, &d); err != nil {
		return nil, err
	}
	p, err := v.resolve(c, cmp.Or(to, d.Path), toCreate)
	switch {
	case err != nil:
		return nil, err
	case p.found():
		return nil, refuse(Exists, p.path, "%s already exists: undelete to another path", p.path)
	case !p.parentExists():
		return nil, refuse(NotFound, p.path, "The parent of %s doesn't exist: make or undelete it first", p.path)
	}
	top, _ := v.inode(d.Inode)
	u := top.usage()
	if err := cmp.Or(v.require(c, p.chain, edit.Write), v.checkNewEntries(&p, true), checkNotNested(&p, u), v.checkQuota(p.chain, 0, u)); err != nil {
		return nil, err
	}
	return c.editOnce(d.Inode, p.path, &edit.Undelete{Txid: d.Txid, Parent: p.deepest().id}), nil
}

func (t *Tree) applyUndelete(e *edit.Edit, op *edit.Undelete) error {
	d, held := t.v.deletion(edit.Deletion{Txid: op.Txid, Inode: e.Inode})
	above, reachable := t.v.chainOf(op.Parent)
	if !held || !reachable || !above[len(above)-1].isFolder {
		return errors.New("it is not held, or its parent is no folder")
	}
	_, name := splitPath(e.Path)
	if err := t.vacate(op.Parent, name, 0, e.Path); err != nil {
		return err
	}
	t.release(&d)
	t.v.unreclaimed -= d.Size.Inodes
	n, _ := t.v.inode(d.Inode)
	t.reparent(&n, op.Parent, name)
	t.link(&n, n.usage())
	return nil
}

// MaxPurged is the most trees that one Purge takes.
const MaxPurged = 1024

// Purge gives up deleted trees for good. It gives no edit if none of them is held.
func (t *Tree) Purge(c *Caller, path string, trees []Deleted) (*edit.Edit, error) {
	if len(trees) > MaxPurged {
		return nil, refuse(InvalidArgument, path, "One purge takes at most %d deletions", MaxPurged)
	}
	op := new(edit.Purge)
	for _, d := range trees {
		if _, held := t.v.deletion(d.Deletion); !held {
			continue
		}
		if err := t.v.Clear(c, &d); err != nil {
			return nil, err
		}
		op.Deletions = append(op.Deletions, d.Deletion)
	}
	if len(op.Deletions) == 0 {
		return nil, nil
	}
	return c.edit(0, path, op), nil
}

func (t *Tree) applyPurge(op *edit.Purge) {
	for _, which := range op.Deletions {
		if d, held := t.v.deletion(which); held {
			t.release(&d)
			t.doom(d.Inode)
		}
	}
}
