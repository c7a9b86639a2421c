package client

import (
	"context"
	"os"
	"time"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// LocalNode is a DataNode in the client's own process. Its bytes are verified like any other's.
type LocalNode struct {
	UUID string
	// Read delivers a range's packets until deliver returns false. Each is valid until deliver returns.
	Read func(request *wire.OpReadBlock, deliver func(checksum.Scheme, packet.Packet) bool) error
}

func (c *Client) isLocal(node *wire.DatanodeInfo) bool {
	return c.options.Local.Read != nil && c.options.Local.UUID == nodeID(node)
}

// A localRead leaves the disk to a goroutine, so that a reader can give up on a disk that hangs, as on a silent link.
type localRead struct {
	ctx       context.Context
	timeout   time.Duration
	wanted    chan struct{} // Asks for a packet, and gives up the one before.
	delivered chan delivery // It has room for a late packet and the end, which nobody may take.
}

type delivery struct {
	scheme checksum.Scheme
	packet packet.Packet
	err    error
}

func (c *Client) readLocal(ctx context.Context, request *wire.OpReadBlock) *localRead {
	l := &localRead{ctx: ctx, timeout: c.options.SocketTimeout, wanted: make(chan struct{}, 1), delivered: make(chan delivery, 2)}
	go func() {
		<-l.wanted
		l.delivered <- delivery{err: c.options.Local.Read(request, func(scheme checksum.Scheme, p packet.Packet) bool {
			l.delivered <- delivery{scheme: scheme, packet: p}
			_, more := <-l.wanted
			return more
		})}
	}()
	return l
}

// next gives a packet that is valid until the next call, or close. Only close may follow an error.
func (l *localRead) next() (checksum.Scheme, packet.Packet, error) {
	l.wanted <- struct{}{}
	var d delivery
	select {
	case d = <-l.delivered:
	case <-l.ctx.Done():
		d.err = context.Cause(l.ctx)
	case <-time.After(l.timeout):
		d.err = os.ErrDeadlineExceeded
	}
	return d.scheme, d.packet, d.err
}

func (l *localRead) close() { close(l.wanted) }
