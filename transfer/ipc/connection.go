package ipc

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// connection is the client's end of one socket.
type connection struct {
	conn net.Conn
	out  *outbox
	done chan struct{}

	mu      sync.Mutex
	waiting map[int32]*waiter
	failure error
}

// waiter is a call that awaits its reply. Whoever takes it from the map finishes it.
type waiter struct {
	response proto.Message
	stateID  int64
	outcome  chan error
}

func dial(ctx context.Context, address, protocol string, identity *Identity) (*connection, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &connection{conn: conn, out: newOutbox(conn), done: make(chan struct{}), waiting: map[int32]*waiter{}}
	user := wire.UserInformation_builder{EffectiveUser: &identity.user}.Build()
	if identity.realUser != "" {
		user.SetRealUser(identity.realUser)
	}
	c.out.queued = append([]byte(magic), version, 0, authNone)
	hello := wire.IpcConnectionContext_builder{UserInfo: user, Protocol: &protocol}.Build()
	if err := c.out.add(identity.header(contextCallID, -1), hello); err != nil {
		_ = conn.Close()
		return nil, err
	}
	go c.out.run(c.done)
	go func() { c.close(c.receive()) }()
	return c, nil
}

func (c *connection) usable() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.done:
		return false
	default:
		return true
	}
}

func (c *connection) exchange(ctx context.Context, header *wire.RpcRequestHeader, target, request, response proto.Message) (int64, error) {
	if size := proto.Size(request); size > MaxRequest-readBuffer {
		return 0, Errorf(wire.IllegalArgumentException, "the request has %d bytes, and the limit is %d", size, MaxRequest-readBuffer)
	}
	id := header.GetCallId()
	w := &waiter{response: response, outcome: make(chan error, 1)}
	c.mu.Lock()
	failure := c.failure
	if failure == nil {
		c.waiting[id] = w
	}
	c.mu.Unlock()
	if failure != nil {
		return 0, fmt.Errorf("%w: %w", ErrNotSent, failure)
	}
	if err := c.out.add(header, target, request); err != nil {
		c.take(id)
		return 0, Errorf(wire.IllegalArgumentException, "%v", err)
	}
	c.out.flushSoon()
	select {
	case err := <-w.outcome:
		return w.stateID, err
	case <-ctx.Done():
		if c.take(id) != nil {
			return 0, context.Cause(ctx)
		}
		err := <-w.outcome // The reader is already filling in the response.
		return w.stateID, err
	}
}

func (c *connection) take(id int32) *waiter {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.waiting[id]
	delete(c.waiting, id)
	return w
}

func (c *connection) receive() error {
	in := bufio.NewReaderSize(c.conn, 4*readBuffer)
	var header wire.RpcResponseHeader
	for {
		frame, err := readFrame(in, MaxResponse)
		if err != nil {
			return err
		}
		if frame, err = takePart(frame, &header); err != nil {
			return err
		}
		if header.GetStatus() != wire.RpcStatus_SUCCESS {
			err = &RemoteError{Class: header.GetExceptionClassName(), Message: header.GetErrorMsg()}
		}
		if header.GetStatus() == wire.RpcStatus_FATAL {
			return err
		}
		if w := c.take(int32(header.GetCallId())); w != nil {
			if err == nil {
				_, err = takePart(frame, w.response)
			}
			w.stateID = header.GetStateId()
			w.outcome <- err
		}
	}
}

func (c *connection) close(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		return
	}
	c.failure = fmt.Errorf("the connection to %s ended: %w", c.conn.RemoteAddr(), cause)
	close(c.done)
	_ = c.conn.Close()
	for _, w := range c.waiting {
		w.outcome <- c.failure
	}
	clear(c.waiting)
}
