package ipc

import (
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
)

const (
	// writeTimeout is how long a peer may leave its socket unread.
	writeTimeout = time.Minute
	// keptBuffer is the largest buffer that a connection keeps between writes.
	keptBuffer = 128 << 10
)

// outbox gathers frames from many goroutines into few writes. Adding never waits for the network.
type outbox struct {
	conn net.Conn
	wake chan struct{}

	mu     sync.Mutex
	queued []byte

	writing sync.Mutex
	spare   []byte
}

func newOutbox(conn net.Conn) *outbox {
	return &outbox{conn: conn, wake: make(chan struct{}, 1)}
}

func (o *outbox) add(parts ...proto.Message) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queued, err = appendFrame(o.queued, parts...)
	return err
}

func (o *outbox) size() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queued)
}

// flush writes what is queued. A failure closes the connection, which its reader then notices.
func (o *outbox) flush() {
	o.writing.Lock()
	defer o.writing.Unlock()
	o.mu.Lock()
	frames := o.queued
	o.queued = o.spare[:0]
	o.mu.Unlock()
	if len(frames) > 0 {
		_ = o.conn.SetWriteDeadline(time.Now().Add(writeTimeout))
		if _, err := o.conn.Write(frames); err != nil {
			_ = o.conn.Close()
		}
	}
	if o.spare = frames; cap(frames) > keptBuffer {
		o.spare = nil
	}
}

// flushSoon hands the write to run's goroutine.
func (o *outbox) flushSoon() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) run(done <-chan struct{}) {
	for {
		select {
		case <-o.wake:
			o.flush()
		case <-done:
			return
		}
	}
}
