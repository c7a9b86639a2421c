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
	// answered is how many replies came together last. Their callers tend to come back together.
	answered int
	failure  error
}

// waiter is a call that awaits its reply. Whoever takes it from the map finishes it.
type waiter struct {
	reply   []byte // The caller decodes it, so that the connection's one reader does not hold up the others.
	stateID int64
	outcome chan error
}

var waiters = sync.Pool{New: func() any { return &waiter{outcome: make(chan error, 1)} }}

func dial(ctx context.Context, address, protocol string, identity *Identity) (*connection, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &connection{conn: conn, out: newOutbox(conn, nil), done: make(chan struct{}), waiting: map[int32]*waiter{}}
	user := wire.UserInformation_builder{EffectiveUser: &identity.user}.Build()
	if identity.realUser != "" {
		user.SetRealUser(identity.realUser)
	}
	c.out.queued = new(append([]byte(magic), version, 0, authNone))
	hello := wire.IpcConnectionContext_builder{UserInfo: user, Protocol: &protocol}.Build()
	if err := c.out.add(hello, identity.outOfBand(contextCallID)); err != nil {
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

func (c *connection) exchange(ctx context.Context, id int32, header, target []byte, request, response proto.Message) (int64, error) {
	if size := proto.Size(request); size > MaxRequest-readBuffer {
		return 0, Errorf(wire.IllegalArgumentException, "the request has %d bytes, and the limit is %d", size, MaxRequest-readBuffer)
	}
	w, _ := waiters.Get().(*waiter)
	c.mu.Lock()
	failure, alone := c.failure, len(c.waiting) == 0 && c.answered <= 1
	if failure == nil {
		c.waiting[id] = w
	}
	c.mu.Unlock()
	if failure != nil {
		return 0, fmt.Errorf("%w: %w", ErrNotSent, failure)
	}
	if err := c.out.add(request, header, target); err != nil {
		c.take(id, 0)
		return 0, Errorf(wire.IllegalArgumentException, "%v", err)
	}
	if alone {
		c.out.flushAlone()
	} else {
		c.out.flushSoon()
	}
	var err error
	select {
	case err = <-w.outcome:
	case <-ctx.Done():
		if c.take(id, 0) != nil {
			return 0, context.Cause(ctx)
		}
		err = <-w.outcome // The reader already has the reply.
	}
	if cap(w.reply) <= keptBuffer {
		defer waiters.Put(w)
	}
	if err == nil {
		err = takeMessage(w.reply, response)
	}
	return w.stateID, err
}

func (c *connection) take(id int32, together int) *waiter {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.waiting[id]
	delete(c.waiting, id)
	c.answered = together
	return w
}

func (c *connection) receive() error {
	in := bufio.NewReaderSize(c.conn, 4*readBuffer)
	var header responseHeader
	for together := 1; ; together++ {
		if !frameBuffered(in) {
			together = 1
		}
		frame, err := readFrame(in, MaxResponse, nil)
		if err != nil {
			return err
		}
		if frame, err = header.take(frame); err != nil {
			return err
		}
		if header.status != wire.RpcStatus_SUCCESS {
			err = new(header.failure)
		}
		if header.status == wire.RpcStatus_FATAL {
			return err
		}
		if w := c.take(header.callID, together); w != nil {
			w.reply, w.stateID = append(w.reply[:0], frame...), header.stateID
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
		w.stateID = 0
		w.outcome <- c.failure
	}
	clear(c.waiting)
}
