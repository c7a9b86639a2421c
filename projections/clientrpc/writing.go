package clientrpc

import (
	"slices"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// replicatedPolicy is the name of the erasure coding policy that asks for none.
const replicatedPolicy = "replication"

func (c *call) lease(holder string) edit.Lease {
	return edit.Lease{Holder: holder, Machine: c.who.Address}
}

func hasFlag(flags uint32, flag wire.CreateFlag) bool { return flags&uint32(flag) != 0 }

func create(c *call, r *wire.CreateRequest) {
	m := c.mutation("Cannot create file", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		if policy := r.GetEcPolicyName(); policy != "" && policy != replicatedPolicy {
			return nil, unsupported("erasure coding")
		}
		return tree.Create(c.who, namespace.CreateRequest{
			Path: r.GetSrc(), Lease: c.lease(r.GetClientName()), Modes: modesOf(r.GetMasked(), r.GetUnmasked()),
			Replication: int(int32(r.GetReplication())), BlockSize: int64(r.GetBlockSize()), Policy: r.GetStoragePolicy(),
			Create:        hasFlag(r.GetCreateFlag(), wire.CreateFlag_CREATE),
			Overwrite:     hasFlag(r.GetCreateFlag(), wire.CreateFlag_OVERWRITE),
			CreateParents: r.GetCreateParent(),
		})
	})
	c.node.WriteWithLease(c, r.GetClientName(), m, func(outcome *namenode.Outcome) {
		c.Reply(wire.CreateResponse_builder{Fs: wireStatus(&outcome.Status)}.Build())
	})
}

func appendFile(c *call, r *wire.AppendRequest) {
	newBlock := hasFlag(r.GetFlag(), wire.CreateFlag_NEW_BLOCK)
	c.node.Append(c, c.who, r.GetSrc(), c.lease(r.GetClientName()), newBlock, func(outcome *namenode.Outcome) {
		response := wire.AppendResponse_builder{Stat: wireStatus(&outcome.Status)}.Build()
		if outcome.Block != nil {
			response.SetBlock(c.forWriter(*outcome.Block))
		}
		c.Reply(response)
	})
}

func truncate(c *call, r *wire.TruncateRequest) {
	c.node.Truncate(c, c.who, r.GetSrc(), int64(r.GetNewLength()), c.lease(r.GetClientName()), func(done bool) {
		c.Reply(wire.TruncateResponse_builder{Result: &done}.Build())
	})
}

func handleOf(id uint64, path, holder string) namespace.Handle {
	return namespace.Handle{ID: edit.InodeID(id), Path: path, Holder: holder}
}

// withBlock fails the call if the block is not one of this file system's.
func (c *call) withBlock(named *wire.ExtendedBlock, serve func(edit.Block)) {
	if block, err := c.blockOf(named); err != nil {
		c.failWrite(err)
	} else {
		serve(block)
	}
}

func addBlock(c *call, r *wire.AddBlockRequest) {
	request := &namenode.BlockRequest{
		Caller: c.who, File: handleOf(r.GetFileId(), r.GetSrc(), r.GetClientName()),
		Placement: fleet.Placement{Writer: c.who.Address, Excluded: nodeIDs(r.GetExcludeNodes()), Favoured: r.GetFavoredNodes()},
	}
	if slices.Contains(r.GetFlags(), wire.AddBlockFlag_IGNORE_CLIENT_LOCALITY) || slices.Contains(r.GetFlags(), wire.AddBlockFlag_NO_LOCAL_WRITE) {
		request.Placement.Writer = ""
	}
	c.withBlock(r.GetPrevious(), func(previous edit.Block) {
		c.node.AddBlock(c, request, previous, func(block namespace.FileBlock) {
			c.Reply(wire.AddBlockResponse_builder{Block: c.forWriter(block)}.Build())
		})
	})
}

func abandonBlock(c *call, r *wire.AbandonBlockRequest) {
	c.withBlock(r.GetB(), func(block edit.Block) {
		c.write(new(wire.AbandonBlockResponse), "Cannot abandon a block of ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
			return tree.AbandonBlock(c.who, handleOf(r.GetFileId(), r.GetSrc(), r.GetHolder()), block.ID)
		})
	})
}

func getAdditionalDatanode(c *call, r *wire.GetAdditionalDatanodeRequest) {
	existing := nodeIDs(r.GetExistings())
	request := &namenode.BlockRequest{
		Caller: c.who, File: handleOf(r.GetFileId(), r.GetSrc(), r.GetClientName()),
		Placement: fleet.Placement{
			Count: int(min(r.GetNumAdditionalNodes(), maxPipeline)), Writer: c.who.Address, Existing: existing, Excluded: nodeIDs(r.GetExcludes()),
		},
	}
	c.withBlock(r.GetBlk(), func(block edit.Block) {
		c.node.AdditionalNodes(c, request, block.ID, func(added []*fleet.Node) {
			pipeline := c.located(block, -1, append(c.nodesOf(existing), added...), false, c.grant(token.Copy))
			c.Reply(wire.GetAdditionalDatanodeResponse_builder{Block: pipeline}.Build())
		})
	})
}

// maxPipeline is the most DataNodes that a client may put in a pipeline: Hadoop's highest replication.
const maxPipeline = 512

func updateBlockForPipeline(c *call, r *wire.UpdateBlockForPipelineRequest) {
	c.withBlock(r.GetBlock(), func(block edit.Block) {
		m := c.mutation("Cannot get a new generation stamp", "", func(tree *namespace.Tree) (*edit.Edit, error) {
			return tree.NewStamp(c.who, r.GetClientName(), block.ID)
		})
		c.node.Write(c, m, func(outcome *namenode.Outcome) {
			if outcome.Block == nil { // It is the record of an earlier call.
				c.Fail(ipc.Errorf(wire.RPCServerException, "this client has used the call's id for another method"))
				return
			}
			block.Stamp = outcome.Block.Stamp
			c.Reply(wire.UpdateBlockForPipelineResponse_builder{Block: c.located(block, -1, nil, false, c.grant(token.Write))}.Build())
		})
	})
}

func updatePipeline(c *call, r *wire.UpdatePipelineRequest) {
	pipeline := convertAll(r.GetNewNodes(), nodeID)
	c.withBlock(r.GetNewBlock(), func(block edit.Block) {
		c.write(new(wire.UpdatePipelineResponse), "Cannot update a pipeline", "", func(tree *namespace.Tree) (*edit.Edit, error) {
			if len(pipeline) == 0 || len(pipeline) > maxPipeline || slices.Contains(pipeline, edit.NodeID{}) {
				return nil, ipc.Errorf(wire.HadoopIllegalArgument, "a pipeline needs 1 to %d DataNodes, each with its id", maxPipeline)
			}
			return tree.UpdatePipeline(c.who, r.GetClientName(), block, pipeline)
		})
	})
}

func fsync(c *call, r *wire.FsyncRequest) {
	c.write(new(wire.FsyncResponse), "Cannot fsync file ", r.GetSrc(), func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.Sync(c.who, handleOf(r.GetFileId(), r.GetSrc(), r.GetClient()), r.GetLastBlockLength())
	})
}

func complete(c *call, r *wire.CompleteRequest) {
	c.withBlock(r.GetLast(), func(last edit.Block) {
		c.node.Complete(c, c.who, handleOf(r.GetFileId(), r.GetSrc(), r.GetClientName()), last, func(closed bool) {
			c.Reply(wire.CompleteResponse_builder{Result: &closed}.Build())
		})
	})
}

func renewLease(c *call, r *wire.RenewLeaseRequest) {
	c.node.RenewLease(c, r.GetClientName(), func() { c.Reply(new(wire.RenewLeaseResponse)) })
}

func recoverLease(c *call, r *wire.RecoverLeaseRequest) {
	c.node.RecoverLease(c, c.who, r.GetSrc(), func(closed bool) {
		c.Reply(wire.RecoverLeaseResponse_builder{Result: &closed}.Build())
	})
}
