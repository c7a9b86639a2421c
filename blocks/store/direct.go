package store

import (
	"errors"
	"os"
	"syscall"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
)

// A long stream goes to the disk past the page cache. Filling, writing back and freeing cache pages would cost more
// CPU time than all else that a DataNode does with the bytes, and would push out what readers use.
const (
	streamWrite = 32 << 10 // The smallest write that counts as streaming.
	streamStart = 1 << 20  // How many bytes of such writes in a row make a stream.
)

// direct is a writer's way past the page cache.
type direct struct {
	file    disk.File
	refused bool   // The file system has no direct I/O.
	run     int64  // Bytes of streaming writes in a row.
	page    []byte // The start of the last page, when the replica had the length pageOf.
	pageOf  int64
}

// writeData adds fresh to the data file.
func (w *Writer) writeData(fresh []byte) error {
	d := &w.direct
	if d.run += int64(len(fresh)); len(fresh) < streamWrite {
		d.run = 0
	}
	// The last page is filled up with zeros, which only checksums tell from data after a crash.
	if d.run > streamStart && !d.refused && !w.store.options.CacheWrites && w.files.scheme.Type != checksum.None {
		err := w.writeDirect(fresh)
		if d.refused = errors.Is(err, syscall.EINVAL); !d.refused {
			return err
		}
	}
	if _, err := w.files.data.WriteAt(fresh, w.length); err != nil {
		return err
	}
	if end := w.length + int64(len(fresh)); end-w.started >= writebackStep {
		end -= end % writebackStep
		disk.StartWriteback(w.files.data, w.started, end-w.started)
		w.started = end
	}
	return nil
}

func (w *Writer) writeDirect(fresh []byte) error {
	d := &w.direct
	if err := w.openDirect(); err != nil {
		return err
	}
	memory := takeStaging()
	defer memory.release()
	staging := memory.bytes
	held := int(w.length % pageSize)
	at := w.length - int64(held)
	if d.pageOf == w.length {
		copy(staging, d.page)
	} else if err := readFull(w.files.data, staging[:held], at); err != nil {
		return err
	}
	for len(fresh) > 0 {
		n := copy(staging[held:], fresh)
		end := held + n
		padded := (end + pageSize - 1) / pageSize * pageSize
		clear(staging[end:padded])
		w.padded = max(w.padded, at+int64(padded))
		if _, err := d.file.WriteAt(staging[:padded], at); err != nil {
			return err
		}
		d.page, d.pageOf = append(d.page[:0], staging[end-end%pageSize:end]...), at+int64(end)
		fresh, at, held = fresh[n:], at+int64(end), 0 // Only the last round can end inside a page.
	}
	return nil
}

func (w *Writer) openDirect() (err error) {
	if w.direct.file != nil {
		return nil
	}
	r := w.replica
	r.change.Lock()
	defer r.change.Unlock()
	if r.state == event.Deleted {
		return ErrNotFound
	}
	w.direct.file, err = w.store.options.Disk.OpenFile(r.place().data, os.O_WRONLY|directFlag)
	return err
}
