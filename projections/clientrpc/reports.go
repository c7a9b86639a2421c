package clientrpc

import (
	"path"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/projections/fsck"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// reportPage is how many open files one call lists.
const reportPage = 1000

func count(n int64) *uint64 { return new(uint64(n)) }

func getFsStats(c *call, view *namespace.View, _ *wire.GetFsStatusRequest) (*wire.GetFsStatsResponse, error) {
	t, held := c.node.Fleet().Totals(), view.Totals().Held
	return wire.GetFsStatsResponse_builder{
		Capacity: count(t.Capacity), Used: count(t.Used), Remaining: count(t.Remaining), HeldInodes: count(held.Inodes), HeldSpace: count(held.Space),
		UnderReplicated: count(t.UnderReplicated), CorruptBlocks: count(t.Corrupt), MissingBlocks: count(t.Missing),
		MissingReplOneBlocks: count(t.MissingSingle), BlocksInFuture: count(t.FutureBytes), PendingDeletionBlocks: count(t.Deleting),
	}.Build(), nil
}

func getFsReplicatedBlockStats(c *call, _ *namespace.View, _ *wire.GetFsReplicatedBlockStatsRequest) (*wire.GetFsReplicatedBlockStatsResponse, error) {
	t := c.node.Fleet().Totals()
	return wire.GetFsReplicatedBlockStatsResponse_builder{
		LowRedundancy: count(t.UnderReplicated), CorruptBlocks: count(t.Corrupt), MissingBlocks: count(t.Missing),
		MissingReplOneBlocks: count(t.MissingSingle), BlocksInFuture: count(t.FutureBytes), PendingDeletionBlocks: count(t.Deleting),
		HighestPrioLowRedundancyBlocks: count(t.Endangered), BadlyDistributedBlocks: count(t.Misplaced),
	}.Build(), nil
}

func (c *call) nodesOfType(kind wire.DatanodeReportType) []*fleet.Node {
	nodes := slices.DeleteFunc(c.node.Fleet().Nodes(), func(node *fleet.Node) bool {
		switch kind {
		case wire.DatanodeReportType_LIVE:
			return node.Dead
		case wire.DatanodeReportType_DEAD:
			return !node.Dead
		case wire.DatanodeReportType_DECOMMISSIONING:
			return node.Admin != fleet.Decommissioning
		default:
			return kind != wire.DatanodeReportType_ALL
		}
	})
	slices.SortFunc(nodes, func(a, b *fleet.Node) int { return strings.Compare(a.Name(), b.Name()) })
	return nodes
}

func fullInfo(node *fleet.Node) *wire.DatanodeInfo { return messagesOf(node).full }

func getDatanodeReport(c *call, _ *namespace.View, r *wire.GetDatanodeReportRequest) (*wire.GetDatanodeReportResponse, error) {
	return wire.GetDatanodeReportResponse_builder{Di: convertAll(c.nodesOfType(r.GetType()), fullInfo)}.Build(), nil
}

func getSlowDatanodeReport(c *call, _ *namespace.View, _ *wire.GetSlowDatanodeReportRequest) (*wire.GetSlowDatanodeReportResponse, error) {
	slow := slices.DeleteFunc(c.nodesOfType(wire.DatanodeReportType_LIVE), func(node *fleet.Node) bool { return !node.Slow })
	return wire.GetSlowDatanodeReportResponse_builder{DatanodeInfoProto: convertAll(slow, fullInfo)}.Build(), nil
}

func getDatanodeStorageReport(c *call, _ *namespace.View, r *wire.GetDatanodeStorageReportRequest) (*wire.GetDatanodeStorageReportResponse, error) {
	reports := convertAll(c.nodesOfType(r.GetType()), func(node *fleet.Node) *wire.DatanodeStorageReport {
		return wire.DatanodeStorageReport_builder{DatanodeInfo: fullInfo(node), StorageReports: convertAll(node.Volumes, storageReport)}.Build()
	})
	return wire.GetDatanodeStorageReportResponse_builder{DatanodeStorageReports: reports}.Build(), nil
}

func storageReport(v event.Volume) *wire.StorageReport {
	return wire.StorageReport_builder{
		StorageUuid: &v.ID, Storage: wire.DatanodeStorage_builder{StorageUuid: &v.ID}.Build(), Failed: &v.Failed, Mount: &v.Path,
		Capacity: count(v.Capacity), DfsUsed: count(v.Used), BlockPoolUsed: count(v.Used), Remaining: count(v.Remaining),
		NonDfsUsed: count(max(0, v.Capacity-v.Used-v.Remaining)),
	}.Build()
}

func listOpenFiles(c *call, view *namespace.View, r *wire.ListOpenFilesRequest) (*wire.ListOpenFilesResponse, error) {
	below := strings.TrimSuffix(path.Clean("/"+r.GetPath()), "/") + "/"
	all := len(r.GetTypes()) == 0 || slices.Contains(r.GetTypes(), wire.OpenFilesType_ALL_OPEN_FILES)
	page := wire.ListOpenFilesResponse_builder{HasMore: new(false), Types: r.GetTypes()}
	for file := range view.OpenFiles(edit.InodeID(max(0, r.GetId()))) {
		if !strings.HasPrefix(file.Path+"/", below) || !all && !c.node.Fleet().HoldsUpDecommission(file.Last.Pipeline) {
			continue
		}
		if *page.HasMore = len(page.Entries) == reportPage; *page.HasMore {
			break
		}
		page.Entries = append(page.Entries, wire.OpenFilesBatchResponse_builder{
			Id: new(int64(file.ID)), Path: &file.Path, ClientName: &file.Holder, ClientMachine: &file.Machine,
		}.Build())
	}
	return page.Build(), nil
}

func listCorruptFileBlocks(c *call, view *namespace.View, r *wire.ListCorruptFileBlocksRequest) (*wire.ListCorruptFileBlocksResponse, error) {
	page, cookie, err := fsck.CorruptBlocks(view, c.node.Fleet(), r.GetPath(), r.GetCookie())
	files := convertAll(page, func(block fsck.CorruptBlock) string { return block.Path })
	return wire.ListCorruptFileBlocksResponse_builder{Corrupt: wire.CorruptFileBlocks_builder{Files: files, Cookie: &cookie}.Build()}.Build(), err
}
