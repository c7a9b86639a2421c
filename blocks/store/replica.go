package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// incoming is the state of a copy on its way in, which nobody else knows of.
const incoming event.ReplicaState = 0

// A replica's fields are guarded by Store.mu. Changing stamp, fence, state or writer also takes change, so either
// lock is enough to read those.
type replica struct {
	id     edit.BlockID
	volume *volume
	change sync.Mutex // Held while its files are opened, renamed, cut or removed. Taken before Store.mu.

	stamp   edit.Stamp
	fence   edit.Stamp // The stamp of the block recovery under way, or 0.
	length  int64      // Bytes verified and written here.
	visible int64      // Bytes that the pipeline acknowledged. Invariant: visible <= length.
	writer  *Writer
	tail    uint32 // The last chunk's CRC. It outranks the one on disk, which a writer may be replacing.
	hasTail bool
	version uint32 // Rises with every change that is published.
	state   event.ReplicaState
	corrupt bool
	strayed bool // Its files may be at the places in Store.strays.
}

func (r *replica) describe() event.Replica {
	described := event.Replica{Block: edit.Block{ID: r.id, Stamp: r.stamp, Length: r.length}, State: r.state}
	if r.corrupt {
		described.State = event.Corrupt
	}
	return described
}

// footprint is the space that a replica takes with the usual checksums.
func footprint(length int64) int64 {
	if length == 0 {
		return 0
	}
	return length + headerLen + checksum.Default.SumsLen(length)
}

// resize sets the length and the last chunk's CRC together. The caller holds Store.mu.
func (r *replica) resize(length int64, tail uint32) {
	if r.state != incoming && r.state != event.Deleted {
		r.volume.used += footprint(length) - footprint(r.length)
	}
	r.length, r.visible, r.tail, r.hasTail = length, min(r.visible, length), tail, true
}

// A place is where a replica's two files are.
type place struct{ folder, data, meta string }

func dataName(id edit.BlockID) string { return "blk_" + strconv.FormatUint(uint64(id), 10) }

func placeIn(folder string, id edit.BlockID, stamp edit.Stamp) place {
	data := folder + string(filepath.Separator) + dataName(id)
	return place{folder, data, data + "_" + strconv.FormatUint(uint64(stamp), 10) + metaSuffix}
}

type renaming struct{ from, to string }

// movesTo lists the files whose names differ at the other place.
func (p place) movesTo(other place) []renaming {
	return slices.DeleteFunc([]renaming{{p.meta, other.meta}, {p.data, other.data}}, func(r renaming) bool { return r.from == r.to })
}

func (r *replica) place() place { return placeIn(r.volume.folder(r.state, r.id), r.id, r.stamp) }

// lock finds a replica and takes its change lock.
func (s *Store) lock(id edit.BlockID) (*replica, error) {
	for {
		s.mu.Lock()
		r := s.replicas[id]
		s.mu.Unlock()
		if r == nil {
			return nil, ErrNotFound
		}
		if r.change.Lock(); r.state != event.Deleted {
			return r, nil
		}
		r.change.Unlock()
	}
}

// seize locks a replica that has no writer, and stops one that it finds. check runs first, holding Store.mu, so that a
// superseded caller never disturbs its successor.
func (s *Store) seize(ctx context.Context, id edit.BlockID, check func(*replica) error) (*replica, error) {
	for {
		r, err := s.lock(id)
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		old, err := r.writer, check(r)
		s.mu.Unlock()
		if old == nil && err == nil {
			return r, nil
		}
		r.change.Unlock()
		if err == nil {
			err = s.await(ctx, old)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *Store) await(ctx context.Context, old *Writer) error {
	old.stop()
	patience := s.options.Clock.NewTimer(s.options.StopTimeout)
	defer patience.Stop()
	select {
	case <-old.closed:
		return nil
	case <-patience.C():
		return fmt.Errorf("its writer did not stop within %v", s.options.StopTimeout)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// admit lists a replica, unless its block has one or its volume has failed. The caller holds mu.
func (s *Store) admit(r *replica) error {
	if s.replicas[r.id] != nil {
		return fs.ErrExist
	}
	if r.volume.failure != nil {
		return r.volume.failure
	}
	s.replicas[r.id] = r
	r.volume.used += footprint(r.length)
	return nil
}

// announce publishes a replica's condition. The caller holds mu, which keeps events in order.
func (s *Store) announce(r *replica) {
	r.version++
	s.options.Publish(r.describe())
}

// forget takes a locked replica off the list, and stops its writer. It leaves the files.
func (s *Store) forget(r *replica) {
	s.uncache(r)
	s.mu.Lock()
	delete(s.replicas, r.id)
	delete(s.strays, r)
	r.volume.used -= footprint(r.length)
	r.state, r.corrupt = event.Deleted, false
	s.announce(r)
	writer := r.writer
	s.mu.Unlock()
	if writer != nil {
		writer.stop()
	}
}

func (s *Store) unlink(r *replica) error {
	if err := s.gather(r); err != nil {
		return err
	}
	at := r.place()
	return errors.Join(s.remove(at.data), s.remove(at.meta))
}

func (s *Store) remove(path string) error {
	if err := s.options.Disk.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// move renames a locked replica's files for a new state and stamp, and publishes them once they are durable.
func (s *Store) move(r *replica, state event.ReplicaState, stamp edit.Stamp, durably bool) error {
	if err := s.rename(r, state, stamp, durably); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.state, r.stamp = state, stamp
	if state == event.Finalized {
		r.visible = r.length
	}
	s.announce(r)
	return nil
}

// rename puts the files back if it fails, now or at their next use. After a crash halfway, loading finds them in two
// folders, and takes the replica for an open one.
func (s *Store) rename(r *replica, state event.ReplicaState, stamp edit.Stamp, durably bool) (err error) {
	if err := s.gather(r); err != nil {
		return err
	}
	d := s.options.Disk
	from, to := r.place(), placeIn(r.volume.folder(state, r.id), r.id, stamp)
	if state == event.Finalized {
		if err := r.volume.makeFinalizedFolder(d, r.id); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil {
			s.stray(r, to)
			err = errors.Join(err, s.gather(r))
		}
	}()
	for _, name := range from.movesTo(to) {
		if err := d.Rename(name.from, name.to); err != nil {
			return r.volume.noteError(err)
		}
	}
	switch {
	case !durably:
		return nil
	case state == event.Finalized:
		return r.volume.noteError(r.volume.leafOf(r.id).sync(d, to.folder))
	}
	return r.volume.noteError(d.SyncDir(to.folder))
}
