package port

import (
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxConnections is how many connections an HTTP or bus port holds. Further ones are closed at once.
	MaxConnections = 8192
	// stallTimeout is how long a caller may send none of a body, or take none of an answer.
	stallTimeout = 5 * time.Minute
)

// Limit caps a listener's open connections, and makes a write fail when the other end has stalled.
func Limit(listener net.Listener) net.Listener { return limit(listener, MaxConnections, stallTimeout) }

func limit(listener net.Listener, connections int, stall time.Duration) net.Listener {
	return &limited{Listener: listener, places: make(chan struct{}, connections), stall: stall}
}

type limited struct {
	net.Listener
	places chan struct{}
	stall  time.Duration
}

func (l *limited) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.places <- struct{}{}:
			return &placed{Conn: conn, stall: l.stall, leave: sync.OnceFunc(func() { <-l.places })}, nil
		default:
			_ = conn.Close()
		}
	}
}

type placed struct {
	net.Conn
	stall time.Duration
	leave func()
	// own is set while the connection's user has a write deadline of its own.
	own atomic.Bool
}

func (c *placed) Write(p []byte) (int, error) {
	if !c.own.Load() {
		if err := c.Conn.SetWriteDeadline(time.Now().Add(c.stall)); err != nil {
			return 0, err
		}
	}
	return c.Conn.Write(p)
}

func (c *placed) SetWriteDeadline(deadline time.Time) error {
	c.own.Store(!deadline.IsZero())
	return c.Conn.SetWriteDeadline(deadline)
}

// CloseWrite lets net/http end an answer cleanly while the caller still sends a body that nobody wants.
func (c *placed) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *placed) Close() error {
	c.leave()
	return c.Conn.Close()
}

// watchBody returns r with a body whose reads fail when the caller has stalled.
func watchBody(w http.ResponseWriter, r *http.Request, stall time.Duration) *http.Request {
	if r.ContentLength == 0 {
		return r
	}
	body := &watchedBody{ReadCloser: r.Body, control: http.NewResponseController(w), stall: stall}
	body.extend() // The server itself reads a body that the handler leaves.
	watched := *r
	watched.Body = body
	return &watched
}

type watchedBody struct {
	io.ReadCloser
	control *http.ResponseController
	stall   time.Duration
	err     error
}

func (b *watchedBody) extend() {
	_ = b.control.SetReadDeadline(time.Now().Add(b.stall)) // On a closed connection, the read fails too.
}

func (b *watchedBody) Read(p []byte) (n int, err error) {
	if b.err == nil { // A deadline set after the end would cancel the request.
		b.extend()
		n, b.err = b.ReadCloser.Read(p)
	}
	return n, b.err
}
