package clientrpc

import (
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func xattrOf(attr *wire.XAttr) (edit.XAttr, error) {
	return edit.XAttr{Space: edit.XAttrSpace(attr.GetNamespace()), Name: attr.GetName(), Value: string(attr.GetValue())},
		checkKnown(attr.GetNamespace())
}

func wireXAttrs(attrs []edit.XAttr) []*wire.XAttr {
	converted := make([]*wire.XAttr, len(attrs))
	for i, attr := range attrs {
		converted[i] = wire.XAttr_builder{Namespace: new(wire.XAttrNamespace(attr.Space)), Name: &attr.Name}.Build()
		if attr.Value != "" {
			converted[i].SetValue([]byte(attr.Value))
		}
	}
	return converted
}

func setXAttr(c *call, r *wire.SetXAttrRequest) {
	create := r.GetFlag()&uint32(wire.XAttrSetFlag_XATTR_CREATE) != 0
	replace := r.GetFlag()&uint32(wire.XAttrSetFlag_XATTR_REPLACE) != 0
	attr, err := xattrOf(r.GetXAttr())
	if err != nil {
		c.failWrite(err)
		return
	}
	c.write(new(wire.SetXAttrResponse), "Cannot set XAttr on ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.SetXAttr(c.who, r.GetSrc(), attr, create, replace)
	})
}

func removeXAttr(c *call, r *wire.RemoveXAttrRequest) {
	attr, err := xattrOf(r.GetXAttr())
	if err != nil {
		c.failWrite(err)
		return
	}
	c.write(new(wire.RemoveXAttrResponse), "Cannot remove XAttr entry on ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.RemoveXAttr(c.who, r.GetSrc(), attr)
	})
}

func getXAttrs(c *call, view *namespace.View, r *wire.GetXAttrsRequest) (*wire.GetXAttrsResponse, error) {
	var wanted []edit.XAttr
	for _, named := range r.GetXAttrs() {
		attr, err := xattrOf(named)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, attr)
	}
	attrs, err := view.XAttrs(c.who, r.GetSrc(), wanted)
	return wire.GetXAttrsResponse_builder{XAttrs: wireXAttrs(attrs)}.Build(), err
}

func listXAttrs(c *call, view *namespace.View, r *wire.ListXAttrsRequest) (*wire.ListXAttrsResponse, error) {
	attrs, err := view.ListXAttrs(c.who, r.GetSrc())
	return wire.ListXAttrsResponse_builder{XAttrs: wireXAttrs(attrs)}.Build(), err
}
