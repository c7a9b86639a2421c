package client

import (
	"context"
	"iter"
	"net"
	"strconv"
	"time"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// AdminState is how far a DataNode is on its way out of service.
type AdminState = wire.AdminState

// The states.
const (
	InService       = wire.AdminState_NORMAL
	Decommissioning = wire.AdminState_DECOMMISSION_INPROGRESS
	Decommissioned  = wire.AdminState_DECOMMISSIONED
)

// DataNode describes a DataNode as its NameNode knows it. Sizes are in bytes.
type DataNode struct {
	UUID, IP, Hostname, Rack              string
	TransferPort, HTTPPort, IPCPort       int
	State                                 AdminState
	Capacity, Used, NonDFSUsed, Remaining int64
	Blocks, Transfers                     int
	LastContact, LastReport               time.Time
}

// Addr is the ip:port of the transfer port, by which operators know a DataNode.
func (d DataNode) Addr() string { return net.JoinHostPort(d.IP, strconv.Itoa(d.TransferPort)) }

func dataNode(d *wire.DatanodeInfo) DataNode {
	id := d.GetId()
	return DataNode{
		UUID: id.GetDatanodeUuid(), IP: id.GetIpAddr(), Hostname: id.GetHostName(), Rack: d.GetLocation(),
		TransferPort: int(id.GetXferPort()), HTTPPort: int(id.GetInfoPort()), IPCPort: int(id.GetIpcPort()), State: d.GetAdminState(),
		Capacity: int64(d.GetCapacity()), Used: int64(d.GetDfsUsed()), NonDFSUsed: int64(d.GetNonDfsUsed()), Remaining: int64(d.GetRemaining()),
		Blocks: int(d.GetNumBlocks()), Transfers: int(d.GetXceiverCount()),
		LastContact: time.UnixMilli(int64(d.GetLastUpdate())), LastReport: time.UnixMilli(int64(d.GetLastBlockReportTime())),
	}
}

// NodeFilter picks DataNodes for a report.
type NodeFilter = wire.DatanodeReportType

// The filters.
const (
	AllNodes             = wire.DatanodeReportType_ALL
	LiveNodes            = wire.DatanodeReportType_LIVE
	DeadNodes            = wire.DatanodeReportType_DEAD
	DecommissioningNodes = wire.DatanodeReportType_DECOMMISSIONING
)

// DataNodes lists DataNodes.
func (c *Client) DataNodes(ctx context.Context, filter NodeFilter) ([]DataNode, error) {
	var response wire.GetDatanodeReportResponse
	err := c.namenodes.call(ctx, "getDatanodeReport", wire.GetDatanodeReportRequest_builder{Type: &filter}.Build(), &response)
	return convert(response.GetDi(), dataNode), err
}

// SlowDataNodes lists the DataNodes that their peers find slow.
func (c *Client) SlowDataNodes(ctx context.Context) ([]DataNode, error) {
	var response wire.GetSlowDatanodeReportResponse
	err := c.namenodes.call(ctx, "getSlowDatanodeReport", &wire.GetSlowDatanodeReportRequest{}, &response)
	return convert(response.GetDatanodeInfoProto(), dataNode), err
}

// Space is the whole cluster's, in bytes.
type Space struct {
	Capacity, Used, Remaining int64
	// TuskFS holds so many deleted files and folders for Undelete, with so many bytes in all their replicas.
	HeldInodes, HeldSpace int64
}

// Space tells how full the cluster is.
func (c *Client) Space(ctx context.Context) (Space, error) {
	var r wire.GetFsStatsResponse
	err := c.namenodes.call(ctx, "getFsStats", &wire.GetFsStatusRequest{}, &r)
	return Space{
		Capacity: int64(r.GetCapacity()), Used: int64(r.GetUsed()), Remaining: int64(r.GetRemaining()),
		HeldInodes: int64(r.GetHeldInodes()), HeldSpace: int64(r.GetHeldSpace()),
	}, err
}

// BlockStats counts the blocks that need attention.
type BlockStats struct {
	UnderReplicated, MostEndangered, BadlyDistributed int64
	Corrupt, Missing, MissingWithOneReplica           int64
	PendingDeletion                                   int64
	// BytesInFuture is the size of replicas that are newer than the namespace.
	BytesInFuture int64
}

// BlockStats tells how healthy the blocks are.
func (c *Client) BlockStats(ctx context.Context) (BlockStats, error) {
	var r wire.GetFsReplicatedBlockStatsResponse
	err := c.namenodes.call(ctx, "getFsReplicatedBlockStats", &wire.GetFsReplicatedBlockStatsRequest{}, &r)
	return BlockStats{
		UnderReplicated: int64(r.GetLowRedundancy()), MostEndangered: int64(r.GetHighestPrioLowRedundancyBlocks()),
		BadlyDistributed: int64(r.GetBadlyDistributedBlocks()), Corrupt: int64(r.GetCorruptBlocks()), Missing: int64(r.GetMissingBlocks()),
		MissingWithOneReplica: int64(r.GetMissingReplOneBlocks()), PendingDeletion: int64(r.GetPendingDeletionBlocks()),
		BytesInFuture: int64(r.GetBlocksInFuture()),
	}, err
}

// OpenFile is a file that has a writer.
type OpenFile struct{ Path, ClientName, ClientMachine string }

// OpenFiles yields the open files below a path, or only those that hold up a decommission.
func (c *Client) OpenFiles(ctx context.Context, under string, onlyBlocking bool) iter.Seq2[OpenFile, error] {
	kind := wire.OpenFilesType_ALL_OPEN_FILES
	if onlyBlocking {
		kind = wire.OpenFilesType_BLOCKING_DECOMMISSION
	}
	return paged(func(after *int64) ([]OpenFile, bool, error) {
		var response wire.ListOpenFilesResponse
		request := wire.ListOpenFilesRequest_builder{Id: after, Types: []wire.OpenFilesType{kind}, Path: clean(under)}.Build()
		err := c.call(ctx, "listOpenFiles", under, request, &response)
		return convert(response.GetEntries(), func(e *wire.OpenFilesBatchResponse) OpenFile {
			*after = e.GetId()
			return OpenFile{Path: e.GetPath(), ClientName: e.GetClientName(), ClientMachine: e.GetClientMachine()}
		}), response.GetHasMore(), err
	})
}

// CorruptFiles yields a file's path for each block below a path that has no good replica.
func (c *Client) CorruptFiles(ctx context.Context, under string) iter.Seq2[string, error] {
	return paged(func(cookie *string) ([]string, bool, error) {
		var response wire.ListCorruptFileBlocksResponse
		request := wire.ListCorruptFileBlocksRequest_builder{Path: clean(under), Cookie: optional(*cookie)}.Build()
		err := c.call(ctx, "listCorruptFileBlocks", under, request, &response)
		*cookie = response.GetCorrupt().GetCookie()
		return response.GetCorrupt().GetFiles(), true, err
	})
}
