package namespace

import (
	"cmp"
	"math"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// owned resolves a path whose access the caller wants to change.
func (v *View) owned(c *Caller, path string) (place, edit.Access, error) {
	p, err := v.existing(c, path, toChange, 0)
	if err != nil {
		return p, edit.Access{}, err
	}
	return p, v.access(p.deepest()), v.requireOwner(c, &p)
}

// SetPermission is chmod.
func (t *Tree) SetPermission(c *Caller, path string, mode edit.Mode) (*edit.Edit, error) {
	p, access, err := t.v.owned(c, path)
	if err != nil || access.Mode == mode&modeBits {
		return nil, err
	}
	access.Mode = mode & modeBits
	return c.edit(p.deepest().id, p.path, &edit.SetAccess{Access: access, Parts: edit.ModePart}), nil
}

// SetOwner leaves an empty owner or group as it is.
func (t *Tree) SetOwner(c *Caller, path, owner, group string) (*edit.Edit, error) {
	p, access, err := t.v.owned(c, path)
	if err = cmp.Or(err, checkNames(path, owner, group)); err != nil {
		return nil, err
	}
	if !t.v.isSuperuser(c) {
		if owner != "" && owner != c.User {
			return nil, refuse(Denied, p.path, "User %s is not a super user (non-super user cannot change owner).", c.User)
		}
		if group != "" && !c.inGroup(group) {
			return nil, refuse(Denied, p.path, "User %s does not belong to %s", c.User, group)
		}
	}
	parts := edit.AccessParts(bit(owner != "", uint64(edit.OwnerPart)) | bit(group != "", uint64(edit.GroupPart)))
	owner, group = cmp.Or(owner, access.Owner), cmp.Or(group, access.Group)
	if owner == access.Owner && group == access.Group {
		return nil, nil
	}
	access.Owner, access.Group = owner, group
	return c.edit(p.deepest().id, p.path, &edit.SetAccess{Access: access, Parts: parts}), nil
}

// SetTimes leaves a negative time as it is.
func (t *Tree) SetTimes(c *Caller, path string, modified, accessed int64) (*edit.Edit, error) {
	p, err := t.v.existing(c, path, toChange, edit.Write)
	if err != nil || modified < 0 && accessed < 0 {
		return nil, err
	}
	return c.edit(p.deepest().id, p.path, &edit.SetTimes{Modified: modified, Accessed: accessed}), nil
}

// AccessTimeDue reports whether a read at the given time should be recorded with Touch.
func (v *View) AccessTimeDue(file *Status, now int64) bool {
	return file.Snapshot == 0 && v.accessTimeDue(file.Accessed, now)
}

func (v *View) accessTimeDue(accessed, now int64) bool {
	precision := v.options.AccessTimePrecision.Milliseconds()
	return precision > 0 && now-accessed > precision
}

// Touch records a read. It gives no edit if the file is gone, or was read lately.
func (t *Tree) Touch(c *Caller, path string) *edit.Edit {
	p, f, err := t.v.existingFile(c, path, toRead, 0)
	if err != nil || p.view.at != 0 || !t.v.accessTimeDue(f.accessed, c.Time) {
		return nil
	}
	return c.edit(f.id, p.path, &edit.SetTimes{Modified: -1, Accessed: c.Time})
}

// SetReplication gives no edit, which clients get as false, if path is not a file.
func (t *Tree) SetReplication(c *Caller, path string, replication int) (*edit.Edit, error) {
	v := &t.v
	if err := v.checkReplication(path, replication); err != nil {
		return nil, err
	}
	p, err := v.resolve(c, path, toChange)
	if err != nil || !p.found() {
		return nil, err
	}
	if err := v.require(c, p.chain, edit.Write); err != nil || p.deepest().isFolder {
		return nil, err
	}
	f := p.deepest().file()
	changed := f
	changed.replication = uint16(replication)
	if err := t.v.checkGrowth(&p, &f, &changed); err != nil {
		return nil, err
	}
	return c.edit(f.id, p.path, &edit.SetReplication{Replication: changed.replication}), nil
}

func (v *View) checkReplication(path string, replication int) error {
	if most := min(cmp.Or(v.options.MaxReplication, math.MaxInt16), math.MaxInt16); replication > most {
		return refuse(Refused, path, "Requested replication factor of %d exceeds maximum of %d for %s", replication, most, path)
	}
	if least := max(v.options.MinReplication, 1); replication < least {
		return refuse(Refused, path, "Requested replication factor of %d is less than the required minimum of %d for %s",
			replication, least, path)
	}
	return nil
}
