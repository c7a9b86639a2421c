package datanode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/share"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/pipeline"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// freeWarnings is how many failed transfers are logged before only warningsPerSecond are.
	freeWarnings      = 100
	warningsPerSecond = 10
	// acceptPause follows a failed accept, as when descriptors have run out.
	acceptPause = 100 * time.Millisecond
)

// transferServer serves the data port, with a goroutine for each connection.
type transferServer struct {
	options  Options
	listener net.Listener
	store    *store.Store
	keys     *token.Keys
	service  *pipeline.Service
	limits   limits
	warnings *rate.Limiter
}

// A caller is a connection to the data port.
type caller struct {
	*pipeline.Conn
	transfers share.Share
}

func (t *transferServer) active() int { return int(t.limits.transfers.Used()) }

// serve returns when the listener is closed and ctx has ended the connections.
func (t *transferServer) serve(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		accepted, err := t.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			t.options.Log.Warn("cannot accept a connection", "error", err)
			_ = clock.Sleep(ctx, t.options.Clock, acceptPause)
			continue
		}
		running.Go(func() { t.converse(ctx, accepted) })
	}
}

func (t *transferServer) converse(ctx context.Context, accepted net.Conn) {
	address, _ := accepted.RemoteAddr().(*net.TCPAddr)
	host := address.AddrPort().Addr()
	conn := caller{Conn: pipeline.NewConn(accepted), transfers: t.limits.transfers.Of(host)}
	conn.In.Memory = t.limits.buffers.Of(host)
	hangUp := func() { _ = conn.Close() }
	defer conn.In.Release()
	defer hangUp()
	connections := t.limits.connections.Of(host)
	if err := connections.Take(1); err != nil {
		t.report(ctx, 0, conn, t.refuse(conn, err))
		return
	}
	defer connections.Give(1)
	defer context.AfterFunc(ctx, hangUp)()
	for patience := t.options.Timeout; ; patience = t.options.KeepAlive {
		conn.Expect(patience)
		op, err := conn.In.ReadOp()
		switch {
		case err == nil:
			err = t.service.Contain(func() error { return t.operate(ctx, conn, op) })
		case errors.Is(err, packet.ErrMalformed):
			err = t.refuse(conn, err)
		default:
			return // It was idle, or closed between operations.
		}
		if err != nil {
			t.report(ctx, op, conn, err)
			return
		}
		if conn.In.Buffered() == 0 {
			conn.In.Release()
		}
	}
}

func (t *transferServer) report(ctx context.Context, op packet.Op, conn caller, err error) {
	level := severity(op, err)
	if level == slog.LevelWarn && !t.warnings.Allow() {
		level = slog.LevelDebug
	}
	t.options.Log.Log(ctx, level, "a transfer failed", "op", op, "peer", conn.RemoteAddr(), "error", err)
}

// severity keeps quiet about readers that hang up early, as every seek does.
func severity(op packet.Op, err error) slog.Level {
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, os.ErrDeadlineExceeded)
	if errors.Is(err, net.ErrClosed) || op == packet.OpReadBlock && hungUp {
		return slog.LevelDebug
	}
	return slog.LevelWarn
}

func (t *transferServer) operate(ctx context.Context, conn caller, op packet.Op) error {
	conn.Expect(t.options.Timeout)
	switch op {
	case packet.OpReadBlock:
		request := new(wire.OpReadBlock)
		if err := t.admit(conn, request, func() error { return t.service.Read(conn.Conn, request) }); err != nil {
			return err
		}
		return t.takeVerdict(conn, request)
	case packet.OpWriteBlock:
		request := new(wire.OpWriteBlock)
		return t.admit(conn, request, func() error { return t.service.Write(ctx, conn.Conn, request) })
	case packet.OpTransferBlock:
		request := new(wire.OpTransferBlock)
		return t.admit(conn, request, func() error {
			return t.service.Respond(conn.Conn, wire.BlockOpResponse_builder{}, t.transfer(ctx, request))
		})
	case packet.OpBlockChecksum:
		request := new(wire.OpBlockChecksum)
		return t.admit(conn, request, func() error {
			sum, err := blockChecksum(t.store, request)
			return t.service.Respond(conn.Conn, wire.BlockOpResponse_builder{ChecksumResponse: sum}, err)
		})
	}
	message := fmt.Sprintf("data transfer operation %d is unsupported", op)
	return t.refuse(conn, &packet.RefusedError{Status: wire.Status_ERROR_UNSUPPORTED, Message: message})
}

// admit reads a request, and serves it if it is allowed and there is room.
func (t *transferServer) admit(conn caller, request proto.Message, serve func() error) error {
	err := conn.In.ReadMessage(request)
	if err == nil {
		err = t.enter(conn.transfers, request)
	}
	if err != nil {
		return t.refuse(conn, err)
	}
	defer conn.transfers.Give(1)
	return t.traced(request, serve)
}

// enter counts an operation as active, unless it is refused.
func (t *transferServer) enter(transfers share.Share, request proto.Message) error {
	if err := t.authorize(request); err != nil {
		return err
	}
	return transfers.Take(1)
}

func (t *transferServer) refuse(conn caller, cause error) error {
	return t.service.Respond(conn.Conn, wire.BlockOpResponse_builder{}, cause)
}

// takeVerdict reads what a reader that took the whole range says of it. The connection may then be used again.
func (t *transferServer) takeVerdict(conn caller, request *wire.OpReadBlock) error {
	var verdict wire.ClientReadStatus
	conn.Expect(t.options.Timeout)
	err := conn.In.ReadMessage(&verdict)
	if verdict.GetStatus() == wire.Status_ERROR_CHECKSUM {
		t.store.Suspect(pipeline.BlockOf(request.GetHeader().GetBaseHeader().GetBlock()).ID)
	}
	return err
}

// transfer seeds the DataNodes that join a pipeline in recovery.
func (t *transferServer) transfer(ctx context.Context, request *wire.OpTransferBlock) error {
	if len(request.GetTargets()) > maxSeeded {
		return fmt.Errorf("a replica is copied to at most %d DataNodes at once", maxSeeded)
	}
	replica, err := t.store.Read(pipeline.BlockOf(request.GetHeader().GetBaseHeader().GetBlock()))
	if err != nil {
		return err
	}
	defer replica.Close()
	var targets []*wire.DatanodeID
	for _, target := range request.GetTargets() {
		targets = append(targets, target.GetId())
	}
	return t.service.Copy(ctx, replica, targets)
}
