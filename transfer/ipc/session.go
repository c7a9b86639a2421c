package ipc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// MaxCallsInFlight is how many unanswered calls one connection may have. Further ones are refused.
	MaxCallsInFlight = 4096
	// callCost is about what an unanswered call holds beside its request, a goroutine included.
	callCost = 4 << 10
	// maxRequestItems bounds what decoding allocates: two bytes of a request can stand for a message of hundreds.
	maxRequestItems = 1 << 16
	// maxLabouring is how many long walks of one connection run at once.
	maxLabouring = 2
	// maxClientID is the size of the largest client id, which every reply repeats. Hadoop's has 16 bytes.
	maxClientID = 64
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

	account   account
	inFlight  atomic.Int32
	labouring chan struct{}
	clientID  []byte    // The last call's, which the next one mostly shares.
	extended  time.Time // When the idle time-out was last pushed back.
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
	c := &session{server: s, ctx: ctx, conn: conn, in: bufio.NewReaderSize(conn, readBuffer), labouring: make(chan struct{}, maxLabouring)}
	c.account.budget, c.account.evict = &s.budget, func() {
		s.log.Warn("RPC clients hold too much memory, so the most stagnant is closed", "client", conn.RemoteAddr(), "limit", s.budget.limit)
		cancel()
	}
	defer c.account.close()
	c.out = newOutbox(conn, &c.account)
	s.running.Go(func() { c.out.run(ctx.Done()) })
	err := c.greet()
	for err == nil {
		err = c.serveFrame()
	}
	if fatal, ok := errors.AsType[*fatalError](err); ok {
		s.complain.Do(func() { s.log.Warn("refused an RPC connection", "client", conn.RemoteAddr(), "err", err) })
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
	header := responseHeader{callID: fatal.callID, status: wire.RpcStatus_FATAL, failure: *fatal.RemoteError, code: fatal.code}
	_ = c.out.add(nil, header.append(nil))
	c.out.flush()
	c.linger()
}

// linger reads on for a moment: closing with unread bytes would reset the connection and lose the explanation.
func (c *session) linger() {
	if tcp, ok := c.conn.(interface{ CloseWrite() error }); ok {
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
		if c.caller != nil && time.Since(c.extended) > time.Second {
			c.extended = time.Now()
			_ = c.conn.SetReadDeadline(c.extended.Add(idleTimeout))
		}
	} else {
		c.server.queued.Add(1)
	}
	frame, err := readFrame(c.in, MaxRequest, &c.account)
	if errors.Is(err, errFrameSize) {
		return badHeader(invalidCallID, err)
	}
	if err != nil {
		return err
	}
	c.reading.Store(true)

	call := &Call{session: c, Caller: c.caller, cost: callCost + len(frame)}
	if frame, err = call.header.take(frame); err != nil {
		return badHeader(invalidCallID, err)
	}
	switch id := call.header.callID; {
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
	case !call.header.whole:
		return badHeader(id, "unsupported: only whole protobuf calls are served")
	case len(call.header.clientID) > maxClientID:
		return badHeader(id, "the client id is too long")
	}
	return c.dispatch(call, frame)
}

// waiveSASL tells a client that opened with SASL to go on with simple authentication.
func (c *session) waiveSASL() error {
	waiver := wire.RpcSasl_builder{State: wire.SaslState_SUCCESS.Enum()}.Build()
	return c.out.add(waiver, (&responseHeader{callID: saslCallID}).append(nil))
}

func (c *session) identify(frame []byte) error {
	var hello wire.IpcConnectionContext
	if err := takeMessage(frame, &hello); err != nil {
		return badHeader(contextCallID, err)
	}
	if c.caller != nil {
		return badHeader(contextCallID, "the connection context came twice")
	}
	user := hello.GetUserInfo()
	if user.GetEffectiveUser() == "" {
		return badHeader(contextCallID, "the connection context names no user")
	}
	if len(frame) > readBuffer { // The names are kept as long as the connection.
		return badHeader(contextCallID, "the connection context is too large")
	}
	address, _ := netip.ParseAddrPort(c.conn.RemoteAddr().String())
	c.caller = &Caller{User: user.GetEffectiveUser(), RealUser: user.GetRealUser(), Address: address.Addr().Unmap()}
	c.caller.Host = c.caller.Address.String()
	return nil
}

func (c *session) dispatch(call *Call, frame []byte) error {
	protocol, method, body, err := takeTarget(frame)
	if err != nil {
		return badHeader(call.header.callID, err)
	}
	if !bytes.Equal(call.header.clientID, c.clientID) {
		c.clientID = bytes.Clone(call.header.clientID)
	}
	call.header.clientID, call.header.trace, call.body = c.clientID, bytes.Clone(call.header.trace), body
	c.account.add(call.cost)
	c.server.inFlight.Add(1)
	if c.inFlight.Add(1) > MaxCallsInFlight {
		call.Fail(Errorf(wire.RetriableException, "Server too busy: this connection has %d unanswered calls", MaxCallsInFlight))
		return nil
	}
	methods, known := c.server.routes[string(protocol)]
	if handle := methods[string(method)]; handle != nil {
		defer call.contain()
		handle(call)
		return nil
	}
	c.server.complain.Do(func() {
		c.server.log.Warn("unsupported call", "protocol", fmt.Sprintf("%.200s", protocol), "method", fmt.Sprintf("%.200s", method), "user", c.caller.User)
	})
	if known {
		call.fail(Errorf(wire.RPCNoSuchMethodException, "unsupported: TuskFS does not serve %.200s", method), wire.RpcErrorCode_ERROR_NO_SUCH_METHOD)
	} else {
		call.fail(Errorf(wire.RPCNoSuchProtocolException, "unsupported: this port does not serve %.200s", protocol), wire.RpcErrorCode_ERROR_NO_SUCH_PROTOCOL)
	}
	return nil
}
