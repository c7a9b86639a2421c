package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// packetsPerSend is how many packets of one large Write share a system call.
	packetsPerSend = 4
	// copyBuffer is how much ReadFrom reads at once.
	copyBuffer = 256 << 10
)

var errAborted = errors.New("the write was aborted")

// Writer writes a file through pipelines of DataNodes, and goes on when some of them fail. It is safe for concurrent
// use. Its first error is final: every later call returns it.
type Writer struct {
	file   *openFile
	cancel context.CancelCauseFunc

	mu        sync.Mutex
	pipeline  *pipeline // Nil between blocks.
	current   *outgoing // The packet being filled, or nil.
	offset    int64     // Where the next byte goes in its block.
	enqueued  int64     // How far in the block the pipeline has been given bytes.
	synced    bool      // Sync was called, so the ends of blocks are synced too.
	heartbeat *time.Timer
	closed    bool
	err       error
}

func (c *Client) newWriter(ctx context.Context, name, holder string, status *wire.HdfsFileStatus, shape shape, prepare func(*openFile)) (*Writer, error) {
	f := &openFile{
		client: c, shape: shape, name: *clean(name), holder: holder, id: status.GetFileId(),
		blockSize: int64(status.GetBlocksize()), replication: int(status.GetBlockReplication()),
	}
	prepare(f)
	w := &Writer{file: f, offset: int64(f.reopened.GetB().GetNumBytes())}
	w.enqueued = w.offset
	f.ctx, w.cancel = c.within(ctx)
	if err := cmp.Or(checkPlain(status), shape.checkBlockSize(f.blockSize)); err != nil {
		err = errors.Join(err, f.complete())
		w.cancel(err)
		return nil, pathError("open", name, err)
	}
	go f.renewLease()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heartbeat = time.AfterFunc(c.options.heartbeatPeriod(), w.keepAlive)
	return w, nil
}

// do runs one step of the writer, and makes its failure final.
func (w *Writer) do(op string, step func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	err := context.Cause(w.file.ctx)
	if err == nil {
		err = step()
	}
	if err != nil {
		w.stop(pathError(op, w.file.name, cmp.Or(context.Cause(w.file.ctx), err)))
	}
	return w.err
}

func (w *Writer) stop(err error) {
	w.err = err
	w.cancel(fs.ErrClosed)
	w.heartbeat.Stop()
	w.leaveBlock()
}

func (w *Writer) leaveBlock() {
	if w.pipeline != nil {
		w.pipeline.close()
	}
	if w.current != nil {
		w.current.buffer.Release()
	}
	w.pipeline, w.current, w.offset, w.enqueued = nil, nil, 0, 0
}

// keepAlive stops the DataNodes from giving up on an idle writer, and mends a pipeline that broke meanwhile.
func (w *Writer) keepAlive() {
	_ = w.do("write", func() error { // The next call returns the error.
		w.heartbeat.Reset(w.file.client.options.heartbeatPeriod())
		if w.pipeline == nil {
			return nil
		}
		w.pipeline.chain.heartbeat()
		return w.pipeline.pump(w.file.client.options.Window)
	})
}

// Write returns once p is on its way. It waits while a full window of packets lacks its acks.
func (w *Writer) Write(p []byte) (int, error) {
	rest := p
	err := w.do("write", func() error {
		for len(rest) > 0 {
			if w.current == nil {
				w.current = w.packetAt(w.offset)
			}
			rest = w.current.take(rest)
			if w.offset = w.current.end(); w.current.full() {
				if err := w.pass(len(rest) >= w.file.packetData); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return len(p) - len(rest), err
}

// packetAt begins a packet. One that starts inside a chunk, after an append, must end with that chunk.
func (w *Writer) packetAt(offset int64) *outgoing {
	f := w.file
	capacity := int64(f.packetData)
	if start := f.scheme.ChunkStart(offset); start != offset {
		capacity = start + int64(f.scheme.ChunkSize) - offset
	}
	return newOutgoing(f.scheme, offset, int(min(capacity, f.blockSize-offset)))
}

// pass sends on the current packet, which is full. If another is about to follow, they may go together.
func (w *Writer) pass(more bool) error {
	if w.offset == w.file.blockSize {
		return w.endBlock()
	}
	if err := w.enqueue(); err != nil {
		return err
	}
	window := w.file.client.options.Window
	if more && w.pipeline.unsent() < packetsPerSend && len(w.pipeline.queue) < window {
		return nil
	}
	return w.pipeline.pump(window - 1)
}

// enqueue hands the current packet to the pipeline, which it opens if need be.
func (w *Writer) enqueue() (err error) {
	if w.pipeline == nil {
		if w.pipeline, err = w.file.openPipeline(); err != nil {
			return err
		}
	}
	w.pipeline.enqueue(w.current)
	w.current, w.enqueued = nil, w.offset
	return nil
}

func (w *Writer) endBlock() error {
	if w.offset > w.enqueued {
		if err := w.enqueue(); err != nil {
			return err
		}
	}
	if w.pipeline != nil {
		if err := w.pipeline.finish(w.synced); err != nil {
			return err
		}
	}
	w.leaveBlock()
	return nil
}

// ReadFrom writes all that r has.
func (w *Writer) ReadFrom(r io.Reader) (int64, error) {
	buffer := packet.NewBuffer(copyBuffer)
	defer buffer.Release()
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer.Bytes)
}

// Flush is Hadoop's hflush. When it returns, every DataNode of the pipeline has all bytes so far, perhaps only in
// memory, and new readers see them.
func (w *Writer) Flush() error { return w.do("flush", func() error { return w.flush(false) }) }

// Sync is Hadoop's hsync: Flush, with the bytes on the DataNodes' disks too.
func (w *Writer) Sync() error { return w.do("sync", func() error { return w.flush(true) }) }

func (w *Writer) flush(sync bool) error {
	w.synced = w.synced || sync
	if w.offset > w.enqueued || sync && w.pipeline != nil {
		if err := w.enqueuePartial(sync); err != nil {
			return err
		}
	}
	if p := w.pipeline; p != nil {
		if err := p.pump(0); err != nil {
			return err
		}
		if !p.recorded {
			if err := w.file.recordLength(); err != nil {
				return err
			}
			p.recorded = true
		}
	}
	w.file.exposed = true
	return nil
}

// enqueuePartial hands over a packet that is not full. Its unfinished chunk starts the next one again, so that the
// chunk's checksum covers all of it.
func (w *Writer) enqueuePartial(sync bool) error {
	if w.current == nil {
		w.current = w.packetAt(w.offset)
	}
	partial := w.current
	partial.Sync = sync
	if err := w.enqueue(); err != nil {
		return err
	}
	start := max(partial.Offset, w.file.scheme.ChunkStart(w.offset))
	w.current = w.packetAt(start)
	w.current.take(partial.data[start-partial.Offset:])
	return nil
}

// Close sends what is left, and closes the file on the NameNode. Only its success says that the file is whole.
func (w *Writer) Close() error {
	err := w.do("close", func() error {
		if err := w.endBlock(); err != nil {
			return err
		}
		if err := w.file.complete(); err != nil {
			return err
		}
		w.closed = true
		w.stop(pathError("write", w.file.name, fs.ErrClosed))
		w.file.client.holders.release(w.file.holder)
		return nil
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	return err
}

// Abort stops writing at once, and interrupts calls in progress. The file stays open until it is deleted or its
// lease, which is no longer renewed, is recovered. After Close it does nothing.
func (w *Writer) Abort() {
	w.cancel(errAborted)
	_ = w.do("write", func() error { return errAborted })
}
