package datanode

import (
	"net/netip"

	"github.com/tuskfs/tuskfs/journal/share"
)

const (
	// maxIdleConnections is how many connections the data port holds beyond MaxTransfers.
	maxIdleConnections = 16384
	// bufferPerTransfer sizes the memory for incoming bytes. With packets of the usual 64 KiB, a transfer needs half of it.
	bufferPerTransfer = 256 << 10
	// minBuffers leaves room for several of the largest packets, however few transfers are allowed.
	minBuffers = 256 << 20
	// maxSeeded is how many DataNodes a client may have a replica copied to at once. Clients ask for one.
	maxSeeded = 4
)

// limits are what the callers of the data port draw on.
type limits struct{ connections, transfers, buffers *share.Pool }

func newLimits(maxTransfers int64) limits {
	return limits{
		connections: share.NewPool(maxTransfers+maxIdleConnections, "connections of the data port"),
		transfers:   share.NewPool(maxTransfers, "transfers of dfs.datanode.max.transfer.threads"),
		buffers:     share.NewPool(max(minBuffers, maxTransfers*bufferPerTransfer), "bytes of the DataNode's buffers"),
	}
}

// inProcess stands for the host of a reader that needs no connection.
var inProcess netip.Addr
