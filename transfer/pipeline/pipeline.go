// Package pipeline is a DataNode's part in moving a block: a hop of a write pipeline, either end of a copy, or the
// source of a read.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/blocks/latency"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// noticeTime is how long a DataNode that shuts down waits for its writers to take the notice.
const noticeTime = time.Second

// Options configure a Service. Time-outs on sockets run on the system's clock.
type Options struct {
	Store *store.Store
	Keys  *token.Keys // They let this DataNode's copies into the others.
	Clock clock.Clock
	Log   *slog.Logger
	// Timeout is how long a peer may be silent.
	Timeout time.Duration
	// TimeoutStep is added for each DataNode further down, so that the neighbour of a stalled one gives up first.
	TimeoutStep time.Duration
	// WriteTimeout is how long a reader may take no bytes.
	WriteTimeout time.Duration
	// SlowIO is how long the next DataNode may take over a packet without a warning.
	SlowIO time.Duration
	// UseHostname reaches other DataNodes by name, not by IP address.
	UseHostname bool
}

// A Service serves one DataNode's transfers.
type Service struct {
	options    Options
	peers      latency.Tracker[edit.NodeID]
	recoveries atomic.Uint64
	traffic    traffic

	mu   sync.Mutex
	hops map[*hop]struct{}
}

// New returns a Service, which has no goroutines of its own.
func New(options Options) *Service { return &Service{options: options, hops: map[*hop]struct{}{}} }

// SlowPeers lists the DataNodes that stand out as the next hop.
func (s *Service) SlowPeers() []edit.NodeID {
	return s.peers.Slow(s.options.Clock.Now(), s.options.SlowIO)
}

// Recoveries counts the pipeline recoveries that this DataNode took part in.
func (s *Service) Recoveries() uint64 { return s.recoveries.Load() }

// Dismiss tells every writer that this DataNode is shutting down, and waits briefly for them to hang up.
func (s *Service) Dismiss() {
	ctx, cancel := context.WithTimeout(context.Background(), noticeTime)
	defer cancel()
	var ended []chan struct{}
	s.mu.Lock()
	for h := range s.hops {
		ended = append(ended, h.ended)
		go h.fail(errShutDown, wire.Status_OOB_RESTART)
	}
	s.mu.Unlock()
	for _, done := range ended {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

var errShutDown = errors.New("the DataNode is shutting down")

// A Conn is a connection of the data transfer protocol. One goroutine reads it.
type Conn struct {
	net.Conn
	In *packet.Reader
}

// NewConn wraps a connection. Call In.Release when done with it.
func NewConn(conn net.Conn) *Conn { return &Conn{Conn: conn, In: packet.NewReader(conn)} }

// Expect gives the next reads a time-out. An error shows again at the read.
func (c *Conn) Expect(within time.Duration) { _ = c.SetReadDeadline(time.Now().Add(within)) }

// allow gives the next writes a time-out.
func (c *Conn) allow(within time.Duration) { _ = c.SetWriteDeadline(time.Now().Add(within)) }

// hangUp interrupts whoever uses the connection.
func (c *Conn) hangUp() {
	if c != nil {
		_ = c.Close()
	}
}

// Respond answers an operation with success, or with err. It returns err, or else why the answer could not be sent.
func (s *Service) Respond(conn *Conn, response wire.BlockOpResponse_builder, err error) error {
	// colinmarc/hdfs waits for five bytes of any message, which the empty link makes up.
	response.Status, response.FirstBadLink = wire.Status_SUCCESS.Enum(), new("")
	if refused, ok := errors.AsType[*packet.RefusedError](err); ok {
		response.Status, response.FirstBadLink, response.Message = &refused.Status, &refused.FirstBadLink, &refused.Message
	} else if err != nil {
		response.Status, response.Message = wire.Status_ERROR.Enum(), new(err.Error())
	}
	conn.allow(s.options.Timeout)
	if sendErr := packet.WriteMessage(conn, response.Build()); err == nil {
		return sendErr
	}
	return err
}

// start connects to a DataNode, and asks it to write a block.
func (s *Service) start(ctx context.Context, node *wire.DatanodeID, request *wire.OpWriteBlock) (*Conn, error) {
	host := node.GetIpAddr()
	if s.options.UseHostname {
		host = node.GetHostName()
	}
	// The time-outs find a dead peer, so keep-alive probes would only cost system calls.
	dialer := net.Dialer{Timeout: s.options.Timeout, KeepAlive: -1}
	dialed, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(int(node.GetXferPort()))))
	if err != nil {
		return nil, err
	}
	port.Unpace(dialed)
	conn := NewConn(dialed)
	conn.allow(s.options.Timeout)
	if err := packet.WriteOp(conn, packet.OpWriteBlock, request); err != nil {
		conn.hangUp()
		return nil, err
	}
	_ = conn.SetWriteDeadline(time.Time{}) // From here on, a missing ack ends a write that hangs.
	return conn, nil
}

// blame names a DataNode as clients know it, unless err already names one behind it.
func blame(node *wire.DatanodeID, err error) error {
	refused, ok := errors.AsType[*packet.RefusedError](err)
	if !ok {
		refused = &packet.RefusedError{Status: wire.Status_ERROR, Message: err.Error()}
	}
	if refused.FirstBadLink == "" {
		refused.FirstBadLink = fmt.Sprintf("%s:%d", node.GetIpAddr(), node.GetXferPort())
	}
	return refused
}

// BlockOf reads a block from the wire.
func BlockOf(b *wire.ExtendedBlock) edit.Block {
	return edit.Block{ID: edit.BlockID(b.GetBlockId()), Stamp: edit.Stamp(b.GetGenerationStamp()), Length: int64(b.GetNumBytes())}
}
