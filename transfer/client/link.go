package client

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/journal/tracing"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// idleTime is how long a connection is kept for the next read. DataNodes keep their end for four seconds.
	idleTime = 3 * time.Second
	// maxIdleLinks is how many such connections a client keeps.
	maxIdleLinks = 64
)

// A link is a connection to a DataNode's transfer port. Each read and write on it has a time-out of its own.
type link struct {
	conn    net.Conn
	address string
	in      *packet.Reader
	timeout time.Duration
	unbind  func() bool
	expiry  *time.Timer
}

func (c *Client) nodeAddress(node *wire.DatanodeInfo, number uint32) string {
	host := node.GetId().GetIpAddr()
	if c.options.UseDataNodeHostname {
		host = node.GetId().GetHostName()
	}
	return net.JoinHostPort(host, strconv.Itoa(int(number)))
}

func (c *Client) transferAddress(node *wire.DatanodeInfo) string {
	return c.nodeAddress(node, node.GetId().GetXferPort())
}

// dial gives a link that breaks when ctx ends.
func (c *Client) dial(ctx context.Context, node *wire.DatanodeInfo) (*link, error) {
	address := c.transferAddress(node)
	conn, err := (&net.Dialer{Timeout: c.options.SocketTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	port.Unpace(conn)
	l := &link{conn: conn, address: address, timeout: c.options.SocketTimeout}
	l.in = packet.NewReader(l)
	l.bind(ctx)
	return l, nil
}

func (l *link) bind(ctx context.Context) {
	l.unbind = context.AfterFunc(ctx, func() { _ = l.conn.Close() })
}

func (l *link) Read(p []byte) (int, error) {
	_ = l.conn.SetReadDeadline(time.Now().Add(l.timeout))
	return l.conn.Read(p)
}

func (l *link) Write(p []byte) (int, error) {
	_ = l.conn.SetWriteDeadline(time.Now().Add(l.timeout))
	return l.conn.Write(p)
}

// ask starts an operation, and takes the DataNode's answer.
func (l *link) ask(op packet.Op, request proto.Message) (*wire.BlockOpResponse, error) {
	if err := packet.WriteOp(l, op, request); err != nil {
		return nil, err
	}
	return l.in.ReadResponse()
}

func (l *link) close() {
	l.unbind()
	_ = l.conn.Close()
	l.in.Release()
}

func baseHeader(ctx context.Context, block *wire.ExtendedBlock, token *wire.Token) *wire.BaseHeader {
	header := wire.BaseHeader_builder{Block: block, Token: token}.Build()
	packet.SetTrace(header, tracing.From(ctx))
	return header
}

func (c *Client) opHeader(ctx context.Context, block *wire.ExtendedBlock, token *wire.Token) *wire.ClientOperationHeader {
	return wire.ClientOperationHeader_builder{BaseHeader: baseHeader(ctx, block, token), ClientName: &c.name}.Build()
}

// idleLinks keeps the links of finished reads for the next ones.
type idleLinks struct {
	mu    sync.Mutex
	links []*link
}

func (p *idleLinks) put(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !l.unbind() || len(p.links) == maxIdleLinks {
		l.close()
		return
	}
	l.in.Release()
	p.links = append(p.links, l)
	l.expiry = time.AfterFunc(idleTime, func() { p.drop(func(idle *link) bool { return idle == l }) })
}

// take returns an idle link to address that breaks when ctx ends, or nil.
func (p *idleLinks) take(ctx context.Context, address string) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, l := range slices.Backward(p.links) {
		if l.address == address {
			p.links = slices.Delete(p.links, i, i+1)
			l.expiry.Stop()
			l.bind(ctx)
			return l
		}
	}
	return nil
}

func (p *idleLinks) drop(match func(*link) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.links = slices.DeleteFunc(p.links, func(l *link) bool {
		if !match(l) {
			return false
		}
		l.close()
		return true
	})
}

// askOnce runs an operation that is one request and one answer.
func (c *Client) askOnce(ctx context.Context, node *wire.DatanodeInfo, timeout time.Duration, op packet.Op, request proto.Message) (*wire.BlockOpResponse, error) {
	l, err := c.dial(ctx, node)
	if err != nil {
		return nil, err
	}
	defer l.close()
	l.timeout = timeout
	return l.ask(op, request)
}

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }
