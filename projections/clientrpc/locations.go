package clientrpc

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// nodeMessages describe a DataNode. They are built once a heartbeat, and shared by all replies.
type nodeMessages struct {
	full *wire.DatanodeInfo
	// location is the node's share of an encoded LocatedBlock, whose repeated fields may come in any order.
	location []byte
}

func messagesOf(node *fleet.Node) *nodeMessages {
	return fleet.Memo(node, func(node *fleet.Node) *nodeMessages {
		info := wire.DatanodeInfo_builder{
			Id: wire.DatanodeID_builder{
				IpAddr: &node.IP, HostName: &node.Hostname, DatanodeUuid: new(node.ID.String()), XferPort: new(uint32(node.TransferPort)),
				InfoPort: new(uint32(node.HTTPPort)), IpcPort: new(uint32(node.IPCPort)), InfoSecurePort: new(uint32(node.HTTPSPort)),
			}.Build(),
			Location: &node.Rack, AdminState: new(wire.AdminState(node.Admin)),
		}
		// A located block names the node, not the volume: which one holds a replica is the DataNode's business.
		location, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(wire.LocatedBlock_builder{ // Only a missing field could fail it.
			Locs: []*wire.DatanodeInfo{info.Build()}, StorageTypes: []wire.StorageType{wire.StorageType_DISK}, StorageIds: []string{"DS-" + node.ID.String()},
		}.Build())
		info.Capacity, info.Remaining = new(uint64(node.Capacity)), new(uint64(node.Remaining))
		info.DfsUsed, info.BlockPoolUsed = new(uint64(node.Used)), new(uint64(node.Used))
		info.NonDfsUsed = new(uint64(max(0, node.Capacity-node.Used-node.Remaining)))
		info.XceiverCount, info.NumBlocks = new(uint32(node.Transfers)), new(uint32(node.Replicas))
		info.LastUpdate, info.LastBlockReportTime = milliseconds(node.Heard), milliseconds(node.Reported)
		info.SoftwareVersion = &node.Version
		return &nodeMessages{full: info.Build(), location: location}
	})
}

func milliseconds(t time.Time) *uint64 { return new(uint64(max(0, t.UnixMilli()))) }

// grant is for a caller whose right to the access has been checked.
func (s *service) grant(access token.Access) token.Grant {
	return token.Grant{Access: access, Expiry: s.options.Clock.Now().Add(s.options.TokenLifetime)}
}

// located is the one place where a block is given its DataNodes and its token.
func (s *service) located(block edit.Block, offset int64, nodes []*fleet.Node, corrupt bool, grant token.Grant) *wire.LocatedBlock {
	located := wire.LocatedBlock_builder{
		B: wire.ExtendedBlock_builder{
			PoolId: &s.fileSystem.Pool, BlockId: new(uint64(block.ID)), GenerationStamp: new(uint64(block.Stamp)), NumBytes: new(uint64(block.Length)),
		}.Build(),
		Offset: new(uint64(offset)), Corrupt: &corrupt, BlockToken: s.keys.Issue(s.fileSystem, block.ID, grant),
	}.Build()
	located.ProtoReflect().SetUnknown(slices.Concat(convertAll(nodes, func(node *fleet.Node) []byte { return messagesOf(node).location })...))
	return located
}

func (s *service) nodesOf(ids []edit.NodeID) []*fleet.Node {
	nodes := make([]*fleet.Node, 0, len(ids))
	for _, id := range ids {
		if node := s.node.Fleet().Node(id); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// forWriter keeps the pipeline's order.
func (s *service) forWriter(block namespace.FileBlock) *wire.LocatedBlock {
	return s.located(block.Block, block.Offset, s.nodesOf(block.Pipeline), false, s.grant(token.Write))
}

// locations lists a file's blocks in a range for a reader. Whole is false if one of them has no known replica.
func (c *call) locations(view *namespace.View, file *namespace.Status, offset, length int64, grant token.Grant) (_ *wire.LocatedBlocks, whole bool) {
	answer := wire.LocatedBlocks_builder{FileLength: new(uint64(file.Length)), UnderConstruction: &file.Open, IsLastBlockComplete: new(false)}
	view = view.Of(file)
	last, hasBlocks := view.LastBlock(file.ID)
	if !hasBlocks {
		return answer.Build(), true
	}
	whole = true
	locate := func(block namespace.FileBlock) *wire.LocatedBlock {
		nodes, corrupt := c.node.Fleet().Locate(block.ID, c.who.Address)
		whole = whole && len(nodes) > 0
		return c.located(block.Block, block.Offset, nodes, corrupt, grant)
	}
	end := offset + min(max(length, 1), math.MaxInt64-offset)
	for block := range view.Blocks(file.ID, offset) {
		if block.Offset >= end {
			break
		}
		if answer.Blocks = append(answer.Blocks, locate(block)); block.ID == last.ID {
			answer.LastBlock = answer.Blocks[len(answer.Blocks)-1]
		}
	}
	if answer.LastBlock == nil {
		answer.LastBlock = locate(last)
	}
	if *answer.IsLastBlockComplete = last.State == edit.BlockFinished; last.State != edit.BlockFinished {
		answer.FileLength = new(uint64(last.Offset)) // The client asks a DataNode for the rest.
	}
	return answer.Build(), whole
}

func getBlockLocations(c *call, r *wire.GetBlockLocationsRequest) {
	offset, length := int64(r.GetOffset()), int64(r.GetLength())
	c.node.ReadLocated(c, r.GetSrc(), func(view *namespace.View, makeDo bool) bool {
		file, err := view.File(c.who, r.GetSrc())
		if offset < 0 || length < 0 {
			err = ipc.Errorf(wire.IllegalArgumentException, "A negative offset or length is not supported. File: %s", r.GetSrc())
		}
		if err != nil {
			c.Fail(err)
			return true
		}
		locations, whole := c.locations(view, &file, offset, length, c.grant(token.Read))
		if !whole && !makeDo {
			return false
		}
		c.Reply(wire.GetBlockLocationsResponse_builder{Locations: locations}.Build())
		c.node.NoteRead(view, *c.who, r.GetSrc(), &file)
		return true
	})
}

// blockOf gives the zero block for an absent one.
func (s *service) blockOf(block *wire.ExtendedBlock) (edit.Block, error) {
	switch {
	case block != nil && block.GetPoolId() != s.fileSystem.Pool:
		return edit.Block{}, ipc.Errorf(wire.IOException, "Unexpected BlockPoolId %.100s - expected %s", block.GetPoolId(), s.fileSystem.Pool)
	case int64(block.GetNumBytes()) < 0:
		return edit.Block{}, ipc.Errorf(wire.HadoopIllegalArgument, "block %d has a negative length", block.GetBlockId())
	}
	return edit.Block{ID: edit.BlockID(block.GetBlockId()), Stamp: edit.Stamp(block.GetGenerationStamp()), Length: int64(block.GetNumBytes())}, nil
}

// nodeID gives the zero id, which no DataNode has, for one that is malformed.
func nodeID(node *wire.DatanodeID) edit.NodeID {
	id, err := uuid.Parse(node.GetDatanodeUuid())
	if err != nil {
		return edit.NodeID{}
	}
	return id
}

func nodeIDs(nodes []*wire.DatanodeInfo) []edit.NodeID {
	return convertAll(nodes, func(node *wire.DatanodeInfo) edit.NodeID { return nodeID(node.GetId()) })
}

func reportBadBlocks(c *call, _ *namespace.View, r *wire.ReportBadBlocksRequest) (*wire.ReportBadBlocksResponse, error) {
	var failure error
	for _, located := range r.GetBlocks() {
		block, err := c.blockOf(located.GetB())
		if failure = cmp.Or(failure, err); err != nil {
			continue
		}
		for _, node := range nodeIDs(located.GetLocs()) {
			c.node.Fleet().ReportBad(block, node)
		}
	}
	return new(wire.ReportBadBlocksResponse), failure
}
