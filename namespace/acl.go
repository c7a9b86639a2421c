package namespace

import (
	"errors"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// ACLChange is one of the ways to change an ACL.
type ACLChange uint8

// The changes, after Hadoop's calls.
const (
	SetACL ACLChange = iota
	ModifyACLEntries
	RemoveACLEntries
	RemoveDefaultACL
	RemoveACL
)

func (v *View) checkACLsEnabled(path string) error {
	if v.options.NoACLs {
		return refuse(InvalidACL, path, "The ACL operation has been rejected.  "+
			"Support for ACLs has been disabled by setting dfs.namenode.acls.enabled to false.")
	}
	return nil
}

// ACL returns an inode's owner, group, mode and extended entries.
func (v *View) ACL(c *Caller, path string) (edit.Access, error) {
	if err := v.checkACLsEnabled(path); err != nil {
		return edit.Access{}, err
	}
	p, err := v.existing(c, path, toRead, 0)
	if err != nil {
		return edit.Access{}, err
	}
	return v.access(p.deepest()), nil
}

// ChangeACL changes an inode's ACL.
func (t *Tree) ChangeACL(c *Caller, path string, change ACLChange, entries []edit.ACLEntry) (*edit.Edit, error) {
	if err := t.v.checkACLsEnabled(path); err != nil {
		return nil, err
	}
	p, access, err := t.v.owned(c, path)
	if err != nil {
		return nil, err
	}
	changed, err := changeACL(expand(access), change, entries)
	if err == nil && len(changed.defaults) > 0 && !p.deepest().isFolder {
		err = errors.New("only directories may have a default ACL")
	}
	if err != nil {
		return nil, refuse(InvalidACL, p.path, "Invalid ACL: %v. Path: %s", err, p.path)
	}
	op := &edit.SetAccess{Access: changed.store(access), Parts: edit.ACLPart}
	if change == RemoveACL {
		op.Parts = edit.ACLRemovalPart
	}
	return c.edit(p.deepest().id, p.path, op), nil
}

// inherit returns the access of a new child. It gets its parent's group, and the parent's default ACL, cut down to
// the mode asked for.
func (v *View) inherit(c *Caller, parent edit.Access, modes Modes, isFolder bool) edit.Access {
	child := edit.Access{Owner: c.User, Group: parent.Group, Mode: modes.Masked & modeBits}
	if !slices.ContainsFunc(parent.ACL, func(e edit.ACLEntry) bool { return e.Default }) {
		return child
	}
	if modes.HasUnmasked && !v.options.UmaskDefaultACLs {
		child.Mode = modes.Unmasked & modeBits
	}
	defaults := expand(parent).defaults
	inherited := fullACL{access: slices.Clone(defaults)}
	for i := range inherited.access {
		inherited.access[i].Default = false
	}
	if isFolder {
		inherited.defaults = defaults
	}
	asked := child.Mode
	child = inherited.store(child)
	child.Mode &= asked
	return child
}
