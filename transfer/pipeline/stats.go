package pipeline

import (
	"sync/atomic"

	"github.com/tuskfs/tuskfs/transfer/packet"
)

// Traffic counts what a DataNode has moved since it started, copies for repair included.
type Traffic struct {
	BytesWritten  uint64 `json:"bytesWritten"`
	BytesRead     uint64 `json:"bytesRead"`
	BlocksWritten uint64 `json:"blocksWritten"` // Received to their last packet.
	BlocksRead    uint64 `json:"blocksRead"`    // Ranges sent to their end.
}

type traffic struct{ bytesWritten, bytesRead, blocksWritten, blocksRead atomic.Uint64 }

func (t *traffic) received(packets []packet.Packet) {
	var bytes int
	for i := range packets {
		bytes += len(packets[i].Data)
	}
	t.bytesWritten.Add(uint64(bytes))
	if packets[len(packets)-1].Last {
		t.blocksWritten.Add(1)
	}
}

// Traffic takes no lock.
func (s *Service) Traffic() Traffic {
	t := &s.traffic
	return Traffic{t.bytesWritten.Load(), t.bytesRead.Load(), t.blocksWritten.Load(), t.blocksRead.Load()}
}
