package store

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
)

// writebackStep is how many bytes gather in the page cache before they start for the disk, so that a close is short.
const writebackStep = 4 << 20

// A Writer adds to one replica. Acknowledge may be called from any goroutine, and the rest from one.
type Writer struct {
	store   *Store
	replica *replica
	files   *files
	given   checksum.Scheme // That of the checksums that Write gets. An appender's may differ from the replica's.
	stop    func()
	closed  chan struct{}

	length   int64
	tail     uint32
	synced   int64 // The length at the last sync.
	safe     int64 // How many bytes are durable, with or without their checksums.
	padded   int64 // How far the files may be filled with zeros.
	started  int64 // The length when writeback was last started.
	named    bool  // The files' names are durable.
	reserved int64 // What is left of the space set aside.
	sums     []byte
	direct   direct
}

// Length is how many bytes the replica holds.
func (w *Writer) Length() int64 { return w.length }

// Write adds the part of data that the replica does not hold yet. The caller has verified sums, which cover data in
// chunks counted from its own start.
func (w *Writer) Write(offset int64, data, sums []byte) error {
	held := w.length - offset
	if held < 0 {
		return blockError(w.replica.id, fmt.Errorf("a write at %d would leave a gap after %d", offset, w.length))
	}
	if held >= int64(len(data)) {
		return nil
	}
	fresh := data[held:]
	if w.given != w.files.scheme || w.given.ChunkStart(offset) != offset {
		sums = nil
	}
	began := w.store.options.Clock.Now()
	tail, err := w.write(fresh, sums)
	if err := w.timed("write", began, err); err != nil {
		return err
	}
	w.length, w.tail = w.length+int64(len(fresh)), tail
	w.spend(min(w.reserved, int64(len(fresh)+len(w.sums))))
	w.store.mu.Lock()
	w.replica.resize(w.length, w.tail)
	w.store.mu.Unlock()
	return nil
}

// write stores fresh at the end, and returns the new last CRC. If sums is not nil, it ends with fresh's whole chunks' CRCs.
func (w *Writer) write(fresh, sums []byte) (tail uint32, err error) {
	scheme := w.files.scheme
	if err := w.writeData(fresh); err != nil {
		return 0, err
	}
	at := w.files.slot(w.length)
	w.sums = w.sums[:0]
	if w.length == 0 {
		w.sums, at = appendHeader(w.sums, scheme), 0
	}
	if scheme.Type != checksum.None {
		start := scheme.ChunkStart(w.length)
		if start < w.synced {
			// This chunk's CRC vouches for synced bytes. Its successor must not reach the disk before the new bytes.
			if err := w.syncData(w.length + int64(len(fresh))); err != nil {
				return 0, err
			}
		}
		if start < w.length {
			n := min(len(fresh), scheme.ChunkSize-int(w.length-start))
			w.sums, fresh = binary.BigEndian.AppendUint32(w.sums, scheme.Extend(w.tail, fresh[:n])), fresh[n:]
		}
		if sums != nil {
			w.sums = append(w.sums, sums[int64(len(sums))-scheme.SumsLen(int64(len(fresh))):]...)
		} else {
			w.sums = scheme.Append(w.sums, fresh)
		}
		tail = binary.BigEndian.Uint32(w.sums[len(w.sums)-scheme.Width():])
	}
	_, err = w.files.meta.WriteAt(w.sums, at)
	return tail, err
}

// Acknowledge shows readers the first length bytes, which the whole pipeline now holds.
func (w *Writer) Acknowledge(length int64) {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.replica.visible = max(w.replica.visible, min(length, w.replica.length))
}

// Close lets go of the replica. One that was not finalized stays open for recovery, and an unfinished copy is dropped.
func (w *Writer) Close() {
	s, r := w.store, w.replica
	w.files.release()
	if w.direct.file != nil {
		_ = w.direct.file.Close()
	}
	w.spend(w.reserved)
	r.change.Lock()
	defer r.change.Unlock()
	if r.state == incoming {
		s.dropCopy(r.place())
	}
	s.mu.Lock()
	if r.writer = nil; r.state == event.Writing {
		s.announce(r)
	}
	s.mu.Unlock()
	close(w.closed)
}

func (w *Writer) spend(bytes int64) {
	w.reserved -= bytes
	w.replica.volume.promised.Add(-bytes)
}

func (w *Writer) timed(what string, began time.Time, err error) error {
	options, v := &w.store.options, w.replica.volume
	now, timer := options.Clock.Now(), &w.store.writes
	if what == "sync" {
		timer = &w.store.syncs
	}
	timer.Observe(began, now)
	took := now.Sub(began)
	w.store.latency.Observe(v, took)
	if took > options.SlowIO {
		options.Log.Warn("slow "+what+" to disk", "block", w.replica.id, "volume", v.path, "took", took)
	}
	return blockError(w.replica.id, v.noteError(err))
}
