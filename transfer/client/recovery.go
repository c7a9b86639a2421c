package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// maxRecoveries is how often a pipeline is rebuilt without one packet getting through.
	maxRecoveries = 5
	// maxReplacements is how many DataNodes are tried in place of a lost one.
	maxReplacements = 3
	// restartTime is how long a writer waits for a DataNode that announced its shutdown, if it cannot go on without it.
	restartTime = 30 * time.Second
	// restartPause is the time between its attempts.
	restartPause = 500 * time.Millisecond
	// slowestCopy, in bytes a second, sets the time that copying a partial replica may take.
	slowestCopy = 2 << 20
)

// recover replaces the broken chain. What lacks an ack is then sent again.
func (p *pipeline) recover() error {
	failure := p.chain.fault
	p.chain.close()
	p.chain = nil
	if p.recoveries++; p.recoveries > maxRecoveries {
		return fmt.Errorf("no packet got through after %d pipeline recoveries: %w", maxRecoveries, p.blame(failure))
	}
	if !p.closing() {
		return p.rebuild(wire.BlockConstructionStage_PIPELINE_SETUP_STREAMING_RECOVERY, failure)
	}
	// This set-up finalizes the replicas by itself.
	err := p.rebuild(wire.BlockConstructionStage_PIPELINE_CLOSE_RECOVERY, failure)
	p.release(len(p.queue))
	return err
}

// rebuild opens a chain under a new generation stamp, which makes every replica outside it stale. failure is nil at
// the start of an append.
func (p *pipeline) rebuild(stage wire.BlockConstructionStage, failure *fault) error {
	f := p.file
	for {
		if err := p.regroup(failure); err != nil {
			return err
		}
		var response wire.UpdateBlockForPipelineResponse
		request := wire.UpdateBlockForPipelineRequest_builder{Block: p.block, ClientName: &f.holder}.Build()
		if err := f.call("updateBlockForPipeline", request, &response); err != nil {
			return err
		}
		p.token = response.GetBlock().GetBlockToken()
		stamp := response.GetBlock().GetB().GetGenerationStamp()
		if failure = p.connect(stage, stamp); failure == nil {
			return p.announce(stamp)
		}
		if stage == wire.BlockConstructionStage_PIPELINE_SETUP_APPEND {
			stage = wire.BlockConstructionStage_PIPELINE_SETUP_APPEND_RECOVERY
		}
	}
}

func (p *pipeline) announce(stamp uint64) error {
	request := wire.UpdatePipelineRequest_builder{
		ClientName: &p.file.holder, OldBlock: p.block, NewBlock: resized(p.block, stamp, p.block.GetNumBytes()),
		NewNodes: convert(p.members.nodes(), (*wire.DatanodeInfo).GetId), StorageIds: p.members.storageIDs(),
	}.Build()
	err := p.file.call("updatePipeline", request, &wire.UpdatePipelineResponse{})
	p.block.SetGenerationStamp(stamp)
	return err
}

func (p *pipeline) blame(failure *fault) error {
	err := nodeError(p.members[failure.place].node, failure.cause)
	p.file.client.options.Log.Warn("a DataNode of the pipeline failed", "path", p.file.name, "block", blockName(p.block), "err", err)
	return err
}

// regroup settles who is in the next chain.
func (p *pipeline) regroup(failure *fault) error {
	f := p.file
	if err := context.Cause(f.ctx); err != nil {
		return err
	}
	if failure == nil {
		return p.replenish()
	}
	before, bad, cause := p.members, p.members[failure.place].node, p.blame(failure)
	if failure.restarting && p.restartBy[nodeID(bad)].IsZero() {
		p.restartBy[nodeID(bad)] = time.Now().Add(restartTime)
	}
	p.members = slices.Delete(slices.Clone(before), failure.place, failure.place+1)
	excluded := len(f.failed)
	f.exclude(bad)
	err := p.replenish()
	if err == nil {
		return nil
	}
	if time.Now().After(p.restartBy[nodeID(bad)]) {
		return fmt.Errorf("%w (%w)", err, cause)
	}
	p.members, f.failed = before, f.failed[:min(excluded, len(f.failed))]
	return pause(f.ctx, restartPause)
}

// replenish adds a DataNode if the replacement policy wants one.
func (p *pipeline) replenish() error {
	options := &p.file.client.options
	if len(p.members) == 0 {
		return errors.New("every DataNode of the pipeline has failed")
	}
	if !options.Replace.wants(p.file.replication, len(p.members), p.file.exposed) {
		return nil
	}
	err := p.recruit()
	if err == nil {
		return nil
	}
	if options.BestEffort {
		options.Log.Warn("going on with fewer DataNodes", "path", p.file.name, "left", len(p.members), "err", err)
		return nil
	}
	return fmt.Errorf("%w: %w; dfs.client.block.write.replace-datanode-on-failure.best-effort lets a write go on with fewer", ErrNoReplacement, err)
}

func (r ReplacePolicy) wants(replication, left int, exposed bool) bool {
	if left >= replication || r == ReplaceNever {
		return false
	}
	return r == ReplaceAlways || replication >= 3 && (left <= replication/2 || exposed)
}

// recruit asks for one more DataNode, and has a member copy its partial replica there.
func (p *pipeline) recruit() (err error) {
	f := p.file
	refused := f.excluded()
	for attempt := range maxReplacements {
		var response wire.GetAdditionalDatanodeResponse
		request := wire.GetAdditionalDatanodeRequest_builder{
			Src: &f.name, FileId: &f.id, ClientName: &f.holder, Blk: p.block, NumAdditionalNodes: new(uint32(1)),
			Existings: p.members.nodes(), ExistingStorageUuids: p.members.storageIDs(), Excludes: refused,
		}.Build()
		if err := f.call("getAdditionalDatanode", request, &response); err != nil {
			return err
		}
		offered := membersOf(response.GetBlock())
		at := slices.IndexFunc(offered, func(m member) bool {
			return !slices.ContainsFunc(p.members, func(old member) bool { return nodeID(old.node) == nodeID(m.node) })
		})
		if at < 0 {
			return errors.Join(errors.New("no other DataNode is available"), err)
		}
		newcomer := offered[at : at+1]
		if err = p.copyReplica(p.members[attempt%len(p.members)].node, newcomer, response.GetBlock().GetBlockToken()); err == nil {
			p.members = append(p.members, newcomer...)
			return nil
		}
		refused = append(refused, newcomer[0].node)
	}
	return err
}

func (p *pipeline) copyReplica(source *wire.DatanodeInfo, to members, token *wire.Token) error {
	c := p.file.client
	request := wire.OpTransferBlock_builder{
		Header: c.opHeader(p.file.ctx, p.block, token), Targets: to.nodes(), TargetStorageTypes: to.storageTypes(), TargetStorageIds: to.storageIDs(),
	}.Build()
	timeout := c.options.SocketTimeout + 2*timeoutPerNode + time.Duration(p.sentEnd/slowestCopy)*time.Second
	if _, err := c.askOnce(p.file.ctx, source, timeout, packet.OpTransferBlock, request); err != nil {
		return fmt.Errorf("copying to %s: %w", dataNode(to[0].node).Addr(), nodeError(source, err))
	}
	return nil
}
