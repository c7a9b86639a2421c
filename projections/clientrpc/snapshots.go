package clientrpc

import (
	"path"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func allowSnapshot(c *call, r *wire.SnapshotRootRequest) {
	c.write(new(wire.Nothing), "Cannot allow snapshot for ", r.GetSnapshotRoot(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.AllowSnapshot(c.who, r.GetSnapshotRoot(), true)
	})
}

func disallowSnapshot(c *call, r *wire.SnapshotRootRequest) {
	c.write(new(wire.Nothing), "Cannot disallow snapshot for ", r.GetSnapshotRoot(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.AllowSnapshot(c.who, r.GetSnapshotRoot(), false)
	})
}

func createSnapshot(c *call, r *wire.SnapshotRequest) {
	m := c.mutation("Cannot create snapshot for ", r.GetSnapshotRoot(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.CreateSnapshot(c.who, r.GetSnapshotRoot(), r.GetSnapshotName())
	})
	c.node.Write(c, m, func(outcome *namenode.Outcome) {
		c.Reply(wire.CreateSnapshotResponse_builder{SnapshotPath: new(path.Join(r.GetSnapshotRoot(), ".snapshot", outcome.Snapshot))}.Build())
	})
}

func renameSnapshot(c *call, r *wire.SnapshotPairRequest) {
	c.write(new(wire.Nothing), "Cannot rename snapshot for ", r.GetSnapshotRoot(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.RenameSnapshot(c.who, r.GetSnapshotRoot(), r.GetFrom(), r.GetTo())
	})
}

func deleteSnapshot(c *call, r *wire.SnapshotRequest) {
	c.write(new(wire.Nothing), "Cannot delete snapshot for ", r.GetSnapshotRoot(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.DeleteSnapshot(c.who, r.GetSnapshotRoot(), r.GetSnapshotName())
	})
}

func getSnapshottableDirListing(c *call, view *namespace.View, _ *wire.Nothing) (*wire.GetSnapshottableDirListingResponse, error) {
	folders := convertAll(view.Snapshottables(c.who), func(s namespace.Snapshottable) *wire.SnapshottableStatus {
		return wire.SnapshottableStatus_builder{
			DirStatus: wireStatus(&s.Status), SnapshotQuota: new(uint32(namespace.MaxSnapshots)), SnapshotNumber: new(uint32(s.Snapshots)),
			ParentFullpath: []byte(path.Dir(s.Path)),
		}.Build()
	})
	response := new(wire.GetSnapshottableDirListingResponse)
	if len(folders) > 0 {
		response.SetListing(wire.SnapshottableListing_builder{Folders: folders}.Build())
	}
	return response, nil
}

func getSnapshotListing(c *call, view *namespace.View, r *wire.SnapshotRootRequest) (*wire.GetSnapshotListingResponse, error) {
	all, err := view.Snapshots(c.who, r.GetSnapshotRoot())
	listing := wire.SnapshotListing_builder{Snapshots: convertAll(all, func(s namespace.Snapshot) *wire.SnapshotStatus {
		return wire.SnapshotStatus_builder{
			DirStatus: wireStatus(&s.Status), SnapshotId: new(uint32(s.Number)), ParentFullpath: []byte(path.Clean(r.GetSnapshotRoot())),
			IsDeleted: new(false),
		}.Build()
	})}
	return wire.GetSnapshotListingResponse_builder{Listing: listing.Build()}.Build(), err
}

func getSnapshotDiffReport(c *call, view *namespace.View, r *wire.SnapshotPairRequest) (*wire.GetSnapshotDiffReportResponse, error) {
	diff, err := view.Diff(c.who, r.GetSnapshotRoot(), r.GetFrom(), r.GetTo())
	report := wire.SnapshotDiffReport_builder{SnapshotRoot: new(r.GetSnapshotRoot()), From: new(r.GetFrom()), To: new(r.GetTo())}
	report.Entries = convertAll(diff.Lines(), func(line namespace.Difference) *wire.SnapshotDifference {
		entry := wire.SnapshotDifference_builder{Fullpath: []byte(line.Path), Label: new(string(line.Change))}.Build()
		if line.Change == namespace.Renamed {
			entry.SetTargetPath([]byte(line.To))
		}
		return entry
	})
	return wire.GetSnapshotDiffReportResponse_builder{Report: report.Build()}.Build(), err
}

// getSnapshotDiffReportListing answers in one page. The client puts the report together itself, from the earlier
// snapshot to the later, and uses the ids only to match entries up: so they are just line numbers.
func getSnapshotDiffReportListing(c *call, view *namespace.View, r *wire.SnapshotPairRequest) (*wire.GetSnapshotDiffReportListingResponse, error) {
	diff, err := view.Diff(c.who, r.GetSnapshotRoot(), r.GetFrom(), r.GetTo())
	listing := wire.DiffListing_builder{
		IsFromEarlier: new(!diff.Backwards), Cursor: wire.DiffListingCursor_builder{StartPath: []byte{}, Index: new(int32(-1))}.Build(),
	}
	var folder uint64
	for i, line := range diff.Forwards {
		entry := wire.DiffListingEntry_builder{Fullpath: []byte(line.Path), DirId: new(folder), FileId: new(uint64(i)), IsReference: new(false)}
		switch line.Change {
		case namespace.Modified:
			folder = uint64(i)
			entry.DirId, entry.IsReference = entry.FileId, new(true)
			listing.Modified = append(listing.Modified, entry.Build())
		case namespace.Created:
			listing.Created = append(listing.Created, entry.Build())
		case namespace.Renamed:
			entry.IsReference, entry.TargetPath = new(true), []byte(line.To)
			fallthrough
		case namespace.Removed:
			listing.Deleted = append(listing.Deleted, entry.Build())
		}
	}
	return wire.GetSnapshotDiffReportListingResponse_builder{Listing: listing.Build()}.Build(), err
}
