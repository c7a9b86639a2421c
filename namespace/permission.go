package namespace

import (
	"fmt"
	"slices"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/internal/packed"
)

// isSuperuser reports whether the caller is the superuser or in the supergroup.
func (v *View) isSuperuser(c *Caller) bool {
	return c.User != "" && c.User == v.options.Superuser || v.options.Supergroup != "" && c.inGroup(v.options.Supergroup)
}

// CheckSuperuser refuses anybody else, unless permissions are off.
func (v *View) CheckSuperuser(c *Caller) error {
	if v.exempt(c) {
		return nil
	}
	return refuse(Denied, "", "Access denied for user %s. Superuser privilege is required", c.User)
}

// CheckAccess refuses a caller who lacks some of the rights.
func (v *View) CheckAccess(c *Caller, path string, want edit.Action) error {
	_, err := v.existing(c, path, toRead, want&edit.All)
	return err
}

func (v *View) exempt(c *Caller) bool { return v.options.NoPermissions || v.isSuperuser(c) }

func (c *Caller) inGroup(group string) bool { return slices.Contains(c.Groups, group) }

func (v *View) owns(c *Caller, n *inode) bool { return c.User == v.name(n.owner) }

// The positions of the three classes in a mode. With an ACL, the group's bits are its mask.
const (
	ownerShift = 6
	groupShift = 3
	otherShift = 0
)

func rights(mode edit.Mode, shift int) edit.Action { return edit.Action(mode>>shift) & edit.All }

// allows is the POSIX check: the first class that the caller is in decides, and any one of their groups may grant.
func (v *View) allows(c *Caller, n *inode, want edit.Action) bool {
	grants := func(a edit.Action) bool { return a&want == want }
	if v.owns(c, n) {
		return grants(rights(n.mode, ownerShift))
	}
	mask := rights(n.mode, groupShift)
	hasACL, inGroup := false, false
	for r := packed.Read(n.acl); r.More(); {
		e := v.readACLEntry(&r)
		if e.Default {
			break
		}
		hasACL = true
		if e.Name == "" {
			e.Name = v.name(n.group)
		}
		if e.Type == edit.ACLUser && e.Name == c.User {
			return grants(e.Allow & mask)
		}
		if e.Type == edit.ACLGroup && c.inGroup(e.Name) {
			if grants(e.Allow & mask) {
				return true
			}
			inGroup = true
		}
	}
	if !hasACL && c.inGroup(v.name(n.group)) {
		return grants(mask)
	}
	return !inGroup && grants(rights(n.mode, otherShift))
}

// require checks the caller's rights on the chain's last inode.
func (v *View) require(c *Caller, chain []inode, want edit.Action) error {
	if want == 0 || len(chain) == 0 || v.exempt(c) || v.allows(c, &chain[len(chain)-1], want) {
		return nil
	}
	return v.denied(c, chain, want)
}

// requireOwner holds even when permissions are off.
func (v *View) requireOwner(c *Caller, p *place) error {
	if v.isSuperuser(c) || v.owns(c, p.deepest()) {
		return nil
	}
	return refuse(Denied, p.path, "Permission denied. user=%s is not the owner of inode=%s", c.User, p.path)
}

// requireRemoval checks that the caller may take the path out of its parent, if that exists.
func (v *View) requireRemoval(c *Caller, p *place) error {
	if v.exempt(c) || p.isRoot() || !p.parentExists() {
		return nil
	}
	above := p.ancestors()
	if p.found() && v.guardedBySticky(c, &above[len(above)-1]) && !v.owns(c, p.deepest()) {
		return v.deniedBySticky(c, p.chain)
	}
	return v.require(c, above, edit.Write)
}

// guardedBySticky reports whether the caller may remove only their own entries from a folder.
func (v *View) guardedBySticky(c *Caller, parent *inode) bool {
	return parent.mode&edit.Sticky != 0 && !v.owns(c, parent)
}

var (
	actionNames   = [...]string{"NONE", "EXECUTE", "WRITE", "WRITE_EXECUTE", "READ", "READ_EXECUTE", "READ_WRITE", "ALL"}
	actionSymbols = [...]string{"---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"}
)

func (v *View) denied(c *Caller, chain []inode, want edit.Action) error {
	return refuse(Denied, pathOf(chain), "Permission denied: user=%s, access=%s, inode=%s",
		c.User, actionNames[want], v.describe(chain))
}

func (v *View) deniedBySticky(c *Caller, chain []inode) error {
	return refuse(Denied, pathOf(chain), "Permission denied by sticky bit: user=%s, path=%s, parent=%s",
		c.User, v.describe(chain), v.describe(chain[:len(chain)-1]))
}

// describe shows the chain's last inode, as in "/a":owner:group:drwxr-xr-x.
func (v *View) describe(chain []inode) string {
	n := &chain[len(chain)-1]
	symbols := []byte{'-'}
	if n.isFolder {
		symbols[0] = 'd'
	}
	for _, shift := range []int{ownerShift, groupShift, otherShift} {
		symbols = append(symbols, actionSymbols[rights(n.mode, shift)]...)
	}
	if n.mode&edit.Sticky != 0 {
		symbols[len(symbols)-1] = "Tt"[n.mode&1]
	}
	return fmt.Sprintf(`"%s":%s:%s:%s`, pathOf(chain), v.name(n.owner), v.name(n.group), symbols)
}
