package namespace

import (
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

var xattrPrefixes = [...]string{"user", "trusted", "security", "system", "raw"}

// unreadableBySuperuser on a file keeps the superuser from its blocks. Once set, it stays.
var unreadableBySuperuser = edit.XAttr{Space: edit.XAttrSecurity, Name: "hdfs.unreadable.by.superuser"}

func sameXAttr(a, b edit.XAttr) bool { return a.Space == b.Space && a.Name == b.Name }

func xattrKey(id edit.InodeID, attr edit.XAttr) key {
	return append(keyOf(id), byte(attr.Space)).text(attr.Name)
}

func (v *View) xattr(n *inode, attr edit.XAttr) (string, bool) {
	return v.row(xattrTable, xattrKey(n.id, attr))
}

func (v *View) xattrs(n *inode) (all []edit.XAttr) {
	for k, value := range v.rows(xattrTable, keyOf(n.id)) {
		if name := k[idBytes:]; len(name) > 0 {
			all = append(all, edit.XAttr{Space: edit.XAttrSpace(name[0]), Name: string(name[1:]), Value: value})
		}
	}
	return all
}

// sees reports whether an attribute is open to the caller, by the path that they gave.
func (v *View) sees(c *Caller, path string, attr edit.XAttr) bool {
	return attr.Space == edit.XAttrUser || attr.Space == edit.XAttrTrusted && v.isSuperuser(c) ||
		attr.Space == edit.XAttrRaw && within(path, rawPath) || sameXAttr(attr, unreadableBySuperuser)
}

func (v *View) checkXAttrNames(c *Caller, path string, attrs ...edit.XAttr) error {
	if v.options.NoXAttrs {
		return refuse(Refused, path, "The XAttr operation has been rejected.  "+
			"Support for XAttrs has been disabled by setting dfs.namenode.xattrs.enabled to false.")
	}
	for _, attr := range attrs {
		if attr.Space > edit.XAttrRaw || attr.Name == "" || strings.Contains(attr.Name, "\x00") {
			return refuse(InvalidArgument, path, "An XAttr needs a known namespace and a name, with no NUL in it.")
		}
		if !v.sees(c, path, attr) {
			return refuse(Denied, path, "User doesn't have permission for xattr: %s.%s", xattrPrefixes[attr.Space], attr.Name)
		}
	}
	return nil
}

// XAttrs returns the wanted attributes, or all that the caller may see if none is named.
func (v *View) XAttrs(c *Caller, path string, wanted []edit.XAttr) ([]edit.XAttr, error) {
	if err := v.checkXAttrNames(c, path, wanted...); err != nil {
		return nil, err
	}
	p, err := v.existing(c, path, toRead, edit.Read)
	if err != nil {
		return nil, err
	}
	if len(wanted) == 0 {
		return slices.DeleteFunc(p.view.xattrs(p.deepest()), func(attr edit.XAttr) bool { return !v.sees(c, path, attr) }), nil
	}
	found := slices.Clone(wanted)
	for i := range found {
		var ok bool
		if found[i].Value, ok = p.view.xattr(p.deepest(), found[i]); !ok {
			return nil, refuse(Refused, p.path, "At least one of the attributes provided was not found.")
		}
	}
	return found, nil
}

// ListXAttrs returns attributes without their values.
func (v *View) ListXAttrs(c *Caller, path string) ([]edit.XAttr, error) {
	all, err := v.XAttrs(c, path, nil)
	for i := range all {
		all[i].Value = ""
	}
	return all, err
}

// xattrTarget resolves the path of a change, and checks the caller's right to make it.
func (v *View) xattrTarget(c *Caller, path string, attr edit.XAttr) (place, error) {
	if err := v.checkXAttrNames(c, path, attr); err != nil {
		return place{}, err
	}
	p, err := v.existing(c, path, toChange, 0)
	if err != nil || v.exempt(c) {
		return p, err
	}
	if n := p.deepest(); n.isFolder && n.mode&edit.Sticky != 0 {
		return p, v.requireOwner(c, &p)
	}
	return p, v.require(c, p.chain, edit.Write)
}

// SetXAttr sets an attribute that may be new, or may exist, or both.
func (t *Tree) SetXAttr(c *Caller, path string, attr edit.XAttr, create, replace bool) (*edit.Edit, error) {
	v := &t.v
	p, err := v.xattrTarget(c, path, attr)
	if err != nil {
		return nil, err
	}
	n := p.deepest()
	_, exists := v.xattr(n, attr)
	switch bytes := len(attr.Name) + len(attr.Value); {
	case exceeds(bytes, v.options.MaxXAttrSize):
		return nil, refuse(InvalidArgument, p.path, "The XAttr is too big. The maximum combined size of the name and value "+
			"is %d, but the total size is %d", v.options.MaxXAttrSize, bytes)
	case sameXAttr(attr, unreadableBySuperuser) && attr.Value != "":
		return nil, refuse(Denied, p.path, "Attempt to set a value for 'security.%s'. Values are not allowed for this xattr.", attr.Name)
	case sameXAttr(attr, unreadableBySuperuser) && n.isFolder:
		return nil, refuse(Refused, p.path, "Can only set 'security.%s' on a file.", attr.Name)
	case !create && !replace:
		return nil, refuse(InvalidArgument, p.path, "A flag must be specified.")
	case exists && !replace:
		return nil, refuse(Refused, p.path, "XAttr: %s already exists. The REPLACE flag must be specified.", attr.Name)
	case !exists && !create:
		return nil, refuse(Refused, p.path, "XAttr: %s does not exist. The CREATE flag must be specified.", attr.Name)
	case !exists && exceeds(len(v.xattrs(n))+1, v.options.MaxXAttrsPerInode):
		return nil, refuse(Refused, p.path, "Cannot add additional XAttr to inode, would exceed limit of %d", v.options.MaxXAttrsPerInode)
	}
	return c.editOnce(n.id, p.path, &edit.SetXAttr{XAttr: attr}), nil
}

// RemoveXAttr ignores attr.Value.
func (t *Tree) RemoveXAttr(c *Caller, path string, attr edit.XAttr) (*edit.Edit, error) {
	p, err := t.v.xattrTarget(c, path, attr)
	if err != nil {
		return nil, err
	}
	if sameXAttr(attr, unreadableBySuperuser) {
		return nil, refuse(Denied, p.path, "The xattr 'security.%s' can not be deleted.", attr.Name)
	}
	if _, exists := t.v.xattr(p.deepest(), attr); !exists {
		return nil, refuse(Refused, p.path, "No matching attributes found for remove operation")
	}
	return c.editOnce(p.deepest().id, p.path, &edit.RemoveXAttr{Space: attr.Space, Name: attr.Name}), nil
}
