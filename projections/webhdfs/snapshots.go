package webhdfs

import (
	"path"

	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

var changeNames = map[string]string{"+": "CREATE", "M": "MODIFY", "-": "DELETE", "R": "RENAME"}

func createSnapshot(c *call) error {
	created, err := c.files.CreateSnapshot(c.Context(), c.Path, c.Text("snapshotname"))
	return c.reply("Path", created, err)
}

func renameSnapshot(c *call) error {
	from, to := c.Required("oldsnapshotname"), c.Required("snapshotname")
	return c.do(func() error { return c.files.RenameSnapshot(c.Context(), c.Path, from, to) })
}

func deleteSnapshot(c *call) error {
	name := c.Required("snapshotname")
	return c.do(func() error { return c.files.DeleteSnapshot(c.Context(), c.Path, name) })
}

func getSnapshotDiff(c *call) error {
	from, to := c.Text("oldsnapshotname"), c.Text("snapshotname")
	lines, err := c.files.SnapshotDiff(c.Context(), c.Path, from, to)
	list := each(lines, func(line client.Difference) rest.Object {
		entry := rest.Object{"type": changeNames[line.Change], "sourcePath": line.Path}
		if line.To != "" {
			entry["targetPath"] = line.To
		}
		return entry
	})
	return c.reply("SnapshotDiffReport", rest.Object{"snapshotRoot": c.Path, "fromSnapshot": from, "toSnapshot": to, "diffList": list}, err)
}

// getSnapshotDiffListing refuses with the one exception on which Hadoop's client asks for the whole report instead.
func getSnapshotDiffListing(*call) error {
	return ipc.Errorf(wire.UnsupportedOperation, "GETSNAPSHOTDIFFLISTING is unsupported: use GETSNAPSHOTDIFF")
}

func getSnapshottables(c *call) error {
	var response wire.GetSnapshottableDirListingResponse
	err := c.invoke("getSnapshottableDirListing", new(wire.Nothing), &response)
	return c.reply("SnapshottableDirectoryList", each(response.GetListing().GetFolders(), func(s *wire.SnapshottableStatus) rest.Object {
		return rest.Object{
			"dirStatus": describe(s.GetDirStatus()), "parentFullPath": string(s.GetParentFullpath()),
			"snapshotNumber": s.GetSnapshotNumber(), "snapshotQuota": s.GetSnapshotQuota(),
		}
	}), err)
}

func getSnapshots(c *call) error {
	var response wire.GetSnapshotListingResponse
	err := c.invoke("getSnapshotListing", wire.SnapshotRootRequest_builder{SnapshotRoot: &c.Path}.Build(), &response)
	return c.reply("SnapshotList", each(response.GetListing().GetSnapshots(), func(s *wire.SnapshotStatus) rest.Object {
		status := describe(s.GetDirStatus())
		return rest.Object{
			"dirStatus": status, "fullPath": path.Join(c.Path, ".snapshot", status.PathSuffix),
			"snapshotID": s.GetSnapshotId(), "deletionStatus": "ACTIVE",
		}
	}), err)
}
