package journal

import (
	"context"
	"errors"
	"iter"
)

var errPending = errors.ErrUnsupported

type Log struct{}
type Writer struct{}

// Create needs every member. Repeating it is harmless until the log has had a writer; then ErrExists.
func Create(ctx context.Context, uri string, o Options, c CreateOptions) error { return errPending }

// Open waits for a majority, up to Timeouts.Request (ErrNoQuorum, ErrNotFound, ErrWrongLog).
func Open(ctx context.Context, uri string, o Options) (*Log, error) { return nil, errPending }
func (l *Log) Close() error                                         { return errPending }

// Acquire waits until ctx ends for the lease and a quorum, recovers, and commits a marker.
func (l *Log) Acquire(ctx context.Context) (*Writer, error) { return nil, errPending }

// Tail yields from txid `from` (0: the oldest kept) to the committed end; Follow never ends by itself.
func (l *Log) Tail(ctx context.Context, from Txid) iter.Seq2[Batch, error]   { return nil }
func (l *Log) Follow(ctx context.Context, from Txid) iter.Seq2[Batch, error] { return nil }
func (l *Log) Status(ctx context.Context) (Status, error)                    { return Status{}, errPending }
func (l *Log) Verify(ctx context.Context) (Verification, error)              { return Verification{}, errPending }

// Purge drops whole finalized segments below `before` (never the newest), but keeps up to cursorBytes for cursors. It returns the oldest txid kept.
func (l *Log) Purge(ctx context.Context, before Txid, cursorBytes int64) (Txid, error) {
	return 0, errPending
}

// SetCursor records the next txid that a named tailer needs. Status lists the cursors.
func (l *Log) SetCursor(ctx context.Context, name string, next Txid) error { return errPending }
func (l *Log) DeleteCursor(ctx context.Context, name string) error         { return errPending }

// Stage copies the record and gives its txid; txids are consecutive from Marker()+1 (rolls take none).
func (w *Writer) Stage(record []byte) (Txid, error) { return 0, errPending }

// Flush calls done, in order and one at a time, once all staged so far is committed; maybe before it returns.
func (w *Writer) Flush(done func(error))                                  {}
func (w *Writer) Append(ctx context.Context, record []byte) (Txid, error) { return 0, errPending }

// AppendAsync is Stage and Flush in one.
func (w *Writer) AppendAsync(record []byte, done func(Txid, error)) {}
func (w *Writer) Leased() bool                                      { return false }
func (w *Writer) Epoch() Epoch                                      { return 0 }
func (w *Writer) Marker() Txid                                      { return 0 }
func (w *Writer) Done() <-chan struct{}                             { return nil }
func (w *Writer) Err() error                                        { return errPending }

// Roll finalizes the open segment after what is flushed, and returns the next segment's first txid.
func (w *Writer) Roll(ctx context.Context) (Txid, error) { return 0, errPending }

// Release commits what is staged, finalizes and gives up the lease. The writer is dead afterwards, even if ctx ends first.
func (w *Writer) Release(ctx context.Context) error { return errPending }
