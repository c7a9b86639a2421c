package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// maxAllocations is how many blocks a writer asks for before it gives up on getting one's pipeline open.
const maxAllocations = 4

// A member is one DataNode of a pipeline, and the volume that the NameNode chose on it.
type member struct {
	node        *wire.DatanodeInfo
	storageID   string
	storageType wire.StorageType
}

type members []member

func membersOf(block *wire.LocatedBlock) members {
	list := make(members, len(block.GetLocs()))
	for i, node := range block.GetLocs() {
		list[i] = member{node: node, storageType: wire.StorageType_DISK}
		if i < len(block.GetStorageIds()) && i < len(block.GetStorageTypes()) {
			list[i].storageID, list[i].storageType = block.GetStorageIds()[i], block.GetStorageTypes()[i]
		}
	}
	return list
}

func (m members) nodes() []*wire.DatanodeInfo {
	return convert(m, func(m member) *wire.DatanodeInfo { return m.node })
}

func (m members) storageIDs() []string {
	return convert(m, func(m member) string { return m.storageID })
}

func (m members) storageTypes() []wire.StorageType {
	return convert(m, func(m member) wire.StorageType { return m.storageType })
}

// A pipeline carries one block to its DataNodes, and outlives the chains that break under it.
type pipeline struct {
	file    *openFile
	block   *wire.ExtendedBlock // Its length is what is acknowledged.
	token   *wire.Token
	members members
	chain   *chain

	queue     []*outgoing // The ack queue, which is queue[:sent], and then the data queue.
	sent      int
	sentEnd   int64 // No DataNode has more of the block than this.
	nextSeqno int64
	frames    net.Buffers

	recoveries int                  // Since the last ack.
	restartBy  map[string]time.Time // When each DataNode that announced a shutdown must be back.
	recorded   bool                 // The NameNode has been asked to log the block.
}

func (f *openFile) newPipeline(block *wire.LocatedBlock) (*pipeline, error) {
	if len(block.GetLocs()) == 0 {
		return nil, fmt.Errorf("%w: %s has no live DataNode", ErrMissingBlock, blockName(block.GetB()))
	}
	return &pipeline{
		file: f, block: block.GetB(), token: block.GetBlockToken(), members: membersOf(block),
		sentEnd: int64(block.GetB().GetNumBytes()), restartBy: map[string]time.Time{},
	}, nil
}

// openPipeline continues the block that an append starts in, or else begins a new one.
func (f *openFile) openPipeline() (*pipeline, error) {
	if f.reopened != nil {
		p, err := f.newPipeline(f.reopened)
		if err != nil {
			return nil, err
		}
		f.reopened = nil
		return p, p.rebuild(wire.BlockConstructionStage_PIPELINE_SETUP_APPEND, nil)
	}
	var failures error
	for range maxAllocations {
		block, err := f.addBlock()
		if err != nil {
			return nil, errors.Join(err, failures)
		}
		block.GetB().SetNumBytes(0)
		p, err := f.newPipeline(block)
		if err != nil {
			return nil, err
		}
		failure := p.connect(wire.BlockConstructionStage_PIPELINE_SETUP_CREATE, 0)
		if failure == nil {
			f.last = p.block
			return p, nil
		}
		if err := cmp.Or(context.Cause(f.ctx), f.abandon(p.block)); err != nil {
			return nil, err
		}
		failures = errors.Join(failures, p.blame(failure))
		f.exclude(p.members[failure.place].node)
	}
	return nil, fmt.Errorf("cannot open a pipeline for a new block: %w", failures)
}

// connect opens a chain through the members. In any stage but the first, their replicas take the given stamp.
func (p *pipeline) connect(stage wire.BlockConstructionStage, stamp uint64) (failure *fault) {
	f, head, rest := p.file, p.members[0], p.members[1:]
	block := resized(p.block, p.block.GetGenerationStamp(), uint64(f.blockSize)) // DataNodes reserve space by this length.
	request := wire.OpWriteBlock_builder{
		Header: f.client.opHeader(f.ctx, block, p.token), Stage: &stage, PipelineSize: new(uint32(len(p.members))),
		MinBytesRcvd: new(p.block.GetNumBytes()), MaxBytesRcvd: new(uint64(p.sentEnd)), LatestGenerationStamp: &stamp,
		RequestedChecksum: packet.ChecksumToWire(f.scheme), StorageType: &head.storageType, StorageId: optional(head.storageID),
		Targets: rest.nodes(), TargetStorageTypes: rest.storageTypes(), TargetStorageIds: rest.storageIDs(),
	}.Build()
	p.sent = 0
	p.chain, failure = f.openChain(p.members.nodes(), request, p.nextSeqno-int64(len(p.queue)))
	return failure
}

func resized(block *wire.ExtendedBlock, stamp, length uint64) *wire.ExtendedBlock {
	return wire.ExtendedBlock_builder{PoolId: new(block.GetPoolId()), BlockId: new(block.GetBlockId()), GenerationStamp: &stamp, NumBytes: &length}.Build()
}

// enqueue takes over a packet.
func (p *pipeline) enqueue(o *outgoing) {
	o.seal(p.file.scheme, p.nextSeqno)
	p.nextSeqno++
	p.queue = append(p.queue, o)
}

func (p *pipeline) unsent() int { return len(p.queue) - p.sent }

// pump sends the data queue, and returns once at most limit packets lack their ack. It recovers from any failure that it can.
func (p *pipeline) pump(limit int) error {
	var idle <-chan time.Time
	for {
		broken := p.chain.broken()
		p.collectAcks()
		switch {
		case len(p.queue) == 0 && limit == 0:
			return nil
		case broken:
			if err := p.recover(); err != nil {
				return err
			}
			continue
		case p.unsent() > 0:
			p.send()
		}
		if len(p.queue) <= limit {
			return nil
		}
		if idle == nil {
			idle = time.Tick(p.file.client.options.heartbeatPeriod())
		}
		select {
		case <-p.chain.progress:
		case <-p.chain.ended:
		case <-idle:
			if !p.closing() {
				p.chain.heartbeat()
			}
		}
	}
}

func (p *pipeline) send() {
	p.frames = p.frames[:0]
	for _, o := range p.queue[p.sent:] {
		p.frames = append(p.frames, o.frame)
		p.sentEnd = max(p.sentEnd, o.end())
	}
	p.sent = len(p.queue)
	p.chain.send(p.frames)
}

func (p *pipeline) collectAcks() {
	acked, n := p.chain.acked.Load(), 0
	for ; n < p.sent && p.queue[n].Seqno <= acked; n++ {
		p.block.SetNumBytes(uint64(p.queue[n].end()))
		p.recoveries = 0
	}
	p.release(n)
}

func (p *pipeline) release(n int) {
	for _, o := range p.queue[:n] {
		o.buffer.Release()
	}
	p.queue, p.sent = slices.Delete(p.queue, 0, n), max(p.sent-n, 0)
}

func (p *pipeline) closing() bool { return len(p.queue) > 0 && p.queue[0].Last }

// finish ends the block. The closing packet waits for every other ack, so that a recovery at close finds all replicas whole.
func (p *pipeline) finish(sync bool) error {
	if err := p.pump(0); err != nil {
		return err
	}
	last := newOutgoing(p.file.scheme, p.sentEnd, 0)
	last.Last, last.Sync = true, sync
	p.enqueue(last)
	return p.pump(0)
}

func (p *pipeline) close() {
	if p.chain != nil {
		p.chain.close()
	}
	p.release(len(p.queue))
}
