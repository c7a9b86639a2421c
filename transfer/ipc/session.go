package ipc

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// MaxCallsInFlight is how many unanswered calls one connection may have. Further ones stay in its socket.
	MaxCallsInFlight = 4096
	// maxQueuedReplies is how many bytes of replies may gather before the reader stops to write them.
	maxQueuedReplies = 256 << 10
	// idleTimeout closes a silent connection. Hadoop's client pings every minute while it waits.
	idleTimeout = 15 * time.Minute
	// greetingTimeout bounds the opening of a connection.
	greetingTimeout = 30 * time.Second
	// lingerTimeout is how long a refused client has to read why.
	lingerTimeout = time.Second

	httpNotice = "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n" +
		"This is a Hadoop RPC port. The web interface has a port of its own.\r\n"
)

// session is the server's end of one connection.
type session struct {
	server *Server
	ctx    context.Context // It is the connection's lifetime, which calls outlive.
	conn   net.Conn
	in     *bufio.Reader
	out    *outbox
	caller *Caller // Nil until the client has said who it is.

	inFlight chan struct{}
	// reading is set while the reader has a flush ahead of it, so that replies need not wake the writer.
	reading atomic.Bool
}

// fatalError ends a connection, after the client has been told why.
type fatalError struct {
	*RemoteError
	callID int32
	code   wire.RpcErrorCode
}

func badHeader(callID int32, cause any) error {
	return &fatalError{Errorf(wire.RPCServerException, "%v", cause), callID, wire.RpcErrorCode_FATAL_INVALID_RPC_HEADER}
}

func (s *Server) converse(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	c := &session{
		server: s, ctx: ctx, conn: conn, in: bufio.NewReaderSize(conn, readBuffer), out: newOutbox(conn),
		inFlight: make(chan struct{}, MaxCallsInFlight),
	}
	s.running.Go(func() { c.out.run(ctx.Done()) })
	err := c.greet()
	for err == nil {
		err = c.serveFrame()
	}
	if fatal, ok := errors.AsType[*fatalError](err); ok {
		s.log.Warn("refused an RPC connection", "client", conn.RemoteAddr(), "err", err)
		c.refuse(fatal)
	}
}

func (c *session) greet() error {
	_ = c.conn.SetReadDeadline(time.Now().Add(greetingTimeout))
	var hello [7]byte
	if _, err := io.ReadFull(c.in, hello[:]); err != nil {
		return err
	}
	switch {
	case string(hello[:4]) == "GET ":
		_, _ = io.WriteString(c.conn, httpNotice)
		c.linger()
		return io.EOF
	case string(hello[:4]) != magic:
		return badHeader(invalidCallID, "this is a Hadoop RPC port, and the connection did not open with "+magic)
	case hello[4] != version:
		mismatch := Errorf(wire.RPCVersionMismatch, "Server IPC version %d cannot communicate with client version %d", version, hello[4])
		return &fatalError{mismatch, invalidCallID, wire.RpcErrorCode_FATAL_VERSION_MISMATCH}
	case hello[6] != authNone && hello[6] != authSASL:
		return badHeader(invalidCallID, "unknown authentication protocol")
	}
	return nil
}

func (c *session) refuse(fatal *fatalError) {
	header := responseHeader(fatal.callID, wire.RpcStatus_FATAL)
	describeFailure(header, fatal.RemoteError, fatal.code)
	_ = c.out.add(header)
	c.out.flush()
	c.linger()
}

// linger reads on for a moment: closing with unread bytes would reset the connection and lose the explanation.
func (c *session) linger() {
	if tcp, ok := c.conn.(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
	}
	_ = c.conn.SetReadDeadline(time.Now().Add(lingerTimeout))
	_, _ = io.CopyN(io.Discard, c.in, MaxRequest)
}

// pause writes the replies so far. The reader calls it before anything that may wait.
func (c *session) pause() {
	c.reading.Store(false)
	if c.out.size() > 0 {
		c.out.flush()
	}
}

func (c *session) serveFrame() error {
	if !frameBuffered(c.in) || c.out.size() > maxQueuedReplies {
		c.pause()
		if c.caller != nil {
			_ = c.conn.SetReadDeadline(time.Now().Add(idleTimeout))
		}
	}
	frame, err := readFrame(c.in, MaxRequest)
	if errors.Is(err, errFrameSize) {
		return badHeader(invalidCallID, err)
	}
	if err != nil {
		return err
	}
	c.reading.Store(true)

	call := &Call{session: c, Caller: c.caller}
	if frame, err = takePart(frame, &call.header); err != nil {
		return badHeader(invalidCallID, err)
	}
	switch id := call.header.GetCallId(); {
	case id == pingCallID:
		return nil
	case id == saslCallID:
		return c.waiveSASL()
	case id == contextCallID:
		return c.identify(frame)
	case id < 0:
		return badHeader(id, "unknown out-of-band call")
	case c.caller == nil:
		return badHeader(id, "a call came before the connection context")
	case call.header.GetRpcKind() != wire.RpcKind_RPC_PROTOCOL_BUFFER || call.header.GetRpcOp() != wire.Operation_RPC_FINAL_PACKET:
		return badHeader(id, "unsupported: only whole protobuf calls are served")
	}
	return c.dispatch(call, frame)
}

// waiveSASL tells a client that opened with SASL to go on with simple authentication.
func (c *session) waiveSASL() error {
	waiver := wire.RpcSasl_builder{State: wire.SaslState_SUCCESS.Enum()}.Build()
	return c.out.add(responseHeader(saslCallID, wire.RpcStatus_SUCCESS), waiver)
}

func (c *session) identify(frame []byte) error {
	var hello wire.IpcConnectionContext
	if _, err := takePart(frame, &hello); err != nil {
		return badHeader(contextCallID, err)
	}
	if c.caller != nil {
		return badHeader(contextCallID, "the connection context came twice")
	}
	user := hello.GetUserInfo()
	if user.GetEffectiveUser() == "" {
		return badHeader(contextCallID, "the connection context names no user")
	}
	address, _ := netip.ParseAddrPort(c.conn.RemoteAddr().String())
	c.caller = &Caller{User: user.GetEffectiveUser(), RealUser: user.GetRealUser(), Address: address.Addr().Unmap()}
	return nil
}

func (c *session) dispatch(call *Call, frame []byte) (err error) {
	var target wire.RequestHeader
	if call.body, err = takePart(frame, &target); err != nil {
		return badHeader(call.header.GetCallId(), err)
	}
	if len(c.inFlight) == cap(c.inFlight) {
		c.pause()
	}
	select {
	case c.inFlight <- struct{}{}:
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
	protocol, method := target.GetDeclaringClassProtocolName(), target.GetMethodName()
	methods, known := c.server.routes[protocol]
	if handle := methods[method]; handle != nil {
		handle(call)
		return nil
	}
	c.server.log.Warn("unsupported call", "protocol", protocol, "method", method, "user", c.caller.User)
	if known {
		call.fail(Errorf(wire.RPCNoSuchMethodException, "unsupported: TuskFS does not serve %s", method), wire.RpcErrorCode_ERROR_NO_SUCH_METHOD)
	} else {
		call.fail(Errorf(wire.RPCNoSuchProtocolException, "unsupported: this port does not serve %s", protocol), wire.RpcErrorCode_ERROR_NO_SUCH_PROTOCOL)
	}
	return nil
}

// send queues a reply, and sees that it is written.
func (c *session) send(parts ...proto.Message) error {
	if err := c.out.add(parts...); err != nil {
		return err
	}
	if !c.reading.Load() {
		c.out.flushSoon()
	}
	<-c.inFlight
	return nil
}
