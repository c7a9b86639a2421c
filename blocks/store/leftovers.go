package store

import (
	"errors"
	"io/fs"

	"github.com/tuskfs/tuskfs/blocks/event"
)

// An I/O error can leave a replica's files where they should not be. The store keeps track of them until the disk
// works again, so that they neither fill the volume nor stand in the way of the block's next replica.

// stray notes that a locked replica's files may be at another place.
func (s *Store) stray(r *replica, at place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.strayed, s.strays[r] = true, append(s.strays[r], at)
}

// gather brings a locked replica's files back to its own place.
func (s *Store) gather(r *replica) error {
	if !r.strayed {
		return nil
	}
	s.mu.Lock()
	strays := s.strays[r]
	s.mu.Unlock()
	home := r.place()
	for _, at := range strays {
		for _, name := range at.movesTo(home) {
			if err := s.options.Disk.Rename(name.from, name.to); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return r.volume.noteError(err)
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.strayed = false
	delete(s.strays, r)
	return nil
}

// discard removes a locked replica. If its files will not go, it stays listed as corrupt, and the NameNode asks again.
func (s *Store) discard(r *replica) error {
	// The files go first, so that a new replica of the block never meets them.
	err := s.unlink(r)
	if err == nil {
		s.forget(r)
		return nil
	}
	if r.state == incoming {
		s.stray(r, r.place())
	}
	s.uncache(r)
	s.mu.Lock()
	if r.corrupt = true; r.state == incoming {
		r.state = event.Reloaded
	}
	s.announce(r)
	writer := r.writer
	s.mu.Unlock()
	if writer != nil {
		writer.stop()
	}
	return r.volume.noteError(err)
}

// dropCopy removes an unfinished copy, or leaves that to the next check of the volumes. Its data file goes last, since
// that is what keeps another copy of the block from starting.
func (s *Store) dropCopy(at place) {
	if s.remove(at.meta) != nil || s.remove(at.data) != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.litter = append(s.litter, at)
	}
}

func (s *Store) sweep() {
	s.mu.Lock()
	litter := s.litter
	s.litter = nil
	s.mu.Unlock()
	for _, at := range litter {
		s.dropCopy(at)
	}
}
