package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// locateAll takes all of a file's blocks at once, so that a reader never mixes two files that had one name.
func (c *Client) locateAll(ctx context.Context, name string) (*wire.LocatedBlocks, error) {
	located, err := c.locate(ctx, name, 0, math.MaxInt64)
	if err == nil {
		err = pathError("open", name, checkPlain(located))
	}
	// In a snapshot, Apache gives a block the length that later appends gave it.
	for _, block := range located.GetBlocks() {
		if length := located.GetFileLength(); !located.GetUnderConstruction() && blockEnd(block) > int64(length) {
			block.GetB().SetNumBytes(length - min(length, block.GetOffset()))
		}
	}
	return located, err
}

// checkPlain refuses Apache's files whose blocks do not simply hold their bytes.
func checkPlain(file interface {
	HasFileEncryptionInfo() bool
	HasEcPolicy() bool
}) error {
	if file.HasFileEncryptionInfo() || file.HasEcPolicy() {
		return fmt.Errorf("%w: the file is encrypted or erasure-coded", errors.ErrUnsupported)
	}
	return nil
}

// visibleBlocks gives an open last block the length that its DataNodes have acknowledged.
func (c *Client) visibleBlocks(ctx context.Context, name string) ([]*wire.LocatedBlock, error) {
	for attempt := 0; ; attempt++ {
		located, err := c.locateAll(ctx, name)
		last := located.GetLastBlock()
		if err != nil || last == nil || located.GetIsLastBlockComplete() {
			return located.GetBlocks(), err
		}
		length, err := c.visibleLength(ctx, last)
		if err == nil {
			blocks := slices.DeleteFunc(located.GetBlocks(), func(b *wire.LocatedBlock) bool { return sameBlock(b, last) })
			last.GetB().SetNumBytes(length)
			return append(blocks, last), nil
		}
		if attempt == len(relocationPauses) {
			return nil, pathError("open", name, fmt.Errorf("cannot learn the length of the last block: %w", err))
		}
		if err := pause(ctx, relocationPauses[attempt]); err != nil {
			return nil, pathError("open", name, err)
		}
	}
}

func sameBlock(a, b *wire.LocatedBlock) bool { return a.GetB().GetBlockId() == b.GetB().GetBlockId() }

func (c *Client) visibleLength(ctx context.Context, block *wire.LocatedBlock) (uint64, error) {
	request := wire.GetReplicaVisibleLengthRequest_builder{Block: block.GetB()}.Build()
	failures := map[*wire.DatanodeInfo]error{}
	unwritten := block.GetB().GetNumBytes() == 0
	for _, node := range block.GetLocs() {
		var response wire.GetReplicaVisibleLengthResponse
		address := c.nodeAddress(node, node.GetId().GetIpcPort())
		err := c.callOnce(ctx, c.options.SocketTimeout, address, wire.ClientDatanodeProtocol, "getReplicaVisibleLength", request, &response)
		if err == nil && int64(response.GetLength()) < 0 {
			err = errors.New("its replica is not readable yet")
		}
		if err == nil {
			return response.GetLength(), nil
		}
		// Only if every DataNode denies having it has the writer not begun the block.
		unwritten = unwritten && isClass(err, wire.ReplicaNotFoundException)
		failures[node] = nodeError(node, err)
	}
	if unwritten {
		return 0, nil
	}
	return 0, unreadable(block, failures)
}

func nodeError(node *wire.DatanodeInfo, err error) error {
	return fmt.Errorf("DataNode %s: %w", dataNode(node).Addr(), err)
}

func nodeID(node *wire.DatanodeInfo) string { return node.GetId().GetDatanodeUuid() }

func (r *Reader) indexAt(offset int64) int {
	return sort.Search(len(r.blocks), func(i int) bool { return blockEnd(r.blocks[i]) > offset })
}

// blockAt needs an offset below the file's size.
func (r *Reader) blockAt(offset int64) *wire.LocatedBlock {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.blocks[r.indexAt(offset)]
}

// choose returns the nearest replica that has not failed this read, or nil.
func (r *Reader) choose(block *wire.LocatedBlock, failures map[*wire.DatanodeInfo]error) (choice *wire.DatanodeInfo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	better := func(a, b *wire.DatanodeInfo) bool {
		return !r.shunned[nodeID(a)] && (r.shunned[nodeID(b)] || r.client.isLocal(a))
	}
	for _, node := range block.GetLocs() {
		if failures[node] == nil && (choice == nil || better(node, choice)) {
			choice = node
		}
	}
	return choice
}

// shun notes that a DataNode failed, and names it in the error.
func (r *Reader) shun(node *wire.DatanodeInfo, err error) error {
	err = nodeError(node, err)
	if isTokenRefusal(err) {
		return err // Tokens expire, through no fault of the DataNode's.
	}
	if r.ctx.Err() == nil {
		r.client.options.Log.Warn("cannot read a replica", "path", r.name, "err", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shunned[nodeID(node)] = true
	return err
}

// relocate waits, and then asks where a block's replicas are now.
func (r *Reader) relocate(block *wire.LocatedBlock, wait time.Duration) (*wire.LocatedBlock, error) {
	if err := pause(r.ctx, wait); err != nil {
		return nil, pathError("read", r.name, err)
	}
	offset := int64(block.GetOffset())
	located, err := r.client.locate(r.ctx, r.name, offset, 1)
	if err != nil {
		return nil, err
	}
	for _, fresh := range append(located.GetBlocks(), located.GetLastBlock()) {
		if fresh != nil && sameBlock(fresh, block) {
			fresh.SetOffset(block.GetOffset())
			fresh.GetB().SetNumBytes(block.GetB().GetNumBytes())
			r.mu.Lock()
			r.blocks[r.indexAt(offset)] = fresh
			r.mu.Unlock()
			return fresh, nil
		}
	}
	return nil, pathError("read", r.name, fmt.Errorf("%w: the file was replaced or truncated after it was opened", ErrMissingBlock))
}

// reportCorrupt tells the NameNode which replicas failed their checksums. The read goes on whether or not it can.
func (r *Reader) reportCorrupt(block *wire.LocatedBlock, failures map[*wire.DatanodeInfo]error) {
	for node, failure := range failures {
		if !errors.Is(failure, ErrChecksum) {
			continue
		}
		bad := wire.LocatedBlock_builder{
			B: block.GetB(), Offset: new(block.GetOffset()), Locs: []*wire.DatanodeInfo{node}, Corrupt: new(false),
			BlockToken: block.GetBlockToken(), IsCached: []bool{false},
		}.Build()
		request := wire.ReportBadBlocksRequest_builder{Blocks: []*wire.LocatedBlock{bad}}.Build()
		if err := r.client.namenodes.call(r.ctx, "reportBadBlocks", request, &wire.ReportBadBlocksResponse{}); err != nil {
			r.client.options.Log.Warn("cannot report a corrupt replica", "path", r.name, "err", err)
		}
	}
}
