package store

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// BeginRecovery stops a replica's writer, and from then on refuses every stamp up to this one. It describes the
// replica, with the state Deleted if there surely is none.
func (s *Store) BeginRecovery(ctx context.Context, id edit.BlockID, stamp edit.Stamp) (event.Replica, error) {
	r, err := s.seize(ctx, id, func(r *replica) error {
		if held := max(r.stamp, r.fence); stamp < held {
			return fmt.Errorf("recovery %d is %w, %d", stamp, ErrStale, held)
		}
		return nil
	})
	if errors.Is(err, ErrNotFound) {
		if failures := s.failures(); len(failures) > 0 {
			return event.Replica{}, blockError(id, fmt.Errorf("it may be on a failed volume: %w", errors.Join(failures...)))
		}
		return event.Replica{Block: edit.Block{ID: id}, State: event.Deleted}, nil
	}
	if err != nil {
		return event.Replica{}, blockError(id, err)
	}
	defer r.change.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	r.fence = stamp
	return r.describe(), nil
}

// FinishRecovery cuts a replica to the block's length, gives it the block's stamp, and finalizes it, durably. It fails
// unless the last BeginRecovery named that stamp.
func (s *Store) FinishRecovery(ctx context.Context, block edit.Block) error {
	r, err := s.seize(ctx, block.ID, func(r *replica) error {
		if r.fence != block.Stamp {
			return fmt.Errorf("recovery %d was not begun, or is %w", block.Stamp, ErrStale)
		}
		if block.Length < 0 || block.Length > r.length {
			return fmt.Errorf("cannot cut %d bytes to %d", r.length, block.Length)
		}
		return nil
	})
	if err != nil {
		return blockError(block.ID, err)
	}
	defer r.change.Unlock()
	if err := s.cut(r, block.Length); err != nil {
		return err
	}
	if err := s.move(r, event.Finalized, block.Stamp, true); err != nil {
		return blockError(r.id, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.fence = 0
	return nil
}

func (s *Store) cut(r *replica, length int64) error {
	old, err := s.open(r, os.O_RDWR)
	if err != nil {
		return s.readFailed(r, err)
	}
	defer old.Close()
	tail, err := old.PrefixCRC(length)
	if err != nil {
		return err
	}
	if r.state == event.Finalized && length < old.Length {
		// Only open replicas are salvaged after a crash.
		if err := s.move(r, event.Reloaded, r.stamp, true); err != nil {
			return blockError(r.id, err)
		}
	}
	s.uncache(r)
	s.mu.Lock()
	r.resize(length, tail)
	r.version++
	s.mu.Unlock()
	return blockError(r.id, r.volume.noteError(old.files.cut(length, tail)))
}
