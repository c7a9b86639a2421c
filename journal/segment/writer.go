package segment

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tuskfs/tuskfs/journal/disk"
)

// Overwriting zeros changes no metadata, which halves the time of a small
// sync. The zeros ahead grow with the file; large frames gain nothing from them.
const (
	maxZeroFillBytes = 256 << 10
	largeFrameBytes  = maxZeroFillBytes / 2
)

var zeros [maxZeroFillBytes]byte

// Writer appends to one segment. It is not safe for concurrent use.
type Writer struct {
	Header
	disk      disk.Disk
	file      disk.File
	path      string
	end       int64 // Of the last synced frame.
	filled    int64 // The file holds zeros from end to here,
	torn      bool  // unless a failed write left something else.
	next      Txid
	committed Txid
	buffer    []byte
}

// Create starts an empty segment at path, durably, in place of any file there.
// Name it by [OpenName], or end the name in disk.TempSuffix for a copy that
// should appear only when finalized.
func Create(d disk.Disk, path string, h Header) (*Writer, error) {
	file, err := disk.Create(d, path)
	if err != nil {
		return nil, err
	}
	if _, err = file.WriteAt(h.encode(), 0); err == nil {
		err = file.Datasync()
	}
	if err == nil {
		err = d.SyncDir(filepath.Dir(path))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Writer{Header: h, disk: d, file: file, path: path, end: headerBytes, filled: headerBytes, next: h.First}, nil
}

// Reopen continues an open segment after a restart. It checks every frame,
// trims a torn tail and syncs the rest. A segment without records is removed,
// which gives io.EOF. Damage gives [ErrCorrupt] and changes nothing. An end
// before synced, a txid that the caller knows it has synced (or 0), is damage too.
func Reopen(d disk.Disk, path string, synced Txid) (*Writer, error) {
	file, err := d.OpenFile(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	w, err := resume(d, file, path, synced)
	if err == nil {
		return w, nil
	}
	_ = file.Close() // Nothing was written.
	if errors.Is(err, io.EOF) {
		if err := d.Remove(path); err != nil {
			return nil, err
		}
	}
	return nil, err
}

func resume(d disk.Disk, file disk.File, path string, synced Txid) (*Writer, error) {
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	if size <= headerBytes { // The header is synced before any frame, so only now can it be torn.
		return nil, io.EOF
	}
	r, err := newReader(file, path)
	for err == nil {
		_, _, err = r.Next()
	}
	if errors.Is(err, io.EOF) && r.next <= synced {
		return nil, r.damage()
	}
	if !errors.Is(err, io.EOF) || r.next == r.First {
		return nil, err
	}
	w := &Writer{Header: r.Header, disk: d, file: file, path: path, end: r.offset, next: r.next, committed: r.committed}
	return w, w.trim()
}

// Last is the txid of the last synced record, or First-1.
func (w *Writer) Last() Txid { return w.next - 1 }

// Committed is the committed txid that came with the last frame.
func (w *Writer) Committed() Txid { return w.committed }

// Size is the length of the header and the frames.
func (w *Writer) Size() int64 { return w.end }

// Append writes records, which follow [Writer.Last], as one frame and syncs it.
// After an error the segment is as before, and Append may be tried again.
func (w *Writer) Append(records Packed, committed Txid) error {
	count, whole := records.Count()
	if !whole || count == 0 || len(records) > MaxFrameBytes {
		return fmt.Errorf("append to %s: %d bytes are not 1 to %d bytes of whole records", w.path, len(records), MaxFrameBytes)
	}
	if w.torn {
		if err := w.trim(); err != nil {
			return err
		}
	}
	w.buffer = w.appendFrame(w.buffer[:0], w.next, count, committed, records)
	if err := w.write(w.buffer); err != nil {
		// After a failed sync the frame may be in the cache alone, where a restart would trust it.
		_ = w.trim()
		return err
	}
	w.end += int64(len(w.buffer))
	w.next += count
	w.committed = committed
	return nil
}

func (w *Writer) write(frame []byte) error {
	if _, err := w.file.WriteAt(frame, w.end); err != nil {
		return err
	}
	if end := w.end + int64(len(frame)); end > w.filled && len(frame) < largeFrameBytes {
		n, _ := w.file.WriteAt(zeros[:min(end, maxZeroFillBytes)], end) // A full disk only makes syncs slower.
		w.filled = end + int64(n)
	}
	return w.file.Datasync()
}

// trim durably drops all that follows the last synced frame.
func (w *Writer) trim() error {
	w.filled = w.end
	err := w.file.Truncate(w.end)
	if err == nil {
		err = w.file.Datasync()
	}
	w.torn = err != nil
	return err
}

// Finalize closes the segment, whatever happens, and durably gives it its [FinalName].
func (w *Writer) Finalize() error {
	if err := errors.Join(w.trim(), w.Close()); err != nil {
		return err
	}
	dir := filepath.Dir(w.path)
	if err := w.disk.Rename(w.path, filepath.Join(dir, FinalName(w.First, w.Last()))); err != nil {
		return err
	}
	return w.disk.SyncDir(dir)
}

// Discard closes the segment and removes its file.
func (w *Writer) Discard() error { return errors.Join(w.Close(), w.disk.Remove(w.path)) }

// Close leaves the segment as it is.
func (w *Writer) Close() error { return w.file.Close() }
