package port

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/tuskfs/tuskfs/journal/share"
)

// A port closes at once the connections past its cap, and those of a host that has its share of it.
const (
	MaxConnections    = 8192
	MaxRPCConnections = 32768
)

// stallTimeout is how long a caller may send none of a body, or take none of an answer.
const stallTimeout = 5 * time.Minute

func (g Guard) listenCapped(use, address string, most int64, stall time.Duration) (net.Listener, error) {
	listener, err := g.ListenRaw(net.ListenConfig{}, use, address)
	if err != nil {
		return nil, err
	}
	return &capped{Listener: listener, places: share.NewPool(most, "connections"), stall: stall, log: g.log(), warning: rate.Sometimes{Interval: time.Minute}}, nil
}

type capped struct {
	net.Listener
	places  *share.Pool
	stall   time.Duration // Zero leaves deadlines to the server.
	log     *slog.Logger
	warning rate.Sometimes
}

func (l *capped) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		host := l.places.Of(ipOf(conn.RemoteAddr()))
		if err := host.Take(1); err != nil {
			l.warning.Do(func() {
				l.log.Warn("refused a connection", "port", l.Addr(), "caller", conn.RemoteAddr(), "error", err)
			})
			_ = conn.Close()
			continue
		}
		admitted := &counted{TCPConn: conn.(*net.TCPConn), leave: sync.OnceFunc(func() { host.Give(1) })}
		if l.stall == 0 {
			return admitted, nil
		}
		return &impatient{Conn: admitted, stall: l.stall}, nil
	}
}

// counted keeps every method of a TCP connection, vectored writes among them.
type counted struct {
	*net.TCPConn
	leave func()
}

func (c *counted) Close() error {
	c.leave()
	return c.TCPConn.Close()
}

// impatient fails a write when the other end has stalled.
type impatient struct {
	net.Conn
	stall time.Duration
	// own is set while the connection's user has a write deadline of its own.
	own atomic.Bool
}

func (c *impatient) Write(p []byte) (int, error) {
	if !c.own.Load() {
		if err := c.Conn.SetWriteDeadline(time.Now().Add(c.stall)); err != nil {
			return 0, err
		}
	}
	return c.Conn.Write(p)
}

func (c *impatient) SetWriteDeadline(deadline time.Time) error {
	c.own.Store(!deadline.IsZero())
	return c.Conn.SetWriteDeadline(deadline)
}

// CloseWrite lets net/http end an answer cleanly while the caller still sends a body that nobody wants.
func (c *impatient) CloseWrite() error { return c.Conn.(*counted).CloseWrite() }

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
