package client

import (
	"context"
	"iter"
	"time"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// The calls of this file work with TuskFS only.

// Deleted is a file or tree that was deleted or overwritten, and can still be brought back.
type Deleted struct {
	Txid   uint64
	Path   string
	Time   time.Time
	User   string // Who deleted it.
	Inodes int64  // Files and folders.
	Space  int64  // Bytes of all replicas.
}

// ListDeleted yields, oldest first, what is held of the deletes at or below a path to which the user has a right.
// An error is the last thing yielded.
func (c *Client) ListDeleted(ctx context.Context, name string) iter.Seq2[Deleted, error] {
	return paged(func(after *uint64) ([]Deleted, bool, error) {
		var response wire.ListDeletedResponse
		err := c.call(ctx, "listDeleted", name, wire.ListDeletedRequest_builder{Path: clean(name), AfterTxid: after}.Build(), &response)
		return convert(response.GetTrees(), func(d *wire.DeletedTree) Deleted {
			*after = d.GetTxid()
			return Deleted{d.GetTxid(), d.GetPath(), time.UnixMilli(d.GetTime()), d.GetUser(), d.GetInodes(), d.GetSpace()}
		}), response.GetHasMore(), err
	})
}

// UndeleteOptions may be left zero, to bring the latest delete of a path back to where it was.
type UndeleteOptions struct {
	To   string // Another path, which must be free.
	Txid uint64 // Which delete.
}

// Undelete brings back what was deleted or overwritten under exactly this path.
func (c *Client) Undelete(ctx context.Context, name string, options UndeleteOptions) error {
	request := wire.UndeleteRequest_builder{Path: clean(name), To: &options.To, Txid: &options.Txid}.Build()
	return c.call(ctx, "undelete", name, request, &wire.Nothing{})
}

// PurgeDeleted erases for good all that ListDeleted would yield, and returns how many deletes that was.
func (c *Client) PurgeDeleted(ctx context.Context, name string) (int, error) {
	var response wire.PurgeDeletedResponse
	err := c.call(ctx, "purgeDeleted", name, wire.PurgeDeletedRequest_builder{Path: clean(name)}.Build(), &response)
	return int(response.GetPurged()), err
}
