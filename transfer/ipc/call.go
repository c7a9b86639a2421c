package ipc

import (
	"context"
	"errors"
	"net/netip"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Caller is who a connection says that it is. Simple authentication takes its word.
type Caller struct {
	User     string
	RealUser string // Set when that user acts on behalf of User.
	Address  netip.Addr
}

// Call is one request at the server. Exactly one of Reply, Fail and Drop ends it, from any goroutine and without
// waiting for the network.
type Call struct {
	*Caller
	session *session
	header  wire.RpcRequestHeader
	body    []byte
	stateID int64
}

// Decode reads the request. It may be called only before the handler returns.
func (c *Call) Decode(request proto.Message) error {
	if _, err := takePart(c.body, request); err != nil {
		return Errorf(wire.RPCServerException, "%v", err)
	}
	return nil
}

// Context ends with the connection.
func (c *Call) Context() context.Context { return c.session.ctx }

// ID names the call. A retry has the same one, whichever server it goes to.
func (c *Call) ID() (client []byte, call int32) { return c.header.GetClientId(), c.header.GetCallId() }

// CallerContext is the text by which the client labels its work for the audit.
func (c *Call) CallerContext() string { return c.header.GetCallerContext().GetContext() }

// StateID is the newest txid that the client has seen, if it keeps track.
func (c *Call) StateID() (int64, bool) { return c.header.GetStateId(), c.header.HasStateId() }

// SetStateID names the txid that the answer reflects.
func (c *Call) SetStateID(txid int64) { c.stateID = txid }

// Reply ends the call with success.
func (c *Call) Reply(response proto.Message) {
	if err := c.session.send(c.responseHeader(wire.RpcStatus_SUCCESS), response); err != nil {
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
	<-c.session.inFlight
}

func (c *Call) fail(remote *RemoteError, code wire.RpcErrorCode) {
	header := c.responseHeader(wire.RpcStatus_ERROR)
	describeFailure(header, remote, code)
	if c.session.send(header) != nil {
		c.Drop()
	}
}

func (c *Call) responseHeader(status wire.RpcStatus) *wire.RpcResponseHeader {
	header := responseHeader(c.header.GetCallId(), status)
	header.SetClientId(c.header.GetClientId())
	header.SetRetryCount(c.header.GetRetryCount())
	if c.stateID != 0 {
		header.SetStateId(c.stateID)
	}
	return header
}

func responseHeader(callID int32, status wire.RpcStatus) *wire.RpcResponseHeader {
	header := new(wire.RpcResponseHeader)
	header.SetCallId(uint32(callID))
	header.SetStatus(status)
	header.SetServerIpcVersionNum(version)
	return header
}

func describeFailure(header *wire.RpcResponseHeader, remote *RemoteError, code wire.RpcErrorCode) {
	header.SetExceptionClassName(remote.Class)
	header.SetErrorMsg(remote.Message)
	header.SetErrorDetail(code)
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

// Blocking makes a Handler that runs serve on a goroutine of its own, where it may wait.
func Blocking[M any, Request Message[M], Response proto.Message](serve func(*Call, Request) (Response, error)) Handler {
	return Decoded(func(call *Call, request Request) {
		call.session.server.running.Go(func() {
			if response, err := serve(call, request); err != nil {
				call.Fail(err)
			} else {
				call.Reply(response)
			}
		})
	})
}
