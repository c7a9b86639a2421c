package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// maxReservation bounds the size that a writer may announce, far above any disk, so that sums of sizes cannot overflow.
const maxReservation = 1 << 50

// Write describes a writer.
type Write struct {
	// Block has the stamp to write under, and the length that the replica may grow to, if the writer says.
	Block  edit.Block
	Scheme checksum.Scheme
	// Stop must make the writer close soon, and must not wait for that. It is called when the replica is taken over.
	Stop func()
}

// Resume says which replica a writer expects to go on with.
type Resume struct {
	Stamp                edit.Stamp // The lowest that it may have.
	MinLength, MaxLength int64
	Finalized            bool // It must be.
}

// Create starts a new replica, which is published when its writer ends. A client whose set-up failed may create it again, with a higher stamp.
func (s *Store) Create(ctx context.Context, write Write) (*Writer, error) {
	w, err := s.newWriter(write, event.Writing)
	if err != nil {
		return nil, blockError(write.Block.ID, err)
	}
	r := w.replica
	r.change.Lock()
	defer r.change.Unlock()
	s.mu.Lock()
	err = s.admit(r)
	s.mu.Unlock()
	if err != nil {
		w.spend(w.reserved)
		if errors.Is(err, fs.ErrExist) {
			return s.Reopen(ctx, write, Resume{})
		}
		return nil, blockError(r.id, err)
	}
	if err := w.createFiles(); err != nil {
		if errors.Is(err, fs.ErrExist) {
			s.forget(r) // The files are not ours.
			return nil, err
		}
		return nil, errors.Join(err, s.discard(r))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.writer = w
	return w, nil
}

// newWriter sets space aside for a new replica, which is not listed yet and has no files.
func (s *Store) newWriter(write Write, state event.ReplicaState) (*Writer, error) {
	space := s.spaceFor(write, 0)
	v, err := s.choose(space)
	if err != nil {
		return nil, err
	}
	r := &replica{id: write.Block.ID, volume: v, stamp: write.Block.Stamp, state: state, hasTail: true}
	return s.writerOf(r, write, space), nil
}

func (s *Store) writerOf(r *replica, write Write, reserved int64) *Writer {
	return &Writer{store: s, replica: r, given: write.Scheme, stop: write.Stop, closed: make(chan struct{}), reserved: reserved}
}

// spaceFor is what a replica of the given length may still need, with its checksums.
func (s *Store) spaceFor(write Write, length int64) int64 {
	size := min(write.Block.Length, maxReservation)
	if size <= length {
		size = max(length, s.options.BlockSize)
	}
	return size - length + write.Scheme.SumsLen(size-length) + headerLen
}

func (w *Writer) createFiles() (err error) {
	r := w.replica
	if w.files, err = openFiles(w.store.options.Disk, r.place(), os.O_RDWR|os.O_CREATE|os.O_EXCL); err != nil {
		w.spend(w.reserved)
		if !errors.Is(err, fs.ErrExist) {
			err = r.volume.noteError(err)
		}
		return blockError(r.id, err)
	}
	w.files.scheme = w.given
	return nil
}

// Reopen takes a replica over from its writer, if any, to append to it or to recover its pipeline. It keeps all the
// bytes that it has, acknowledged or not, and gives it the writer's stamp.
func (s *Store) Reopen(ctx context.Context, write Write, want Resume) (*Writer, error) {
	check := func(r *replica) error { return r.mayResume(write.Block.Stamp, want) }
	r, err := s.seize(ctx, write.Block.ID, check)
	if err != nil {
		return nil, blockError(write.Block.ID, err)
	}
	defer r.change.Unlock()
	w, err := s.reopen(r, write, want)
	return w, blockError(r.id, err)
}

func (r *replica) mayResume(stamp edit.Stamp, want Resume) error {
	switch {
	case stamp < r.stamp || stamp <= r.fence:
		return fmt.Errorf("stamp %d is %w, %d", stamp, ErrStale, max(r.stamp, r.fence))
	case r.stamp < want.Stamp:
		return fmt.Errorf("%w with stamp %d: this one has %d", ErrNotFound, want.Stamp, r.stamp)
	case r.corrupt:
		return ErrCorrupt
	case want.Finalized && r.state != event.Finalized:
		return errors.New("cannot append to a replica that is not finalized")
	case r.length > want.MaxLength || r.length < want.MinLength && r.writer == nil:
		return fmt.Errorf("the replica exists with %d bytes, where %d to %d are expected", r.length, want.MinLength, want.MaxLength)
	}
	return nil
}

func (s *Store) reopen(r *replica, write Write, want Resume) (*Writer, error) {
	old, err := s.open(r, os.O_RDWR)
	if err != nil {
		return nil, s.readFailed(r, err)
	}
	w := s.writerOf(r, write, s.spaceFor(write, old.Length))
	w.files, w.length, w.tail, w.synced, w.started, w.named = old.files, old.Length, old.tail, old.Length, old.Length, true
	if w.length == 0 {
		w.files.scheme = w.given
	}
	// A recovery goes ahead on a full volume: its data may well fit, and its space was set aside once.
	if r.volume.promised.Add(w.reserved); want.Finalized && s.available(r.volume) < 0 {
		err = fmt.Errorf("%w: volume %s cannot take %d more bytes", ErrFull, r.volume.path, w.reserved)
	}
	if err == nil && (r.state != event.Finalized || s.options.SkipSyncOnClose) {
		err = r.volume.noteError(w.files.cut(w.length, w.tail))
	}
	if err == nil {
		err = s.move(r, event.Writing, write.Block.Stamp, true)
	}
	if err != nil {
		w.spend(w.reserved)
		w.files.release()
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.writer, r.fence, r.visible = w, 0, max(r.visible, want.MinLength)
	return w, nil
}

// Receive starts a copy of another DataNode's replica. Nobody sees it before Install.
func (s *Store) Receive(write Write) (*Writer, error) {
	w, err := s.newWriter(write, incoming)
	if err != nil {
		return nil, blockError(write.Block.ID, err)
	}
	if err := w.createFiles(); err != nil {
		if !errors.Is(err, fs.ErrExist) {
			s.dropCopy(w.replica.place())
		}
		return nil, err
	}
	return w, nil
}

// Install makes a whole copy the block's replica, as Finalized or Writing. Only now does an older one make way.
func (w *Writer) Install(ctx context.Context, state event.ReplicaState) error {
	if err := w.seal(true); err != nil {
		return err
	}
	s, r := w.store, w.replica
	old, err := s.seize(ctx, r.id, func(old *replica) error {
		if r.stamp < max(old.stamp, old.fence) || r.stamp == old.stamp && old.writer != nil {
			return fmt.Errorf("a copy with stamp %d is %w or a writer", r.stamp, ErrStale)
		}
		return nil
	})
	if err == nil {
		err = s.discard(old)
		old.change.Unlock()
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		return blockError(r.id, err)
	}
	r.change.Lock()
	defer r.change.Unlock()
	s.mu.Lock()
	err = s.admit(r)
	s.mu.Unlock()
	if err != nil {
		return blockError(r.id, err)
	}
	if err = s.move(r, state, r.stamp, true); err != nil {
		err = errors.Join(err, s.discard(r))
	}
	return blockError(r.id, err)
}
