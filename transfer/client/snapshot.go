package client

import (
	"context"
	"path"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// AllowSnapshots lets a folder's owner take snapshots of it. It is for the superuser.
func (c *Client) AllowSnapshots(ctx context.Context, folder string) error {
	return c.call(ctx, "allowSnapshot", folder, snapshotRoot(folder), &wire.Nothing{})
}

// DisallowSnapshots undoes AllowSnapshots, once the folder has none.
func (c *Client) DisallowSnapshots(ctx context.Context, folder string) error {
	return c.call(ctx, "disallowSnapshot", folder, snapshotRoot(folder), &wire.Nothing{})
}

func snapshotRoot(folder string) *wire.SnapshotRootRequest {
	return wire.SnapshotRootRequest_builder{SnapshotRoot: clean(folder)}.Build()
}

func snapshotRequest(folder, name string) *wire.SnapshotRequest {
	return wire.SnapshotRequest_builder{SnapshotRoot: clean(folder), SnapshotName: &name}.Build()
}

func snapshotPair(folder, from, to string) *wire.SnapshotPairRequest {
	return wire.SnapshotPairRequest_builder{SnapshotRoot: clean(folder), From: &from, To: &to}.Build()
}

// CreateSnapshot returns the path under which the snapshot can be read. With no name, the server makes one of the time.
func (c *Client) CreateSnapshot(ctx context.Context, folder, name string) (string, error) {
	var response wire.CreateSnapshotResponse
	err := c.call(ctx, "createSnapshot", folder, snapshotRequest(folder, name), &response)
	return response.GetSnapshotPath(), err
}

// RenameSnapshot gives a snapshot another name.
func (c *Client) RenameSnapshot(ctx context.Context, folder, from, to string) error {
	return c.call(ctx, "renameSnapshot", folder, snapshotPair(folder, from, to), &wire.Nothing{})
}

// DeleteSnapshot removes a snapshot for good.
func (c *Client) DeleteSnapshot(ctx context.Context, folder, name string) error {
	return c.call(ctx, "deleteSnapshot", folder, snapshotRequest(folder, name), &wire.Nothing{})
}

// Snapshottable is a folder that may have snapshots.
type Snapshottable struct {
	FileStatus
	Snapshots, MaxSnapshots int
}

// Snapshottables lists the user's snapshottable folders, or everybody's for the superuser.
func (c *Client) Snapshottables(ctx context.Context) ([]Snapshottable, error) {
	var response wire.GetSnapshottableDirListingResponse
	err := c.call(ctx, "getSnapshottableDirListing", "/", &wire.Nothing{}, &response)
	return convert(response.GetListing().GetFolders(), func(s *wire.SnapshottableStatus) Snapshottable {
		parent := path.Join("/", string(s.GetParentFullpath()))
		return Snapshottable{fileStatus(parent, s.GetDirStatus()), int(s.GetSnapshotNumber()), int(s.GetSnapshotQuota())}
	}), err
}

// Snapshot is a folder as it once was.
type Snapshot struct {
	FileStatus
	Number int // Counts the file system's snapshots from zero.
}

// Snapshots lists a folder's snapshots by name.
func (c *Client) Snapshots(ctx context.Context, folder string) ([]Snapshot, error) {
	var response wire.GetSnapshotListingResponse
	err := c.call(ctx, "getSnapshotListing", folder, snapshotRoot(folder), &response)
	return convert(response.GetListing().GetSnapshots(), func(s *wire.SnapshotStatus) Snapshot {
		return Snapshot{fileStatus(path.Join(folder, ".snapshot"), s.GetDirStatus()), int(s.GetSnapshotId())}
	}), err
}

// Difference is one line of a comparison. Its paths are relative to the folder compared, which itself is "".
type Difference struct {
	Change string // "M" for modified, "+" for created, "-" for deleted and "R" for renamed.
	Path   string
	To     string // Of a rename.
}

// SnapshotDiff compares a folder in two snapshots. An empty name stands for the present.
func (c *Client) SnapshotDiff(ctx context.Context, folder, from, to string) ([]Difference, error) {
	var response wire.GetSnapshotDiffReportResponse
	err := c.call(ctx, "getSnapshotDiffReport", folder, snapshotPair(folder, from, to), &response)
	return convert(response.GetReport().GetEntries(), func(d *wire.SnapshotDifference) Difference {
		return Difference{d.GetLabel(), string(d.GetFullpath()), string(d.GetTargetPath())}
	}), err
}
