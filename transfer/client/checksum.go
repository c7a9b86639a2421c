package client

import (
	"context"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// FileChecksum is a digest of a file's content, as Hadoop's shell prints it.
type FileChecksum struct {
	Algorithm string
	Bytes     []byte
}

// Checksum gives Hadoop's default digest, an MD5 of MD5s of CRCs. Equal content gives an equal digest only under
// equal block and chunk sizes.
func (c *Client) Checksum(ctx context.Context, name string) (FileChecksum, error) {
	_, sums, err := c.blockChecksums(ctx, name, wire.BlockChecksumType_MD5CRC)
	if err != nil {
		return FileChecksum{}, err
	}
	return md5OfBlocks(sums), nil
}

// CompositeChecksum gives the CRC of the whole content, whatever the block and chunk sizes.
func (c *Client) CompositeChecksum(ctx context.Context, name string) (FileChecksum, error) {
	blocks, sums, err := c.blockChecksums(ctx, name, wire.BlockChecksumType_COMPOSITE_CRC)
	if err != nil {
		return FileChecksum{}, err
	}
	if len(sums) == 0 {
		return md5OfBlocks(nil), nil // Hadoop gives an empty file the same digest in both modes.
	}
	kind := sums[0].GetCrcType()
	whole := checksum.NewComposer(checksum.Type(kind))
	for i, sum := range sums {
		whole.Add(binary.BigEndian.Uint32(sum.GetBlockChecksum()), int64(blocks[i].GetB().GetNumBytes()))
	}
	return FileChecksum{Algorithm: "COMPOSITE-" + string(checksumName(kind)), Bytes: binary.BigEndian.AppendUint32(nil, whole.Sum())}, nil
}

func md5OfBlocks(sums []*wire.OpBlockChecksumResponse) FileChecksum {
	// Hadoop digests all of a buffer that starts at 32 bytes and doubles, its unused zeros included.
	size := 32
	for size < len(sums)*md5.Size {
		size *= 2
	}
	all := make([]byte, size)
	for i, sum := range sums {
		copy(all[i*md5.Size:], sum.GetBlockChecksum())
	}
	kind, chunk, perBlock := CRC32, uint32(0), uint64(0)
	if len(sums) > 0 {
		kind, chunk = checksumName(sums[0].GetCrcType()), sums[0].GetBytesPerCrc()
	}
	if len(sums) > 1 {
		perBlock = sums[0].GetCrcPerBlock()
	}
	digest := md5.Sum(all)
	head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, chunk), perBlock)
	return FileChecksum{Algorithm: fmt.Sprintf("MD5-of-%dMD5-of-%d%s", perBlock, chunk, kind), Bytes: append(head, digest[:]...)}
}

func (c *Client) blockChecksums(ctx context.Context, name string, kind wire.BlockChecksumType) ([]*wire.LocatedBlock, []*wire.OpBlockChecksumResponse, error) {
	located, err := c.locateAll(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	if located.GetUnderConstruction() {
		return nil, nil, pathError("checksum", name, ErrBusy)
	}
	var sums []*wire.OpBlockChecksumResponse
	for _, block := range located.GetBlocks() {
		sum, err := c.blockChecksum(ctx, block, kind)
		if err != nil {
			return nil, nil, pathError("checksum", name, err)
		}
		sums = append(sums, sum)
		if sum.GetCrcType() == wire.ChecksumType_CHECKSUM_NULL || sum.GetCrcType() != sums[0].GetCrcType() ||
			kind == wire.BlockChecksumType_MD5CRC && sum.GetBytesPerCrc() != sums[0].GetBytesPerCrc() {
			return nil, nil, pathError("checksum", name, fmt.Errorf("%w: the blocks have no checksums, or differing kinds", errors.ErrUnsupported))
		}
	}
	return located.GetBlocks(), sums, nil
}

func (c *Client) blockChecksum(ctx context.Context, block *wire.LocatedBlock, kind wire.BlockChecksumType) (*wire.OpBlockChecksumResponse, error) {
	request := wire.OpBlockChecksum_builder{
		Header:               baseHeader(ctx, block.GetB(), block.GetBlockToken()),
		BlockChecksumOptions: wire.BlockChecksumOptions_builder{BlockChecksumType: &kind}.Build(),
	}.Build()
	size := md5.Size
	if kind == wire.BlockChecksumType_COMPOSITE_CRC {
		size = checksum.Default.Width()
	}
	failures := map[*wire.DatanodeInfo]error{}
	for _, node := range block.GetLocs() {
		response, err := c.askOnce(ctx, node, c.options.SocketTimeout, packet.OpBlockChecksum, request)
		sum := response.GetChecksumResponse()
		if err == nil && len(sum.GetBlockChecksum()) != size {
			err = fmt.Errorf("%w: a checksum of %d bytes, where %d were due", packet.ErrMalformed, len(sum.GetBlockChecksum()), size)
		}
		if err == nil {
			return sum, nil
		}
		failures[node] = nodeError(node, err)
	}
	return nil, errors.Join(context.Cause(ctx), unreadable(block, failures))
}
