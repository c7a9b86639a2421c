package client

import (
	"fmt"
	"io"
	"slices"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// CopyReplica writes the block that holds an offset to w, as one DataNode has it. It verifies the checksums, but
// neither tries another replica nor reports a damaged one.
func (r *Reader) CopyReplica(w io.Writer, offset int64, node DataNode) error {
	if offset < 0 || offset >= r.size {
		return pathError("read", r.name, fmt.Errorf("%w: none holds the offset %d", ErrMissingBlock, offset))
	}
	block := r.blockAt(offset)
	index := slices.IndexFunc(block.GetLocs(), func(holder *wire.DatanodeInfo) bool { return nodeID(holder) == node.UUID })
	if index < 0 {
		return pathError("read", r.name, fmt.Errorf("%w: %s has no replica on %s", ErrMissingBlock, blockName(block.GetB()), node.Addr()))
	}
	holder := block.GetLocs()[index]
	stream, err := r.client.openReplica(r.ctx, block, holder, 0, int64(block.GetB().GetNumBytes()), true)
	if err != nil {
		return pathError("read", r.name, nodeError(holder, err))
	}
	defer stream.close()
	for stream.offset < stream.end {
		data, err := stream.next()
		if err != nil {
			return pathError("read", r.name, nodeError(holder, err))
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}
