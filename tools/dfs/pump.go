package dfs

import (
	"context"
	"errors"
	"io"
	"sync"
)

const pumpBytes = 256 << 10

var pumpBuffers = sync.Pool{New: func() any { return new([pumpBytes]byte) }}

// pump is io.Copy that stops with the context, and shares its buffers among thousands of small files.
func pump(ctx context.Context, to io.Writer, from io.Reader) error {
	buffer := pumpBuffers.Get().(*[pumpBytes]byte)
	defer pumpBuffers.Put(buffer)
	for ctx.Err() == nil {
		n, err := from.Read(buffer[:])
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	// Ctrl-C also ends a pipe's other side: that end of input is not the end of the data.
	return ctx.Err()
}
