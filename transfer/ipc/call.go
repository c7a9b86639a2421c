package ipc

import (
	"context"
	"errors"
	"net/netip"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Caller is who a connection says that it is. Simple authentication takes its word.
type Caller struct {
	User     string
	RealUser string // Set when that user acts on behalf of User.
	Address  netip.Addr
	Host     string // Address, as text.
}

// Call is one request at the server. The first of Reply, Fail and Drop ends it, from any goroutine and without
// waiting for the network. A panic in its handler, or in work given to Go or Labour, fails only this call.
type Call struct {
	*Caller
	session *session
	header  requestHeader
	body    []byte
	cost    int // What it is charged until it ends.
	stateID int64
	ended   atomic.Bool
}

// Decode reads the request. It may be called only before the handler returns.
func (c *Call) Decode(request proto.Message) error {
	if len(c.body) > maxRequestItems && itemsIn(c.body, request) > maxRequestItems {
		return Errorf(wire.RPCServerException, "a request may hold at most %d messages and list entries", maxRequestItems)
	}
	if err := takeMessage(c.body, request); err != nil {
		return Errorf(wire.RPCServerException, "%v", err)
	}
	return nil
}

// Context ends with the connection.
func (c *Call) Context() context.Context { return c.session.ctx }

// ID names the call. A retry has the same one, whichever server it goes to.
func (c *Call) ID() (client []byte, call int32) { return c.header.clientID, c.header.callID }

// CallerContext is the text by which the client labels its work for the audit.
func (c *Call) CallerContext() string { return c.header.context }

// Trace is the span context that the client sent, or nil.
func (c *Call) Trace() []byte { return c.header.trace }

// StateID is the newest txid that the client has seen, if it keeps track.
func (c *Call) StateID() (int64, bool) { return c.header.stateID, c.header.tracks }

// SetStateID names the txid that the answer reflects.
func (c *Call) SetStateID(txid int64) { c.stateID = txid }

// Reply ends the call with success.
func (c *Call) Reply(response proto.Message) {
	if err := c.send(&responseHeader{status: wire.RpcStatus_SUCCESS}, response); err != nil {
		c.fail(Errorf(wire.RPCServerException, "%v", err), wire.RpcErrorCode_ERROR_SERIALIZING_RESPONSE)
	}
}

// Fail ends the call with a RemoteError, or with any other error as an IOException.
func (c *Call) Fail(err error) {
	remote, ok := errors.AsType[*RemoteError](err)
	if !ok {
		remote = &RemoteError{Class: wire.IOException, Message: err.Error()}
	}
	c.fail(remote, wire.RpcErrorCode_ERROR_APPLICATION)
}

// Drop closes the connection, which is the only way to tell a client that the outcome is unknown.
func (c *Call) Drop() {
	_ = c.session.conn.Close()
	c.end()
}

// Go runs work, which may wait, on a goroutine of its own.
func (c *Call) Go(work func()) {
	go func() {
		defer c.contain()
		work()
	}()
}

// Labour is Go for work that takes much processor time. Only a few of one connection's run at once.
func (c *Call) Labour(work func()) {
	c.Go(func() {
		select {
		case c.session.labouring <- struct{}{}:
			defer func() { <-c.session.labouring }()
			work()
		case <-c.session.ctx.Done():
			c.Drop()
		}
	})
}

func (c *Call) contain() {
	if cause := recover(); cause != nil {
		c.Fail(Fault(c.session.server.log, cause))
	}
}

func (c *Call) fail(remote *RemoteError, code wire.RpcErrorCode) {
	_ = c.send(&responseHeader{status: wire.RpcStatus_ERROR, failure: *remote, code: code}, nil) // Only a message can fail.
}

// send queues the reply, and sees that it is written.
func (c *Call) send(header *responseHeader, response proto.Message) error {
	if c.ended.Load() {
		return nil
	}
	header.callID, header.clientID, header.retries, header.stateID = c.header.callID, c.header.clientID, c.header.retries, c.stateID
	var room [usualHeader]byte
	if err := c.session.out.add(response, header.append(room[:0])); err != nil {
		return err
	}
	switch last := c.end(); {
	case c.session.reading.Load():
	case last:
		c.session.out.flushAlone()
	default:
		c.session.out.flushSoon()
	}
	return nil
}

// end tells whether the server has no other call to answer.
func (c *Call) end() (last bool) {
	if c.ended.Swap(true) {
		return false
	}
	c.session.account.add(-c.cost)
	c.session.inFlight.Add(-1)
	return c.session.server.inFlight.Add(-1) == 0
}

// Message is a pointer to the protobuf message M.
type Message[M any] interface {
	*M
	proto.Message
}

// Decoded makes a Handler that decodes the request before it calls serve.
func Decoded[M any, Request Message[M]](serve func(*Call, Request)) Handler {
	return func(call *Call) {
		request := Request(new(M))
		if err := call.Decode(request); err != nil {
			call.Fail(err)
			return
		}
		serve(call, request)
	}
}
