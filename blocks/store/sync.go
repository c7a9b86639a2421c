package store

import (
	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
)

// A writer that syncs again and again after a few bytes is keeping a log. Its files are filled with zeros ahead of it,
// because a sync that need not grow a file takes about half the time.
const (
	maxPaddedStep = 32 << 10 // The most bytes between syncs that are worth writing twice.
	minPadding    = 64 << 10
	maxPadding    = 1 << 20
)

// zeros is small, as larger writes make larger cache pages, which every later sync would walk.
var zeros [16 << 10]byte

// Sync makes the bytes, their checksums and the files' names durable.
func (w *Writer) Sync() error {
	if step := w.length - w.synced; w.synced > 0 && step > 0 && step <= maxPaddedStep && w.padded <= w.length {
		w.pad()
	}
	if err := w.syncFiles(); err != nil || w.named {
		return err
	}
	began := w.store.options.Clock.Now()
	err := w.timed("sync", began, w.store.options.Disk.SyncDir(w.replica.volume.folder(event.Writing, w.replica.id)))
	w.named = err == nil
	return err
}

// pad is only for speed, so it stays within the space set aside, and gives up at an error.
func (w *Writer) pad() {
	scheme := w.files.scheme
	if scheme.Type == checksum.None {
		return // Only checksums tell padding from data after a crash.
	}
	fill := func(f disk.File, from, to int64) (err error) {
		for from < to && err == nil {
			n := min(to-from, int64(len(zeros))-from%int64(len(zeros)))
			_, err = f.WriteAt(zeros[:n], from)
			from += n
		}
		return err
	}
	w.padded = w.length + min(max(w.length, minPadding), maxPadding, w.reserved/2)
	if fill(w.files.data, w.length, w.padded) == nil {
		_ = fill(w.files.meta, headerLen+scheme.SumsLen(w.length), headerLen+scheme.SumsLen(w.padded))
	}
}

func (w *Writer) syncFiles() error {
	if w.synced == w.length {
		return nil
	}
	began := w.store.options.Clock.Now()
	if w.safe < w.length {
		disk.StartWriteback(w.files.meta, 0, 0) // The two files travel together.
	}
	err := w.syncData(w.length)
	if err == nil {
		err = w.files.meta.Datasync()
	}
	if err == nil {
		w.synced = w.length
	}
	return w.timed("sync", began, err)
}

// syncData makes the data file durable, which holds length bytes.
func (w *Writer) syncData(length int64) error {
	if w.safe == length {
		return nil
	}
	err := w.files.data.Datasync()
	if err == nil {
		w.safe = length
	}
	return err
}

// Finalize ends the replica, and publishes it. It is synced first, unless neither the store nor the writer ever asked.
func (w *Writer) Finalize(sync bool) error {
	s, r := w.store, w.replica
	durably := sync || w.named || !s.options.SkipSyncOnClose
	if err := w.seal(durably); err != nil {
		return err
	}
	r.change.Lock()
	defer r.change.Unlock()
	if r.state == event.Deleted {
		return blockError(r.id, ErrNotFound)
	}
	return blockError(r.id, s.move(r, event.Finalized, r.stamp, durably))
}

// seal leaves the files as a finalized replica's must be.
func (w *Writer) seal(durably bool) error {
	if w.length == 0 || w.padded > w.length {
		return blockError(w.replica.id, w.replica.volume.noteError(w.files.cut(w.length, w.tail)))
	}
	if durably {
		return w.syncFiles()
	}
	return nil
}
