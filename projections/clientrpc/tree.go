package clientrpc

import (
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func mkdirs(c *call, r *wire.MkdirsRequest) {
	made := wire.MkdirsResponse_builder{Result: new(true)}.Build()
	c.write(made, "Cannot create directory ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.Mkdirs(c.who, r.GetSrc(), modesOf(r.GetMasked(), r.GetUnmasked()), r.GetCreateParent())
	})
}

func rename(c *call, r *wire.RenameRequest) {
	var moved bool
	m := c.mutation("Cannot rename ", r.GetSrc(), func(tree *namespace.Tree) (e *edit.Edit, err error) {
		e, moved, err = tree.Move(c.who, r.GetSrc(), r.GetDst())
		return e, err
	})
	c.node.Write(c, m, func(outcome *namenode.Outcome) {
		c.Reply(wire.RenameResponse_builder{Result: new(moved || outcome.Changed)}.Build())
	})
}

func rename2(c *call, r *wire.Rename2Request) {
	c.clearDelete(r.GetSrc(), r.GetMoveToTrash(), func(cleared namespace.Clearance) {
		c.write(new(wire.Rename2Response), "Cannot rename ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
			return tree.Rename(c.who, namespace.RenameRequest{
				From: r.GetSrc(), To: r.GetDst(), Overwrite: r.GetOverwriteDest(), ToTrash: r.GetMoveToTrash(), Cleared: cleared,
			})
		})
	})
}

func deletePath(c *call, r *wire.DeleteRequest) {
	c.clearDelete(r.GetSrc(), r.GetRecursive(), func(cleared namespace.Clearance) {
		m := c.mutation("Cannot delete ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
			return tree.Delete(c.who, r.GetSrc(), r.GetRecursive(), cleared)
		})
		c.node.Write(c, m, func(outcome *namenode.Outcome) {
			c.Reply(wire.DeleteResponse_builder{Result: &outcome.Changed}.Build())
		})
	})
}

// clearDelete checks an ordinary user's rights over a whole subtree before the write path, which then holds up nobody.
func (c *call) clearDelete(path string, subtree bool, then func(namespace.Clearance)) {
	if !subtree || c.node.View().CheckSuperuser(c.who) == nil {
		then(namespace.Clearance{})
		return
	}
	c.node.ReadActive(c, func(view *namespace.View) {
		c.Labour(func() { then(view.ClearDelete(c.who, path)) })
	})
}

func concat(c *call, r *wire.ConcatRequest) {
	c.write(new(wire.ConcatResponse), "Cannot concat ", r.GetTrg(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.Concat(c.who, r.GetTrg(), r.GetSrcs())
	})
}

func setTimes(c *call, r *wire.SetTimesRequest) {
	c.write(new(wire.SetTimesResponse), "Cannot set times ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.SetTimes(c.who, r.GetSrc(), int64(r.GetMtime()), int64(r.GetAtime()))
	})
}

func setReplication(c *call, r *wire.SetReplicationRequest) {
	m := c.mutation("Cannot set replication for ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.SetReplication(c.who, r.GetSrc(), int(int32(r.GetReplication())))
	})
	c.node.Write(c, m, func(outcome *namenode.Outcome) {
		c.Reply(wire.SetReplicationResponse_builder{Result: &outcome.Changed}.Build())
	})
}
