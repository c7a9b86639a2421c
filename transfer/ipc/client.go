package ipc

import (
	"context"
	"fmt"
	"math"
	"net"
	"sync/atomic"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"
)

// Identity is one client as servers know it. Its Clients share it, so that a call that is retried on another
// server is recognised as the same call.
type Identity struct {
	user, realUser string
	id             uuid.UUID
	calls          atomic.Int32
}

// NewIdentity makes a new client of the given user. realUser is empty, unless it acts on that user's behalf.
func NewIdentity(user, realUser string) *Identity {
	return &Identity{user: user, realUser: realUser, id: uuid.New()}
}

// Invocation is one call, through all of its attempts.
type Invocation struct {
	Method        string
	CallerContext string
	Trace         []byte // A span context.
	// StateID is the newest txid that the client has seen. It is sent if SendStateID is set, which an observer demands.
	StateID     int64
	SendStateID bool

	id       int32
	attempts int32
}

// Client calls one protocol at one address, over a connection that it opens when needed. It is safe for
// concurrent use, and never retries.
type Client struct {
	address, protocol string
	identity          *Identity

	current atomic.Pointer[connection]
	dialing chan struct{}
	closed  atomic.Bool
}

// NewClient does not connect yet.
func NewClient(address, protocol string, identity *Identity) *Client {
	return &Client{address: address, protocol: protocol, identity: identity, dialing: make(chan struct{}, 1)}
}

// Call makes one attempt at a call that needs no retry or state id.
func (c *Client) Call(ctx context.Context, method string, request, response proto.Message) error {
	_, err := c.Invoke(ctx, &Invocation{Method: method}, request, response)
	return err
}

// Invoke makes one attempt at a call, and returns the server's state id, or 0. To retry, pass the same Invocation.
func (c *Client) Invoke(ctx context.Context, call *Invocation, request, response proto.Message) (stateID int64, err error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return 0, fmt.Errorf("%w to %s: %w", ErrNotSent, c.address, err)
	}
	if call.attempts == 0 {
		call.id = c.identity.calls.Add(1) & math.MaxInt32
	}
	header := requestHeader{
		callID: call.id, clientID: c.identity.id[:], retries: call.attempts,
		trace: call.Trace, context: call.CallerContext, stateID: call.StateID, tracks: call.SendStateID,
	}
	call.attempts++
	var headerRoom, targetRoom [usualHeader]byte
	return conn.exchange(ctx, call.id, header.append(headerRoom[:0]), appendTarget(targetRoom[:0], c.protocol, call.Method), request, response)
}

// Disconnect fails the calls in flight, as in doubt. The next call connects again.
func (c *Client) Disconnect() {
	if conn := c.current.Load(); conn != nil {
		conn.close(net.ErrClosed)
	}
}

// Close disconnects for good.
func (c *Client) Close() error {
	c.closed.Store(true)
	c.Disconnect()
	return nil
}

func (c *Client) connect(ctx context.Context) (*connection, error) {
	if conn := c.current.Load(); conn.usable() {
		return conn, nil
	}
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if conn := c.current.Load(); conn.usable() {
		return conn, nil
	}
	if c.closed.Load() {
		return nil, net.ErrClosed
	}
	conn, err := dial(ctx, c.address, c.protocol, c.identity)
	if err != nil {
		return nil, err
	}
	c.current.Store(conn)
	if c.closed.Load() {
		conn.close(net.ErrClosed)
	}
	return conn, nil
}

// outOfBand is the header of a frame that is no call.
func (i *Identity) outOfBand(callID int32) []byte {
	return (&requestHeader{callID: callID, clientID: i.id[:], retries: -1}).append(nil)
}
