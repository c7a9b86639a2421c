package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// maxCached is how many replicas keep their files open between reads.
const maxCached = 512

// A Reader shows a replica as of one moment: its stamp, length and last checksum belong together, whatever is
// appended meanwhile.
type Reader struct {
	event.Replica
	Visible int64
	Scheme  checksum.Scheme

	store   *Store
	replica *replica
	files   *files
	tail    uint32
}

// Read opens a replica whose stamp is at least block's.
func (s *Store) Read(block edit.Block) (*Reader, error) {
	s.mu.Lock()
	r, err := s.current(block)
	if f := s.cache[r]; f != nil {
		defer s.mu.Unlock()
		f.users.Add(1)
		return s.snapshot(r, f), nil
	}
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if r.change.Lock(); r.state == event.Deleted {
		r.change.Unlock()
		return nil, blockError(r.id, ErrNotFound)
	}
	defer r.change.Unlock()
	reader, err := s.open(r, os.O_RDONLY)
	if err != nil {
		return nil, s.readFailed(r, err)
	}
	if reader.Length > 0 { // An empty replica has not settled on a scheme.
		s.keepOpen(r, reader.files)
	}
	return reader, nil
}

// open gives a locked replica's files, past the cache.
func (s *Store) open(r *replica, flag int) (*Reader, error) {
	if err := s.gather(r); err != nil {
		return nil, err
	}
	f, err := openFiles(s.options.Disk, r.place(), flag)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	reader, hasTail := s.snapshot(r, f), r.hasTail
	s.mu.Unlock()
	err = f.inspect(reader.Length, r.state == event.Finalized)
	if err == nil && !hasTail {
		if reader.tail, err = f.readTail(reader.Length); err == nil {
			s.mu.Lock()
			r.resize(reader.Length, reader.tail)
			s.mu.Unlock()
		}
	}
	if err != nil {
		f.release()
		return nil, err
	}
	reader.Scheme = f.scheme
	return reader, nil
}

// snapshot takes over one use of f. The caller holds mu.
func (s *Store) snapshot(r *replica, f *files) *Reader {
	return &Reader{
		Replica: r.describe(), Visible: r.visible, Scheme: f.scheme,
		store: s, replica: r, files: f, tail: r.tail,
	}
}

// keepOpen caches a locked replica's files, in place of a random other's.
func (s *Store) keepOpen(r *replica, f *files) {
	s.mu.Lock()
	evicted := s.cache[r]
	if evicted == nil && len(s.cache) >= maxCached {
		for other, files := range s.cache {
			evicted = files
			delete(s.cache, other)
			break
		}
	}
	f.users.Add(1)
	s.cache[r] = f
	s.mu.Unlock()
	if evicted != nil {
		evicted.release()
	}
}

func (s *Store) uncache(r *replica) {
	s.mu.Lock()
	f := s.cache[r]
	delete(s.cache, r)
	s.mu.Unlock()
	if f != nil {
		f.release()
	}
}

// readFailed leaves the verdict to the scanner and the volume check: the failure may come from a race.
func (s *Store) readFailed(r *replica, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrCorrupt) || errors.Is(err, fs.ErrNotExist) {
		s.Suspect(r.id)
	}
	return blockError(r.id, r.volume.noteError(err))
}

// ReadSums gives the checksums of n bytes at offset. Both ends lie between chunks, or at the replica's end.
func (r *Reader) ReadSums(dst []byte, offset, n int64) ([]byte, error) {
	dst, err := r.readSums(dst, offset, n)
	return dst, r.store.readFailed(r.replica, err)
}

func (r *Reader) readSums(dst []byte, offset, n int64) ([]byte, error) {
	dst = dst[:r.Scheme.SumsLen(n)]
	stored := dst
	if len(dst) > 0 && offset+n == r.Length {
		stored = dst[:len(dst)-r.Scheme.Width()]
		binary.BigEndian.PutUint32(dst[len(stored):], r.tail)
	}
	return dst, readFull(r.files.meta, stored, r.files.slot(offset))
}

// ReadData fills dst from offset on, without verifying it.
func (r *Reader) ReadData(dst []byte, offset int64) error {
	return r.store.readFailed(r.replica, readFull(r.files.data, dst, offset))
}

// SendData writes head, and n bytes from offset on, to w, by sendfile where it can.
func (r *Reader) SendData(w io.Writer, head []byte, offset, n int64) error {
	err := disk.Send(w, head, r.files.data, offset, n)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		r.store.Suspect(r.ID)
	}
	return err
}

// PrefixCRC gives the CRC of the last chunk of the replica's first length bytes. It verifies the whole chunk first, so
// that damage never gets a fresh checksum.
func (r *Reader) PrefixCRC(length int64) (uint32, error) {
	if length == 0 {
		return 0, nil
	}
	start := r.Scheme.ChunkStart(length - 1)
	chunk := make([]byte, min(int64(r.Scheme.ChunkSize), r.Length-start))
	if err := r.readVerified(chunk, make([]byte, r.Scheme.Width()), start); err != nil {
		return 0, r.store.readFailed(r.replica, err)
	}
	return r.Scheme.Extend(0, chunk[:length-start]), nil
}

func (r *Reader) readVerified(data, sums []byte, offset int64) error {
	sums, err := r.readSums(sums, offset, int64(len(data)))
	if err == nil {
		err = readFull(r.files.data, data, offset)
	}
	if err != nil {
		return err
	}
	if err := r.Scheme.Verify(data, sums, offset); err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return nil
}

// Close ends the read.
func (r *Reader) Close() { r.files.release() }
