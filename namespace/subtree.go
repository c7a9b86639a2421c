package namespace

import (
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Clearance is the outcome of checking, on some view, whether a caller may delete a subtree. It only saves work:
// with the zero value, a decision checks everything itself.
type Clearance struct {
	user    string
	top     edit.InodeID
	txid    uint64       // All was well as of this txid,
	culprit edit.InodeID // or else this folder was in the way.
}

// ClearDelete checks every folder below path, so that Delete, and Rename to the trash, need only check what has
// changed since.
func (v *View) ClearDelete(c *Caller, path string) Clearance {
	if v.exempt(c) {
		return Clearance{}
	}
	p, err := v.existing(c, path, toChange, 0)
	if err != nil || v.requireRemoval(c, &p) != nil {
		return Clearance{}
	}
	cleared := Clearance{user: c.User, top: p.deepest().id}
	check := subtreeCheck{v: v, caller: c, deleting: true}
	if check.below(p.chain, 0) == nil {
		cleared.txid = v.txid
	}
	cleared.culprit = check.culprit
	return cleared
}

// requireDeletion checks all that deleting the path needs.
func (v *View) requireDeletion(c *Caller, p *place, cleared Clearance) error {
	if err := v.requireRemoval(c, p); err != nil || v.exempt(c) || !p.found() {
		return err
	}
	if cleared.user != c.User || cleared.top != p.deepest().id {
		cleared = Clearance{}
	}
	check := subtreeCheck{v: v, caller: c, deleting: true}
	if chain, ok := v.chainOf(cleared.culprit); ok && within(pathOf(chain), p.path) {
		if err := check.one(chain); err != nil {
			return err
		}
	}
	return check.below(p.chain, cleared.txid)
}

// A subtreeCheck checks that a caller may empty, or else list, every folder of a subtree.
type subtreeCheck struct {
	v        *View
	caller   *Caller
	deleting bool
	culprit  edit.InodeID
}

// below checks the chain's last inode and the folders under it, but for those unchanged since a txid.
func (s *subtreeCheck) below(chain []inode, since uint64) error {
	top := &chain[len(chain)-1]
	if !top.isFolder {
		return nil
	}
	f := top.folder()
	if f.moved > since {
		since = 0 // It may have come from elsewhere, with all that it holds.
	}
	if since > 0 && f.touched <= since {
		return nil
	}
	if err := s.one(chain); err != nil {
		s.culprit = f.id
		return err
	}
	if f.below.folders == 0 {
		return nil
	}
	chain = slices.Grow(chain, 1)
	for name, e := range s.v.entries(f.id, "") {
		if !e.folder {
			continue
		}
		child, _ := s.v.inode(e.id)
		if s.v.at != 0 {
			child.name = string(name)
		}
		if err := s.below(append(chain, child), since); err != nil {
			return err
		}
	}
	return nil
}

// one checks the chain's last folder alone.
func (s *subtreeCheck) one(chain []inode) error {
	v, top := s.v, &chain[len(chain)-1]
	if !s.deleting {
		return v.require(s.caller, chain, edit.Read|edit.Execute)
	}
	if !top.hasChildren() {
		return nil
	}
	if err := v.require(s.caller, chain, edit.All); err != nil || !v.guardedBySticky(s.caller, top) {
		return err
	}
	for name, e := range v.entries(top.id, "") {
		if child, _ := v.inode(e.id); !v.owns(s.caller, &child) {
			child.name = string(name)
			return v.deniedBySticky(s.caller, append(chain, child))
		}
	}
	return nil
}
