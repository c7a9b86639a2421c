package client

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"path"
	"time"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Mkdir makes a folder whose parent exists. As in HDFS, it is no error if the folder exists too.
func (c *Client) Mkdir(ctx context.Context, name string, perm Perm) error {
	return c.mkdirs(ctx, name, perm, false)
}

// MkdirAll makes a folder and its missing parents.
func (c *Client) MkdirAll(ctx context.Context, name string, perm Perm) error {
	return c.mkdirs(ctx, name, perm, true)
}

func (c *Client) mkdirs(ctx context.Context, name string, perm Perm, parents bool) error {
	request := wire.MkdirsRequest_builder{
		Src: clean(name), Masked: (perm &^ *c.options.Umask).wire(), Unmasked: perm.wire(), CreateParent: &parents,
	}.Build()
	return c.call(ctx, "mkdirs", name, request, &wire.MkdirsResponse{})
}

// Remove deletes a file or an empty folder.
func (c *Client) Remove(ctx context.Context, name string) error { return c.remove(ctx, name, false) }

// RemoveAll deletes a path and all below it. Unlike os.RemoveAll, it fails if there is nothing to delete.
func (c *Client) RemoveAll(ctx context.Context, name string) error { return c.remove(ctx, name, true) }

func (c *Client) remove(ctx context.Context, name string, recursive bool) error {
	var response wire.DeleteResponse
	err := c.call(ctx, "delete", name, wire.DeleteRequest_builder{Src: clean(name), Recursive: &recursive}.Build(), &response)
	switch {
	case err != nil || response.GetResult():
		return err
	case path.Clean(name) == "/":
		return pathError("delete", name, fmt.Errorf("%w: the root cannot be deleted", fs.ErrInvalid))
	}
	return pathError("delete", name, fs.ErrNotExist)
}

// Rename is Hadoop's classic rename: it moves from into to, if that is a folder, and replaces nothing. Most
// failures are a bare ErrRefused; Move gives reasons.
func (c *Client) Rename(ctx context.Context, from, to string) error {
	var response wire.RenameResponse
	err := c.call(ctx, "rename", from, wire.RenameRequest_builder{Src: clean(from), Dst: clean(to)}.Build(), &response)
	if err == nil && !response.GetResult() {
		return pathError("rename", from, ErrRefused)
	}
	return err
}

// MoveOptions varies a Move.
type MoveOptions struct {
	// Overwrite replaces a file or an empty folder, atomically.
	Overwrite bool
	// ToTrash demands the rights that deleting would.
	ToTrash bool
}

// Move gives a file or folder exactly the path to.
func (c *Client) Move(ctx context.Context, from, to string, options MoveOptions) error {
	request := wire.Rename2Request_builder{Src: clean(from), Dst: clean(to), OverwriteDest: &options.Overwrite, MoveToTrash: &options.ToTrash}.Build()
	return c.call(ctx, "rename2", from, request, &wire.Rename2Response{})
}

// Concat moves the blocks of the sources to the end of target, and deletes the sources.
func (c *Client) Concat(ctx context.Context, target string, sources ...string) error {
	request := wire.ConcatRequest_builder{Trg: clean(target), Srcs: convert(sources, path.Clean)}.Build()
	return c.call(ctx, "concat", target, request, &wire.ConcatResponse{})
}

// Truncate shortens a file. Unless done, the cut is inside a block, and the file stays open for a moment: see WaitClosed.
func (c *Client) Truncate(ctx context.Context, name string, size int64) (done bool, err error) {
	if size < 0 {
		return false, pathError("truncate", name, fmt.Errorf("%w: the size %d is negative", fs.ErrInvalid, size))
	}
	var response wire.TruncateResponse
	request := wire.TruncateRequest_builder{Src: clean(name), NewLength: new(uint64(size)), ClientName: &c.name}.Build()
	err = c.call(ctx, "truncate", name, request, &response)
	return response.GetResult(), err
}

// RecoverLease takes a file from its writer and starts to close it. It tells whether the file is closed by now.
func (c *Client) RecoverLease(ctx context.Context, name string) (closed bool, err error) {
	var response wire.RecoverLeaseResponse
	err = c.call(ctx, "recoverLease", name, wire.RecoverLeaseRequest_builder{Src: clean(name), ClientName: &c.name}.Build(), &response)
	return response.GetResult(), err
}

// IsFileClosed tells whether a file has no writer.
func (c *Client) IsFileClosed(ctx context.Context, name string) (bool, error) {
	var response wire.IsFileClosedResponse
	err := c.call(ctx, "isFileClosed", name, wire.IsFileClosedRequest_builder{Src: clean(name)}.Build(), &response)
	return response.GetResult(), err
}

// WaitClosed returns once a file has no writer, or ctx ends.
func (c *Client) WaitClosed(ctx context.Context, name string) error {
	delay := backoff{next: time.Millisecond}
	for {
		if closed, err := c.IsFileClosed(ctx, name); closed || err != nil {
			return err
		}
		if err := delay.wait(ctx); err != nil {
			return pathError("wait for close of", name, err)
		}
	}
}

// Chmod sets the permissions.
func (c *Client) Chmod(ctx context.Context, name string, perm Perm) error {
	request := wire.SetPermissionRequest_builder{Src: clean(name), Permission: perm.wire()}.Build()
	return c.call(ctx, "setPermission", name, request, &wire.SetPermissionResponse{})
}

// Chown sets the owner and group. An empty one is left as it is.
func (c *Client) Chown(ctx context.Context, name, owner, group string) error {
	request := wire.SetOwnerRequest_builder{Src: clean(name), Username: optional(owner), Groupname: optional(group)}.Build()
	return c.call(ctx, "setOwner", name, request, &wire.SetOwnerResponse{})
}

// Chtimes sets the access and modification times. A zero one is left as it is.
func (c *Client) Chtimes(ctx context.Context, name string, accessed, modified time.Time) error {
	millis := func(t time.Time) *uint64 {
		if t.IsZero() {
			return new(uint64(math.MaxUint64))
		}
		return new(uint64(t.UnixMilli()))
	}
	request := wire.SetTimesRequest_builder{Src: clean(name), Atime: millis(accessed), Mtime: millis(modified)}.Build()
	return c.call(ctx, "setTimes", name, request, &wire.SetTimesResponse{})
}

// SetReplication sets how many replicas a file's blocks should have. What is not a file gets ErrRefused.
func (c *Client) SetReplication(ctx context.Context, name string, replicas int) error {
	if err := checkReplication(replicas); err != nil {
		return pathError("setReplication", name, err)
	}
	var response wire.SetReplicationResponse
	request := wire.SetReplicationRequest_builder{Src: clean(name), Replication: new(uint32(replicas))}.Build()
	err := c.call(ctx, "setReplication", name, request, &response)
	if err == nil && !response.GetResult() {
		return pathError("setReplication", name, ErrRefused)
	}
	return err
}

// checkReplication refuses what a NameNode would cut down to 16 bits.
func checkReplication(replicas int) error {
	if replicas < 0 || replicas > math.MaxInt16 {
		return fmt.Errorf("%w: a replication of %d is out of range", fs.ErrInvalid, replicas)
	}
	return nil
}

// Values for SetQuota besides a limit.
const (
	KeepQuota int64 = math.MaxInt64
	NoQuota   int64 = -1
)

// SetQuota limits the names in a folder's subtree, and the bytes of its replicas.
func (c *Client) SetQuota(ctx context.Context, name string, names, space int64) error {
	if names < 1 && names != NoQuota || space < NoQuota {
		return pathError("setQuota", name, fmt.Errorf("%w: a quota of %d names and %d bytes", fs.ErrInvalid, names, space))
	}
	request := wire.SetQuotaRequest_builder{Path: clean(name), NamespaceQuota: new(uint64(names)), StoragespaceQuota: new(uint64(space))}.Build()
	return c.call(ctx, "setQuota", name, request, &wire.SetQuotaResponse{})
}

// SetStoragePolicy records a policy, such as "COLD", on a path. An empty one makes the path inherit its parent's again.
func (c *Client) SetStoragePolicy(ctx context.Context, name, policy string) error {
	if policy == "" {
		request := wire.UnsetStoragePolicyRequest_builder{Src: clean(name)}.Build()
		return c.call(ctx, "unsetStoragePolicy", name, request, &wire.UnsetStoragePolicyResponse{})
	}
	request := wire.SetStoragePolicyRequest_builder{Src: clean(name), PolicyName: &policy}.Build()
	return c.call(ctx, "setStoragePolicy", name, request, &wire.SetStoragePolicyResponse{})
}

// StoragePolicy names the policy in force for a path.
func (c *Client) StoragePolicy(ctx context.Context, name string) (string, error) {
	var response wire.GetStoragePolicyResponse
	err := c.call(ctx, "getStoragePolicy", name, wire.GetStoragePolicyRequest_builder{Path: clean(name)}.Build(), &response)
	return response.GetStoragePolicy().GetName(), err
}

// optional leaves an empty string out of a message.
func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
