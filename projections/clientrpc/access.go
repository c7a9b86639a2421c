package clientrpc

import (
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// modeBits are the permissions and the sticky bit. Clients set higher bits as flags, which are not ours to store.
const modeBits = 0o1777

func modeOf(permission *wire.FsPermission) edit.Mode {
	return edit.Mode(permission.GetPerm() & modeBits)
}

func modesOf(masked, unmasked *wire.FsPermission) namespace.Modes {
	return namespace.Modes{Masked: modeOf(masked), Unmasked: modeOf(unmasked), HasUnmasked: unmasked != nil}
}

func setPermission(c *call, r *wire.SetPermissionRequest) {
	c.write(new(wire.SetPermissionResponse), "Cannot set permission for ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.SetPermission(c.who, r.GetSrc(), modeOf(r.GetPermission()))
	})
}

func setOwner(c *call, r *wire.SetOwnerRequest) {
	c.write(new(wire.SetOwnerResponse), "Cannot set owner for ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.SetOwner(c.who, r.GetSrc(), r.GetUsername(), r.GetGroupname())
	})
}

func checkAccess(c *call, view *namespace.View, r *wire.CheckAccessRequest) (*wire.CheckAccessResponse, error) {
	if err := checkKnown(r.GetMode()); err != nil {
		return nil, err
	}
	return new(wire.CheckAccessResponse), view.CheckAccess(c.who, r.GetPath(), edit.Action(r.GetMode()))
}

func (c *call) changeACL(response proto.Message, path string, change namespace.ACLChange, spec []*wire.AclEntry) {
	entries := make([]edit.ACLEntry, len(spec))
	for i, entry := range spec {
		if err := checkKnown(entry.GetType(), entry.GetScope(), entry.GetPermissions()); err != nil {
			c.failWrite(ipc.Errorf(wire.ACLException, "Invalid ACL: %v", err))
			return
		}
		entries[i] = edit.ACLEntry{
			Default: entry.GetScope() == wire.AclEntryScope_DEFAULT,
			Type:    edit.ACLType(entry.GetType()),
			Name:    entry.GetName(),
			Allow:   edit.Action(entry.GetPermissions()),
		}
	}
	c.write(response, "Cannot change the ACL of ", path, func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.ChangeACL(c.who, path, change, entries)
	})
}

func setACL(c *call, r *wire.SetAclRequest) {
	c.changeACL(new(wire.SetAclResponse), r.GetSrc(), namespace.SetACL, r.GetAclSpec())
}

func modifyACLEntries(c *call, r *wire.ModifyAclEntriesRequest) {
	c.changeACL(new(wire.ModifyAclEntriesResponse), r.GetSrc(), namespace.ModifyACLEntries, r.GetAclSpec())
}

func removeACLEntries(c *call, r *wire.RemoveAclEntriesRequest) {
	c.changeACL(new(wire.RemoveAclEntriesResponse), r.GetSrc(), namespace.RemoveACLEntries, r.GetAclSpec())
}

func removeDefaultACL(c *call, r *wire.RemoveDefaultAclRequest) {
	c.changeACL(new(wire.RemoveDefaultAclResponse), r.GetSrc(), namespace.RemoveDefaultACL, nil)
}

func removeACL(c *call, r *wire.RemoveAclRequest) {
	c.changeACL(new(wire.RemoveAclResponse), r.GetSrc(), namespace.RemoveACL, nil)
}

func getACLStatus(c *call, view *namespace.View, r *wire.GetAclStatusRequest) (*wire.GetAclStatusResponse, error) {
	access, err := view.ACL(c.who, r.GetSrc())
	if err != nil {
		return nil, err
	}
	return wire.GetAclStatusResponse_builder{Result: wire.AclStatus_builder{
		Owner: &access.Owner, Group: &access.Group, Sticky: new(access.Mode&edit.Sticky != 0), Entries: wireACL(access.ACL),
		Permission: wireMode(access.Mode),
	}.Build()}.Build(), nil
}

func wireMode(mode edit.Mode) *wire.FsPermission {
	return wire.FsPermission_builder{Perm: new(uint32(mode))}.Build()
}

func wireACL(acl []edit.ACLEntry) []*wire.AclEntry {
	entries := make([]*wire.AclEntry, len(acl))
	for i, entry := range acl {
		entries[i] = wire.AclEntry_builder{
			Type: new(wire.AclEntryType(entry.Type)), Scope: wire.AclEntryScope_ACCESS.Enum(), Permissions: new(wire.FsAction(entry.Allow)),
		}.Build()
		if entry.Default {
			entries[i].SetScope(wire.AclEntryScope_DEFAULT)
		}
		if entry.Name != "" {
			entries[i].SetName(entry.Name)
		}
	}
	return entries
}
