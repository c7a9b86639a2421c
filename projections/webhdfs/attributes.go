package webhdfs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/tuskfs/tuskfs/transfer/client"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
)

func checkAccess(c *call) error {
	c.Required("fsaction")
	access := rest.Param(c.Request, "fsaction", 0, client.ParseAccess)
	return c.do(func() error { return c.files.CheckAccess(c.Context(), c.Path, access) })
}

func getACLStatus(c *call) error {
	acl, err := c.files.ACL(c.Context(), c.Path)
	return c.reply("AclStatus", rest.Object{
		"owner": acl.Owner, "group": acl.Group, "stickyBit": acl.Perm&client.Sticky != 0, "permission": octal(uint32(acl.Perm)),
		"entries": each(acl.Entries, client.ACLEntry.String),
	}, err)
}

func changeACL(change func(*client.Client, context.Context, string, []client.ACLEntry) error, withAccess bool) func(*call) error {
	return func(c *call) error {
		c.Required("aclspec")
		entries := rest.Param(c.Request, "aclspec", nil, func(spec string) ([]client.ACLEntry, error) { return client.ParseACL(spec, withAccess) })
		return c.do(func() error { return change(c.files, c.Context(), c.Path, entries) })
	}
}

func getXAttrs(c *call) error {
	encode := rest.Param(c.Request, "encoding", client.XAttrEncoder("text"), func(name string) (func([]byte) string, error) {
		if encode := client.XAttrEncoder(name); encode != nil {
			return encode, nil
		}
		return nil, errors.New("want text, hex or base64")
	})
	attributes, err := c.files.XAttrs(c.Context(), c.Path, c.Query["xattr.name"]...)
	return c.reply("XAttrs", each(attributes, func(a client.XAttr) rest.Object {
		if a.Value == nil {
			return rest.Object{"name": a.Name, "value": nil}
		}
		return rest.Object{"name": a.Name, "value": encode(a.Value)}
	}), cmp.Or(c.Err(), err))
}

// listXAttrs answers with a list in JSON inside a JSON string, as clients expect.
func listXAttrs(c *call) error {
	names, err := c.files.ListXAttrs(c.Context(), c.Path)
	if err != nil {
		return err
	}
	list, err := json.Marshal(names)
	return c.reply("XAttrNames", string(list), err)
}

func setXAttr(c *call) error {
	attribute := client.XAttr{Name: c.Required("xattr.name"), Value: rest.Param(c.Request, "xattr.value", nil, client.ParseXAttrValue)}
	c.Required("flag")
	var flag client.XAttrFlag
	for name := range c.Flags("flag", "CREATE", "REPLACE") {
		flag |= map[string]client.XAttrFlag{"CREATE": client.XAttrCreate, "REPLACE": client.XAttrReplace}[name]
	}
	return c.do(func() error { return c.files.SetXAttr(c.Context(), c.Path, attribute, flag) })
}

func removeXAttr(c *call) error {
	name := c.Required("xattr.name")
	return c.do(func() error { return c.files.RemoveXAttr(c.Context(), c.Path, name) })
}
