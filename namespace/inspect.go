package namespace

import "github.com/tuskfs/tuskfs/namespace/edit"

// Details is what an inode stores besides its Status.
type Details struct {
	Policy edit.PolicyID // Its own.
	ACL    []edit.ACLEntry
	XAttrs []edit.XAttr // Of every namespace.
	Quota  edit.Quota   // A folder's.
}

// Inspect checks no permission: it is for tools that read an image.
func (v *View) Inspect(id edit.InodeID) Details {
	n, _ := v.inode(id)
	details := Details{Policy: n.policy, ACL: v.access(&n).ACL, Quota: unlimited()}
	if n.hasXAttrs {
		details.XAttrs = v.xattrs(&n)
	}
	if n.isFolder {
		f := n.folder()
		details.Quota = f.limits()
	}
	return details
}

// LastInode is the highest id issued.
func (v *View) LastInode() edit.InodeID { return v.lastInode }

// SnapshotsTaken counts the deleted ones too.
func (v *View) SnapshotsTaken() uint64 { return v.nextSnapshot }
