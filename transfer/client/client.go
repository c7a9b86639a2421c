// Package client reads and writes files on TuskFS or Apache HDFS.
//
//	c, err := client.New(client.Options{NameNodes: []string{"127.0.0.1:8020"}})
//	err = c.WriteFile(ctx, "/hello", []byte("hello\n"))
//
// Paths are absolute, and separated by slashes. A Client is safe for concurrent use.
package client

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Client is one user's connection to one cluster.
type Client struct {
	options   Options
	name      string // Starts the names that hold its leases.
	identity  *ipc.Identity
	namenodes *namenodes
	defaults  atomic.Pointer[ServerDefaults]
	idle      idleLinks
	holders   holders

	life context.Context
	end  context.CancelCauseFunc
}

// New makes a client. It connects at the first call.
func New(options Options) (*Client, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Client{options: options, name: "tuskfs_" + uuid.NewString(), identity: ipc.NewIdentity(options.User, options.RealUser)}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.namenodes = newNameNodes(c.life, &c.options, c.identity)
	return c, nil
}

// Close drops all connections. A file that is still open for writing stays so until its lease is recovered.
func (c *Client) Close() error {
	c.end(fs.ErrClosed)
	c.namenodes.close()
	c.idle.drop(func(*link) bool { return true })
	return nil
}

// within derives a context that also ends when the client is closed.
func (c *Client) within(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	unbind := context.AfterFunc(c.life, func() { cancel(fs.ErrClosed) })
	return ctx, func(cause error) {
		unbind()
		cancel(cause)
	}
}

// User is the name under which the client makes its calls.
func (c *Client) User() string { return c.options.User }

// Msync makes later observer reads see every change that anybody has been told is done.
func (c *Client) Msync(ctx context.Context) error { return c.namenodes.msync(ctx) }

// ServerDefaults holds the settings that the NameNode suggests to clients.
type ServerDefaults struct {
	BlockSize        int64
	Replication      int
	Checksum         ChecksumType
	BytesPerChecksum int
	PacketSize       int
	// TrashInterval is how long the trash keeps a file. Zero means that the server does not turn the trash on.
	TrashInterval time.Duration
}

// ServerDefaults asks the NameNode once, and remembers its answer.
func (c *Client) ServerDefaults(ctx context.Context) (ServerDefaults, error) {
	if known := c.defaults.Load(); known != nil {
		return *known, nil
	}
	var response wire.GetServerDefaultsResponse
	if err := c.namenodes.call(ctx, "getServerDefaults", &wire.GetServerDefaultsRequest{}, &response); err != nil {
		return ServerDefaults{}, err
	}
	d := response.GetServerDefaults()
	defaults := ServerDefaults{
		BlockSize: int64(d.GetBlockSize()), Replication: int(d.GetReplication()), Checksum: checksumName(d.GetChecksumType()),
		BytesPerChecksum: int(d.GetBytesPerChecksum()), PacketSize: int(d.GetWritePacketSize()),
		TrashInterval: time.Duration(d.GetTrashInterval()) * time.Minute,
	}
	c.defaults.Store(&defaults)
	return defaults, nil
}

func checksumName(t wire.ChecksumType) ChecksumType {
	return ChecksumType(strings.TrimPrefix(t.String(), "CHECKSUM_"))
}

// call makes a NameNode call about one path, and names both in a failure.
func (c *Client) call(ctx context.Context, method, name string, request, response proto.Message) error {
	if !path.IsAbs(name) {
		return pathError(method, name, fmt.Errorf("%w: the path must start with a slash", fs.ErrInvalid))
	}
	return pathError(method, name, c.namenodes.call(ctx, method, request, response))
}

// clean gives a path as the NameNode wants it.
func clean(name string) *string { return new(path.Clean(name)) }

func convert[From, To any](list []From, each func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = each(item)
	}
	return converted
}

// pause waits for d, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// backoff spaces out attempts, doubling up to half a second. It starts at 10 ms, unless next is set.
type backoff struct{ next time.Duration }

func (b *backoff) wait(ctx context.Context) error {
	delay := cmp.Or(b.next, 10*time.Millisecond)
	b.next = min(2*delay, 500*time.Millisecond)
	return pause(ctx, delay)
}
