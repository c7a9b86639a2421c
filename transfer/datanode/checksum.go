package datanode

import (
	"crypto/md5" // Hadoop's file checksum is defined on MD5.
	"encoding/binary"
	"errors"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/transfer/pipeline"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// sumsPerRead is how many CRCs a block checksum takes from the disk at a time.
const sumsPerRead = 16 << 10

// blockChecksum sums up as many of a replica's first bytes as the request's block has, from their stored CRCs: as the
// MD5 of those, or as one CRC of all the bytes.
func blockChecksum(replicas *store.Store, request *wire.OpBlockChecksum) (*wire.OpBlockChecksumResponse, error) {
	options := request.GetBlockChecksumOptions()
	if options.GetStripeLength() != 0 {
		return nil, errors.New("checksums of erasure-coded stripes are unsupported")
	}
	block := pipeline.BlockOf(request.GetHeader().GetBlock())
	replica, err := replicas.Read(block)
	if err != nil {
		return nil, err
	}
	defer replica.Close()
	scheme, length := replica.Scheme, min(max(0, block.Length), replica.Visible)
	var sum []byte
	if options.GetBlockChecksumType() == wire.BlockChecksumType_COMPOSITE_CRC {
		sum, err = compositeCRC(replica, length)
	} else {
		digest := md5.New()
		err = eachCRC(replica, length, func(sums []byte) { digest.Write(sums) })
		sum = digest.Sum(nil)
	}
	if err != nil {
		return nil, err
	}
	return wire.OpBlockChecksumResponse_builder{
		BytesPerCrc:          new(uint32(scheme.ChunkSize)),
		CrcPerBlock:          new(uint64(scheme.SumsLen(length)) / uint64(max(1, scheme.Width()))),
		BlockChecksum:        sum,
		CrcType:              new(wire.ChecksumType(scheme.Type)),
		BlockChecksumOptions: wire.BlockChecksumOptions_builder{BlockChecksumType: options.GetBlockChecksumType().Enum()}.Build(),
	}.Build(), nil
}

func compositeCRC(replica *store.Reader, length int64) ([]byte, error) {
	scheme := replica.Scheme
	if scheme.Type == checksum.None {
		return nil, errors.New("a block that was written without checksums has no composite CRC")
	}
	composer, left := checksum.NewComposer(scheme.Type), length
	err := eachCRC(replica, length, func(sums []byte) {
		for ; len(sums) > 0; sums, left = sums[scheme.Width():], left-int64(scheme.ChunkSize) {
			composer.Add(binary.BigEndian.Uint32(sums), min(left, int64(scheme.ChunkSize)))
		}
	})
	return binary.BigEndian.AppendUint32(nil, composer.Sum()), err
}

// eachCRC passes on the CRCs of a replica's first length bytes, some at a time.
func eachCRC(replica *store.Reader, length int64, take func(sums []byte)) error {
	scheme := replica.Scheme
	if scheme.Type == checksum.None {
		return nil
	}
	stored := length
	if length < replica.Length {
		stored = scheme.ChunkStart(length)
	}
	step := int64(scheme.ChunkSize) * sumsPerRead
	buffer := make([]byte, scheme.SumsLen(min(step, stored)))
	for offset := int64(0); offset < stored; offset += step {
		sums, err := replica.ReadSums(buffer, offset, min(step, stored-offset))
		if err != nil {
			return err
		}
		take(sums)
	}
	if stored == length {
		return nil
	}
	crc, err := replica.PrefixCRC(length)
	take(binary.BigEndian.AppendUint32(nil, crc))
	return err
}
