package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// relocationPauses holds the wait before each new look-up of a block whose replicas have all failed.
var relocationPauses = []time.Duration{0, time.Second, 3 * time.Second}

// A cursor reads a range of a file in order, and moves to another replica when one fails.
type cursor struct {
	file        *Reader
	offset, end int64
	ready       []byte // Verified bytes from offset on.
	stream      *replicaStream
}

// fill makes some bytes ready.
func (c *cursor) fill() error {
	if c.offset >= c.end {
		return io.EOF
	}
	if len(c.ready) > 0 {
		return nil
	}
	r := c.file
	block := r.blockAt(c.offset)
	failures := map[*wire.DatanodeInfo]error{}
	for relocations := 0; len(c.ready) == 0; {
		if err := context.Cause(r.ctx); err != nil {
			return pathError("read", r.name, err)
		}
		if c.stream != nil {
			c.receive(failures)
			continue
		}
		if node := r.choose(block, failures); node != nil && (relocations > 0 || !tokenRefused(failures)) {
			c.connect(block, node, failures)
			continue
		}
		if len(block.GetLocs()) == 1 {
			r.reportCorrupt(block, failures)
		}
		err := unreadable(block, failures)
		if relocations == len(relocationPauses) || relocations > 0 && allCorrupt(failures) {
			return pathError("read", r.name, err)
		}
		if block, err = r.relocate(block, relocationPauses[relocations]); err != nil {
			return err
		}
		relocations++
		clear(failures)
	}
	// Only a good copy proves that the fault lay with the others, and not with this machine.
	r.reportCorrupt(block, failures)
	return nil
}

func (c *cursor) connect(block *wire.LocatedBlock, node *wire.DatanodeInfo, failures map[*wire.DatanodeInfo]error) {
	r, start := c.file, int64(block.GetOffset())
	stream, err := r.client.openReplica(r.ctx, block, node, c.offset-start, min(c.end, blockEnd(block))-start, !r.unverified.Load())
	if err != nil {
		failures[node] = r.shun(node, err)
		return
	}
	c.stream = stream
}

func (c *cursor) receive(failures map[*wire.DatanodeInfo]error) {
	s := c.stream
	var err error
	if c.ready, err = s.next(); err == nil {
		return
	}
	c.close()
	// A DataNode hangs up on a reader that pauses for long, and deserves another try.
	if s.offset == s.start || isTimeout(err) || errors.Is(err, ErrChecksum) {
		failures[s.node] = c.file.shun(s.node, err)
	}
}

// advance passes over n of the ready bytes.
func (c *cursor) advance(n int) {
	c.offset += int64(n)
	if c.ready = c.ready[n:]; len(c.ready) == 0 && c.stream != nil && c.stream.offset == c.stream.end {
		c.close()
	}
}

func (c *cursor) Read(p []byte) (int, error) {
	if err := c.fill(); err != nil {
		return 0, err
	}
	n := copy(p, c.ready)
	c.advance(n)
	return n, nil
}

func (c *cursor) close() {
	if c.stream != nil {
		c.stream.close()
	}
	c.stream, c.ready = nil, nil
}

// tokenRefused tells whether the block needs a new token, which the other DataNodes would want too.
func tokenRefused(failures map[*wire.DatanodeInfo]error) bool {
	for _, err := range failures {
		if isTokenRefusal(err) {
			return true
		}
	}
	return false
}

func isTokenRefusal(err error) bool {
	refused, ok := errors.AsType[*packet.RefusedError](err)
	return ok && refused.Status == wire.Status_ERROR_ACCESS_TOKEN
}

func allCorrupt(failures map[*wire.DatanodeInfo]error) bool {
	for _, err := range failures {
		if !errors.Is(err, ErrChecksum) {
			return false
		}
	}
	return len(failures) > 0
}

func unreadable(block *wire.LocatedBlock, failures map[*wire.DatanodeInfo]error) error {
	if len(failures) == 0 {
		return fmt.Errorf("%w: %s has no live replica", ErrMissingBlock, blockName(block.GetB()))
	}
	return fmt.Errorf("%w: %s: %w", ErrMissingBlock, blockName(block.GetB()), errors.Join(slices.Collect(maps.Values(failures))...))
}

func blockName(b *wire.ExtendedBlock) string {
	return fmt.Sprintf("blk_%d_%d", int64(b.GetBlockId()), b.GetGenerationStamp())
}

func blockEnd(b *wire.LocatedBlock) int64 { return int64(b.GetOffset() + b.GetB().GetNumBytes()) }
