package pipeline

import (
	"fmt"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/transfer/packet"
)

// maxBatch is the most packets that share one write to the next DataNode, one to the disk, and one sync.
const maxBatch = 32

// An intake takes verified packets from a connection to a replica, as many at a time as have arrived.
type intake struct {
	scheme  checksum.Scheme
	writer  *store.Writer
	traffic *traffic
	batch   [maxBatch]packet.Packet
	sums    []byte
}

// read fails with a *checksum.MismatchError if a packet was damaged on its way.
func (in *intake) read(from *Conn) (packets []packet.Packet, raw []byte, err error) {
	packets, raw, err = from.In.ReadPackets(in.batch[:])
	for _, p := range packets {
		if err := in.scheme.Verify(p.Data, p.Sums, p.Offset); err != nil {
			return nil, nil, err
		}
	}
	return packets, raw, err
}

// store writes packets, and tells whether any asked for a sync. It joins neighbours where they lie, over the headers
// between them, because one large write costs the kernel far less than several small ones.
func (in *intake) store(packets []packet.Packet) (sync bool, err error) {
	var run packet.Packet
	for _, p := range packets {
		sync = sync || p.Sync
		if len(p.Data) == 0 {
			continue
		}
		if len(run.Data) > 0 && len(run.Data)%in.scheme.ChunkSize == 0 && p.Offset == end(run) {
			in.sums = append(in.sums, p.Sums...)
			run.Data = append(run.Data, p.Data...)
			continue
		}
		if err := in.writer.Write(run.Offset, run.Data, in.sums); err != nil {
			return false, err
		}
		run, in.sums = p, append(in.sums[:0], p.Sums...)
	}
	if err := in.writer.Write(run.Offset, run.Data, in.sums); err != nil {
		return false, err
	}
	if last := packets[len(packets)-1]; last.Last && end(last) != in.writer.Length() {
		return false, fmt.Errorf("the block is said to end at %d, and the replica has %d bytes", end(last), in.writer.Length())
	}
	in.traffic.received(packets)
	return sync, nil
}

func end(p packet.Packet) int64 { return p.Offset + int64(len(p.Data)) }
