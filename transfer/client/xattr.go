package client

import (
	"context"
	"strings"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// XAttr is an extended attribute. Its name starts with a namespace, as in "user.origin".
type XAttr struct {
	Name  string
	Value []byte // Nil if the attribute has none.
}

// XAttrFlag says whether SetXAttr may make a new attribute, replace an old one, or both.
type XAttrFlag uint32

// The flags of SetXAttr.
const (
	XAttrCreate  = XAttrFlag(wire.XAttrSetFlag_XATTR_CREATE)
	XAttrReplace = XAttrFlag(wire.XAttrSetFlag_XATTR_REPLACE)
)

// wireXAttr refuses a name as Hadoop's own client does, since the protocol cannot carry it.
func wireXAttr(name string, value []byte) (*wire.XAttr, error) {
	prefix, rest, dotted := strings.Cut(name, ".")
	namespace, known := wire.XAttrNamespace_value[strings.ToUpper(prefix)]
	switch {
	case !dotted || !known:
		return nil, &RemoteError{wire.HadoopIllegalArgument, "An XAttr name must be prefixed with user/trusted/security/system/raw, followed by a '.'"}
	case rest == "":
		return nil, &RemoteError{wire.HadoopIllegalArgument, "XAttr name cannot be empty."}
	}
	return wire.XAttr_builder{Namespace: new(wire.XAttrNamespace(namespace)), Name: &rest, Value: value}.Build(), nil
}

func xattr(x *wire.XAttr) XAttr {
	return XAttr{Name: strings.ToLower(x.GetNamespace().String()) + "." + x.GetName(), Value: x.GetValue()}
}

// SetXAttr sets an attribute.
func (c *Client) SetXAttr(ctx context.Context, name string, attribute XAttr, flag XAttrFlag) error {
	x, err := wireXAttr(attribute.Name, attribute.Value)
	if err != nil {
		return pathError("setXAttr", name, err)
	}
	request := wire.SetXAttrRequest_builder{Src: clean(name), XAttr: x, Flag: new(uint32(flag))}.Build()
	return c.call(ctx, "setXAttr", name, request, &wire.SetXAttrResponse{})
}

// XAttrs reads the named attributes, or with no names all that the user may see.
func (c *Client) XAttrs(ctx context.Context, name string, attributes ...string) ([]XAttr, error) {
	wanted := make([]*wire.XAttr, len(attributes))
	for i, attribute := range attributes {
		var err error
		if wanted[i], err = wireXAttr(attribute, nil); err != nil {
			return nil, pathError("getXAttrs", name, err)
		}
	}
	var response wire.GetXAttrsResponse
	err := c.call(ctx, "getXAttrs", name, wire.GetXAttrsRequest_builder{Src: clean(name), XAttrs: wanted}.Build(), &response)
	return convert(response.GetXAttrs(), xattr), err
}

// ListXAttrs names the attributes that the user may see.
func (c *Client) ListXAttrs(ctx context.Context, name string) ([]string, error) {
	var response wire.ListXAttrsResponse
	err := c.call(ctx, "listXAttrs", name, wire.ListXAttrsRequest_builder{Src: clean(name)}.Build(), &response)
	return convert(response.GetXAttrs(), func(x *wire.XAttr) string { return xattr(x).Name }), err
}

// RemoveXAttr removes an attribute.
func (c *Client) RemoveXAttr(ctx context.Context, name, attribute string) error {
	x, err := wireXAttr(attribute, nil)
	if err != nil {
		return pathError("removeXAttr", name, err)
	}
	return c.call(ctx, "removeXAttr", name, wire.RemoveXAttrRequest_builder{Src: clean(name), XAttr: x}.Build(), &wire.RemoveXAttrResponse{})
}
