package ipc

import (
	"net"
	"runtime"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"
)

const (
	// writeTimeout is how long a peer may leave its socket unread.
	writeTimeout = time.Minute
	// keptBuffer is the largest buffer that is used again.
	keptBuffer = 512 << 10
)

// buffers are shared, so that an idle connection holds none.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// outbox gathers frames from many goroutines into few writes. Adding never waits for the network.
type outbox struct {
	conn    net.Conn
	raw     syscall.RawConn // Nil if the connection has none.
	account *account
	wake    chan struct{}

	mu     sync.Mutex
	queued *[]byte // Nil when empty.

	writing sync.Mutex
	taken   *[]byte // What is being written.
	unsent  []byte  // The end of taken.
	attempt func(fd uintptr) bool
}

func newOutbox(conn net.Conn, account *account) *outbox {
	o := &outbox{conn: conn, account: account, wake: make(chan struct{}, 1)}
	if socket, ok := conn.(syscall.Conn); ok {
		o.raw, _ = socket.SyscallConn() // Without it, every write takes the slow way.
	}
	o.attempt = func(fd uintptr) bool {
		o.unsent = o.unsent[writeWithoutWaiting(fd, o.unsent):]
		return true
	}
	return o
}

// add queues a frame. The message may be nil.
func (o *outbox) add(message proto.Message, headers ...[]byte) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queued == nil {
		o.queued, _ = buffers.Get().(*[]byte)
	}
	before := len(*o.queued)
	*o.queued, err = appendFrame(*o.queued, message, headers...)
	o.account.add(len(*o.queued) - before)
	return err
}

func (o *outbox) size() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queued == nil {
		return 0
	}
	return len(*o.queued)
}

// offer gives the socket what it takes at once of the oldest frames. It returns false if there are none.
func (o *outbox) offer() bool {
	if o.taken == nil {
		o.mu.Lock()
		o.taken, o.queued = o.queued, nil
		o.mu.Unlock()
		if o.taken == nil {
			return false
		}
		o.unsent = *o.taken
	}
	if o.raw != nil {
		_ = o.raw.Write(o.attempt) // The write that waits meets the same error.
	}
	return true
}

func (o *outbox) release() {
	o.account.add(-len(*o.taken))
	if *o.taken = (*o.taken)[:0]; cap(*o.taken) <= keptBuffer {
		buffers.Put(o.taken)
	}
	o.taken, o.unsent = nil, nil
}

// flush writes what is queued. A failure closes the connection, which its reader then notices.
func (o *outbox) flush() {
	o.writing.Lock()
	defer o.writing.Unlock()
	for o.offer() {
		if len(o.unsent) > 0 {
			_ = o.conn.SetWriteDeadline(time.Now().Add(writeTimeout))
			if _, err := o.conn.Write(o.unsent); err != nil {
				_ = o.conn.Close()
			}
			_ = o.conn.SetWriteDeadline(time.Time{})
		}
		o.release()
	}
}

// flushSoon hands the write to run's goroutine, which gathers whatever else is added meanwhile.
func (o *outbox) flushSoon() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// flushAlone is flushSoon for a frame that no other is about to join. If the socket has room, it wakes nobody.
func (o *outbox) flushAlone() {
	if !o.writing.TryLock() {
		o.flushSoon()
		return
	}
	defer o.writing.Unlock()
	switch {
	case o.taken != nil: // An earlier call has woken run's goroutine for the rest of that, and it will write this too.
	case !o.offer():
	case len(o.unsent) > 0:
		o.flushSoon()
	default:
		o.release()
	}
}

func (o *outbox) run(done <-chan struct{}) {
	for {
		select {
		case <-o.wake:
			runtime.Gosched() // A woken goroutine runs next, ahead of those that are about to add their frames.
			o.flush()
		case <-done:
			return
		}
	}
}
