package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Reader reads a file as it was when it was opened, and returns only bytes that match their checksums.
// ReadAt is safe for concurrent use; Read, Seek, WriteTo and Close are not.
type Reader struct {
	client     *Client
	ctx        context.Context
	cancel     context.CancelCauseFunc
	name       string
	size       int64
	position   cursor
	unverified atomic.Bool

	mu      sync.Mutex
	blocks  []*wire.LocatedBlock
	shunned map[string]bool // The DataNodes that have failed, by UUID. They are tried last.
}

// Open opens a file for reading. Of a file that has a writer, it sees all that was flushed. ctx governs every later read.
func (c *Client) Open(ctx context.Context, name string) (*Reader, error) {
	blocks, err := c.visibleBlocks(ctx, name)
	if err != nil {
		return nil, err
	}
	r := &Reader{client: c, name: name, blocks: blocks, shunned: map[string]bool{}}
	r.ctx, r.cancel = c.within(ctx)
	if len(blocks) > 0 {
		r.size = blockEnd(blocks[len(blocks)-1])
	}
	r.position = cursor{file: r, end: r.size}
	return r, nil
}

// ReadFile returns a whole file.
func (c *Client) ReadFile(ctx context.Context, name string) ([]byte, error) {
	r, err := c.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	const mostReserved = 64 << 20
	data := bytes.NewBuffer(make([]byte, 0, min(r.size, mostReserved)))
	_, err = r.WriteTo(data)
	return data.Bytes(), errors.Join(err, r.Close())
}

// Size is how many bytes the file had when it was opened.
func (r *Reader) Size() int64 { return r.size }

// SkipChecksums makes later reads return bytes unverified, to save what is left of a damaged file.
func (r *Reader) SkipChecksums() { r.unverified.Store(true) }

// Read reads on from the current offset.
func (r *Reader) Read(p []byte) (int, error) {
	if err := r.check("read", 0); err != nil {
		return 0, err
	}
	return r.position.Read(p)
}

// WriteTo copies the rest of the file to w, straight from the network buffer.
func (r *Reader) WriteTo(w io.Writer) (written int64, err error) {
	for err = r.check("read", 0); err == nil && r.position.offset < r.size; {
		if err = r.position.fill(); err == nil {
			var n int
			n, err = w.Write(r.position.ready)
			r.position.advance(n)
			written += int64(n)
		}
	}
	return written, err
}

// ReadAt fetches just the bytes asked for, and leaves the current offset alone.
func (r *Reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if err := r.check("read", offset); err != nil {
		return 0, err
	}
	c := cursor{file: r, offset: offset, end: offset + min(int64(len(p)), r.size-offset)}
	defer c.close()
	for n < len(p) && err == nil {
		var got int
		got, err = c.Read(p[n:])
		n += got
	}
	return n, err
}

// Seek sets the offset of the next Read.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += r.position.offset
	case io.SeekEnd:
		offset += r.size
	default:
		return 0, pathError("seek", r.name, fmt.Errorf("%w: whence is %d", fs.ErrInvalid, whence))
	}
	if err := r.check("seek", offset); err != nil {
		return 0, err
	}
	if ahead := offset - r.position.offset; ahead >= 0 && ahead <= int64(len(r.position.ready)) {
		r.position.advance(int(ahead))
	} else {
		r.position.close()
		r.position.offset = offset
	}
	return offset, nil
}

// Close ends all reads.
func (r *Reader) Close() error {
	r.position.close()
	r.cancel(fs.ErrClosed)
	return nil
}

func (r *Reader) check(op string, offset int64) error {
	if offset < 0 {
		return pathError(op, r.name, fmt.Errorf("%w: the offset %d is negative", fs.ErrInvalid, offset))
	}
	return pathError(op, r.name, context.Cause(r.ctx))
}
