package client

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Perm holds permission bits as chmod takes them: 0o777, and Sticky.
type Perm uint16

// Sticky on a folder lets only an entry's owner remove it.
const Sticky Perm = 0o1000

// Symbolic spells the bits as ls does, such as "rwxr-xr-t".
func (p Perm) Symbolic() string {
	text := fmt.Appendf(nil, "%s%s%s", Access(p>>6&7), Access(p>>3&7), Access(p&7))
	if p&Sticky != 0 {
		text[8] = "Tt"[p&1]
	}
	return string(text)
}

func (p Perm) wire() *wire.FsPermission {
	return wire.FsPermission_builder{Perm: new(uint32(p))}.Build()
}

const permBits = Sticky | 0o777

func perm(p *wire.FsPermission) Perm { return Perm(p.GetPerm()) & permBits }

// FileStatus describes a file or folder.
type FileStatus struct {
	Path  string
	ID    uint64
	IsDir bool
	// Size may lag behind the writer of an open file. Reader.Size does not.
	Size                int64
	Perm                Perm
	Owner, Group        string
	ModTime, AccessTime time.Time
	Replication         int
	BlockSize           int64
	Children            int
	HasACL              bool
}

// Name is the last element of the path.
func (s FileStatus) Name() string { return path.Base(s.Path) }

// Mode gives the type and permissions in Go's form.
func (s FileStatus) Mode() fs.FileMode {
	mode := fs.FileMode(s.Perm) & fs.ModePerm
	if s.IsDir {
		mode |= fs.ModeDir
	}
	if s.Perm&Sticky != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}

const hasACLFlag = 1

// fileStatus converts an entry of folder, or the status of folder itself, whose name is empty.
func fileStatus(folder string, s *wire.HdfsFileStatus) FileStatus {
	return FileStatus{
		Path: path.Join(folder, string(s.GetPath())), ID: s.GetFileId(), IsDir: s.GetFileType() == wire.FileType_IS_DIR,
		Size: int64(s.GetLength()), Perm: perm(s.GetPermission()), Owner: s.GetOwner(), Group: s.GetGroup(),
		ModTime: time.UnixMilli(int64(s.GetModificationTime())), AccessTime: time.UnixMilli(int64(s.GetAccessTime())),
		Replication: int(s.GetBlockReplication()), BlockSize: int64(s.GetBlocksize()), Children: int(s.GetChildrenNum()),
		HasACL: s.GetFlags()&hasACLFlag != 0,
	}
}

// Stat describes one file or folder.
func (c *Client) Stat(ctx context.Context, name string) (FileStatus, error) {
	var response wire.GetFileInfoResponse
	if err := c.call(ctx, "getFileInfo", name, wire.GetFileInfoRequest_builder{Src: clean(name)}.Build(), &response); err != nil {
		return FileStatus{}, err
	}
	if !response.HasFs() {
		return FileStatus{}, pathError("stat", name, fs.ErrNotExist)
	}
	return fileStatus(name, response.GetFs()), nil
}

// List yields a folder's entries in the byte order of their names, fetching a page at a time. A file yields itself.
// An error is the last thing yielded.
func (c *Client) List(ctx context.Context, name string) iter.Seq2[FileStatus, error] {
	return c.ListAfter(ctx, name, "")
}

// ListAfter is List from the first entry whose name sorts after start.
func (c *Client) ListAfter(ctx context.Context, name, start string) iter.Seq2[FileStatus, error] {
	return paged(func(after *string) ([]FileStatus, bool, error) {
		var response wrapperspb.BytesValue // A GetListingResponse, with its one field still encoded.
		request := wire.GetListingRequest_builder{Src: clean(name), StartAfter: []byte(cmp.Or(*after, start)), NeedLocation: new(false)}.Build()
		if err := c.call(ctx, "getListing", name, request, &response); err != nil {
			return nil, false, err
		}
		if len(response.GetValue()) == 0 {
			return nil, false, pathError("list", name, fs.ErrNotExist)
		}
		page, err := decodeListing(name, response.GetValue())
		*after = page.last
		return page.entries, page.more, pathError("list", name, err)
	})
}

// paged yields the items of one page after another. fetch moves the cursor past the page that it returns.
func paged[Cursor, Item any](fetch func(*Cursor) (page []Item, more bool, err error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var cursor Cursor
		for {
			page, more, err := fetch(&cursor)
			if err != nil {
				yield(*new(Item), err)
				return
			}
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
			}
			if !more || len(page) == 0 {
				return
			}
		}
	}
}

// ReadDir collects what List yields.
func (c *Client) ReadDir(ctx context.Context, name string) ([]FileStatus, error) {
	var entries []FileStatus
	for entry, err := range c.List(ctx, name) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// QuotaUsage holds a subtree's quotas, which are -1 where unset, and what counts against them.
type QuotaUsage struct {
	Names, NameQuota  int64
	Space, SpaceQuota int64 // Bytes of all replicas.
}

// ContentSummary holds a subtree's totals.
type ContentSummary struct {
	Size, Files, Folders int64
	QuotaUsage
	// InSnapshots is the part of the totals that only snapshots hold.
	InSnapshots SnapshotShare
}

// SnapshotShare is a part of a ContentSummary.
type SnapshotShare struct{ Size, Files, Folders, Space int64 }

// ContentSummary counts what is at and below a path.
func (c *Client) ContentSummary(ctx context.Context, name string) (ContentSummary, error) {
	var response wire.GetContentSummaryResponse
	err := c.call(ctx, "getContentSummary", name, wire.GetContentSummaryRequest_builder{Path: clean(name)}.Build(), &response)
	s := response.GetSummary()
	return ContentSummary{
		Size: int64(s.GetLength()), Files: int64(s.GetFileCount()), Folders: int64(s.GetDirectoryCount()),
		QuotaUsage: QuotaUsage{
			Names: int64(s.GetFileCount() + s.GetDirectoryCount()), NameQuota: int64(s.GetQuota()),
			Space: int64(s.GetSpaceConsumed()), SpaceQuota: int64(s.GetSpaceQuota()),
		},
		InSnapshots: SnapshotShare{
			Size: int64(s.GetSnapshotLength()), Files: int64(s.GetSnapshotFileCount()),
			Folders: int64(s.GetSnapshotDirectoryCount()), Space: int64(s.GetSnapshotSpaceConsumed()),
		},
	}, err
}

// QuotaUsage tells a path's quotas and their use.
func (c *Client) QuotaUsage(ctx context.Context, name string) (QuotaUsage, error) {
	var response wire.GetQuotaUsageResponse
	err := c.call(ctx, "getQuotaUsage", name, wire.GetQuotaUsageRequest_builder{Path: clean(name)}.Build(), &response)
	u := response.GetUsage()
	return QuotaUsage{
		Names: int64(u.GetFileAndDirectoryCount()), NameQuota: int64(u.GetQuota()),
		Space: int64(u.GetSpaceConsumed()), SpaceQuota: int64(u.GetSpaceQuota()),
	}, err
}

// Block is one block of a file, and where its replicas are.
type Block struct {
	ID, Stamp    uint64
	Offset, Size int64
	// Corrupt means that every replica is.
	Corrupt bool
	// Nodes are nearest first.
	Nodes []DataNode
}

func block(b *wire.LocatedBlock) Block {
	return Block{
		ID: b.GetB().GetBlockId(), Stamp: b.GetB().GetGenerationStamp(), Offset: int64(b.GetOffset()), Size: int64(b.GetB().GetNumBytes()),
		Corrupt: b.GetCorrupt(), Nodes: convert(b.GetLocs(), dataNode),
	}
}

// Blocks locates the blocks that overlap a range of a file.
func (c *Client) Blocks(ctx context.Context, name string, offset, length int64) ([]Block, error) {
	located, err := c.locate(ctx, name, offset, length)
	return convert(located.GetBlocks(), block), err
}

func (c *Client) locate(ctx context.Context, name string, offset, length int64) (*wire.LocatedBlocks, error) {
	var response wire.GetBlockLocationsResponse
	request := wire.GetBlockLocationsRequest_builder{Src: clean(name), Offset: new(uint64(offset)), Length: new(uint64(length))}.Build()
	err := c.call(ctx, "getBlockLocations", name, request, &response)
	if err == nil && !response.HasLocations() {
		err = pathError("getBlockLocations", name, fs.ErrNotExist)
	}
	return response.GetLocations(), err
}
