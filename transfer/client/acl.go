package client

import (
	"context"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Access is a set of rights: one octal digit of a Perm.
type Access uint8

// The rights.
const (
	Execute Access = 1 << iota
	Write
	Read
)

// ACLType says whom an entry is about.
type ACLType uint8

// The entry types, in the order in which an ACL lists them.
const (
	ACLUser ACLType = iota
	ACLGroup
	ACLMask
	ACLOther
)

// ACLEntry gives rights to a user or group. An empty Name stands for the file's own.
type ACLEntry struct {
	// Default entries are what new children of a folder inherit.
	Default bool
	Type    ACLType
	Name    string
	Access  Access
}

// ACL is a path's access control list. Entries leaves out what Perm shows: the owner, the mask and the others.
type ACL struct {
	Owner, Group string
	Perm         Perm
	Entries      []ACLEntry
}

func (e ACLEntry) wire() *wire.AclEntry {
	scope := wire.AclEntryScope_ACCESS
	if e.Default {
		scope = wire.AclEntryScope_DEFAULT
	}
	return wire.AclEntry_builder{
		Scope: &scope, Type: new(wire.AclEntryType(e.Type)), Name: optional(e.Name), Permissions: new(wire.FsAction(e.Access)),
	}.Build()
}

func aclEntry(e *wire.AclEntry) ACLEntry {
	return ACLEntry{Default: e.GetScope() == wire.AclEntryScope_DEFAULT, Type: ACLType(e.GetType()), Name: e.GetName(), Access: Access(e.GetPermissions())}
}

// ACL reads a path's access control list.
func (c *Client) ACL(ctx context.Context, name string) (ACL, error) {
	var response wire.GetAclStatusResponse
	err := c.call(ctx, "getAclStatus", name, wire.GetAclStatusRequest_builder{Src: clean(name)}.Build(), &response)
	s := response.GetResult()
	return ACL{Owner: s.GetOwner(), Group: s.GetGroup(), Perm: perm(s.GetPermission()), Entries: convert(s.GetEntries(), aclEntry)}, err
}

// SetACL replaces the list. The entries must include the owner, the group and the others.
func (c *Client) SetACL(ctx context.Context, name string, entries []ACLEntry) error {
	request := wire.SetAclRequest_builder{Src: clean(name), AclSpec: convert(entries, ACLEntry.wire)}.Build()
	return c.call(ctx, "setAcl", name, request, &wire.SetAclResponse{})
}

// ModifyACL adds or changes entries.
func (c *Client) ModifyACL(ctx context.Context, name string, entries []ACLEntry) error {
	request := wire.ModifyAclEntriesRequest_builder{Src: clean(name), AclSpec: convert(entries, ACLEntry.wire)}.Build()
	return c.call(ctx, "modifyAclEntries", name, request, &wire.ModifyAclEntriesResponse{})
}

// RemoveACLEntries removes entries, whatever their Access.
func (c *Client) RemoveACLEntries(ctx context.Context, name string, entries []ACLEntry) error {
	request := wire.RemoveAclEntriesRequest_builder{Src: clean(name), AclSpec: convert(entries, ACLEntry.wire)}.Build()
	return c.call(ctx, "removeAclEntries", name, request, &wire.RemoveAclEntriesResponse{})
}

// RemoveDefaultACL removes the default entries.
func (c *Client) RemoveDefaultACL(ctx context.Context, name string) error {
	request := wire.RemoveDefaultAclRequest_builder{Src: clean(name)}.Build()
	return c.call(ctx, "removeDefaultAcl", name, request, &wire.RemoveDefaultAclResponse{})
}

// RemoveACL leaves only the permission bits.
func (c *Client) RemoveACL(ctx context.Context, name string) error {
	return c.call(ctx, "removeAcl", name, wire.RemoveAclRequest_builder{Src: clean(name)}.Build(), &wire.RemoveAclResponse{})
}

// CheckAccess fails with fs.ErrPermission unless the user has all the given rights on a path.
func (c *Client) CheckAccess(ctx context.Context, name string, access Access) error {
	request := wire.CheckAccessRequest_builder{Path: clean(name), Mode: new(wire.FsAction(access))}.Build()
	return c.call(ctx, "checkAccess", name, request, &wire.CheckAccessResponse{})
}
