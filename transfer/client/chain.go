package client

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// A fault names the DataNode that broke a pipeline.
type fault struct {
	place      int
	restarting bool // It said that it is shutting down.
	cause      error
}

// A chain is one connection through a pipeline's DataNodes. The writer sends on it, and a goroutine takes its acks.
type chain struct {
	link     *link
	acked    atomic.Int64  // Every packet up to this seqno is acknowledged.
	progress chan struct{} // Signals that acked has risen.
	ended    chan struct{}
	fault    *fault // Why the acks ended. Set before ended closes.
}

// timeoutPerNode lengthens the time-outs towards the head of a pipeline, so that a slow DataNode is named by its neighbour.
const timeoutPerNode = 5 * time.Second

// openChain sends a write request through the nodes. The first packet on the chain will have the given seqno.
func (f *openFile) openChain(nodes []*wire.DatanodeInfo, request *wire.OpWriteBlock, seqno int64) (*chain, *fault) {
	l, err := f.client.dial(f.ctx, nodes[0])
	if err != nil {
		return nil, &fault{cause: err}
	}
	l.timeout += time.Duration(len(nodes)) * timeoutPerNode
	if _, err := l.ask(packet.OpWriteBlock, request); err != nil {
		l.close()
		failure := &fault{cause: err}
		if refusal, ok := errors.AsType[*packet.RefusedError](err); ok {
			failure.restarting = refusal.Status == wire.Status_OOB_RESTART
			failure.place = max(0, slices.IndexFunc(nodes, func(node *wire.DatanodeInfo) bool { return dataNode(node).Addr() == refusal.FirstBadLink }))
		}
		return nil, failure
	}
	c := &chain{link: l, progress: make(chan struct{}, 1), ended: make(chan struct{})}
	c.acked.Store(seqno - 1)
	go func() {
		c.fault = c.takeAcks(len(nodes))
		_ = l.conn.Close() // Frees a writer that is stuck in a send.
		close(c.ended)
	}()
	return c, nil
}

// takeAcks runs until the chain breaks. Heartbeats keep acks coming, so a silence of one time-out is a break.
func (c *chain) takeAcks(nodes int) *fault {
	var ack packet.Ack
	for {
		if err := c.link.in.ReadAck(&ack); err != nil {
			return &fault{cause: err}
		}
		// A DataNode that fails because of a later one says so too, so the last failure is the cause.
		for place, status := range slices.Backward(ack.Replies[:min(nodes, len(ack.Replies))]) {
			if status != wire.Status_SUCCESS {
				return &fault{place: place, restarting: status == wire.Status_OOB_RESTART, cause: fmt.Errorf("its ack says %v", status)}
			}
		}
		if ack.Seqno == packet.HeartbeatSeqno {
			continue
		}
		if due := c.acked.Load() + 1; ack.Seqno != due || len(ack.Replies) != nodes {
			return &fault{cause: fmt.Errorf("%w: %d of %d DataNodes acknowledge packet %d, where %d was due", packet.ErrMalformed, len(ack.Replies), nodes, ack.Seqno, due)}
		}
		c.acked.Store(ack.Seqno)
		select {
		case c.progress <- struct{}{}:
		default:
		}
	}
}

// send writes frames. If that fails, it waits for the acks to end, since they may name a DataNode further on.
func (c *chain) send(frames net.Buffers) {
	_ = c.link.conn.SetWriteDeadline(time.Now().Add(c.link.timeout))
	if _, err := frames.WriteTo(c.link.conn); err != nil {
		if isTimeout(err) {
			_ = c.link.conn.Close()
		}
		<-c.ended
	}
}

func (c *chain) heartbeat() {
	c.send(net.Buffers{packet.AppendHeader(nil, packet.Header{Seqno: packet.HeartbeatSeqno}, 0, 0)})
}

func (c *chain) broken() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

func (c *chain) close() {
	_ = c.link.conn.Close()
	<-c.ended
	c.link.close()
}
