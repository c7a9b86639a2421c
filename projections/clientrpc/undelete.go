package clientrpc

import (
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// The calls of this file are TuskFS's own.

// deletedPage returns up to limit deletions after a txid, and whether there are more.
func (c *call) deletedPage(view *namespace.View, path string, afterTxid uint64, limit int) (page []namespace.Deleted, more bool, err error) {
	all, err := view.Deleted(c.who, path, afterTxid)
	if err != nil {
		return nil, false, err
	}
	for d := range all {
		if len(page) == limit {
			return page, true, nil
		}
		page = append(page, d)
	}
	return page, false, nil
}

func listDeleted(c *call, view *namespace.View, r *wire.ListDeletedRequest) (*wire.ListDeletedResponse, error) {
	page, more, err := c.deletedPage(view, r.GetPath(), r.GetAfterTxid(), c.options.ListLimit)
	trees := convertAll(page, func(d namespace.Deleted) *wire.DeletedTree {
		return wire.DeletedTree_builder{Txid: &d.Txid, Path: &d.Path, Time: &d.Time, User: &d.User, Inodes: &d.Size.Inodes, Space: &d.Size.Space}.Build()
	})
	return wire.ListDeletedResponse_builder{Trees: trees, HasMore: &more}.Build(), err
}

func undelete(c *call, r *wire.UndeleteRequest) {
	c.node.ReadActive(c, func(view *namespace.View) {
		c.Labour(func() {
			found, err := view.FindDeleted(c.who, r.GetPath(), r.GetTxid())
			// A failure takes the write path too: a retry finds nothing held, and must get the first answer.
			c.write(new(wire.Nothing), "Cannot undelete ", r.GetPath(), func(tree *namespace.Tree) (*edit.Edit, error) {
				if err != nil {
					return nil, err
				}
				return tree.Undelete(c.who, found, r.GetTo())
			})
		})
	})
}

// purgeDeleted gives up what was held when the call came, a bounded number with each edit.
func purgeDeleted(c *call, view *namespace.View, r *wire.PurgeDeletedRequest) (*wire.PurgeDeletedResponse, error) {
	var purged, after uint64
	for {
		page, _, err := c.deletedPage(view, r.GetPath(), after, namespace.MaxPurged)
		for i := 0; i < len(page) && err == nil; i++ {
			err = view.Clear(c.who, &page[i])
		}
		if err != nil || len(page) == 0 {
			return wire.PurgeDeletedResponse_builder{Purged: &purged}.Build(), err
		}
		m := c.mutation("Cannot purge ", r.GetPath(), func(tree *namespace.Tree) (*edit.Edit, error) {
			return tree.Purge(c.who, r.GetPath(), page)
		})
		if _, err := c.node.Mutate(c.Context(), m); err != nil {
			return nil, err
		}
		purged, after = purged+uint64(len(page)), page[len(page)-1].Txid
	}
}
