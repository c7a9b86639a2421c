// Package store keeps a DataNode's replicas on its volumes, in Apache's layout:
//
//	VOLUME/current/VERSION                                  whose volume it is
//	VOLUME/current/POOL/current/rbw/                        open replicas
//	VOLUME/current/POOL/current/finalized/subdirA/subdirB/  finished replicas
//	VOLUME/current/POOL/tmp/                                copies on their way in
//
// A replica is two files. blk_ID holds the bytes, and blk_ID_STAMP.meta their checksums:
//
//	version 1 (2) | checksum type (1) | bytes per checksum (4) | a CRC for each chunk (4 each)
package store

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/latency"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/meter"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// The kinds of failure that callers tell apart.
var (
	ErrNotFound = errors.New("no such replica")
	ErrStale    = errors.New("superseded by a higher generation stamp")
	ErrCorrupt  = errors.New("corrupt replica")
	ErrFull     = errors.New("out of space")
)

// Options configure a Store.
type Options struct {
	Disk  disk.Disk
	Clock clock.Clock
	Log   *slog.Logger

	// Volumes are folders, one for each disk.
	Volumes []string
	// FailuresTolerated is how many volumes may fail before the store does.
	FailuresTolerated int
	// Reserved is how many bytes of each volume are left to other programs.
	Reserved int64
	// Balance sends more new replicas to emptier volumes. Without it, volumes take turns.
	Balance *Balance
	// BlockSize is the space set aside for a replica whose writer does not say how large it will be.
	BlockSize int64
	// SkipSyncOnClose finalizes a replica that was never synced without syncing it.
	SkipSyncOnClose bool
	// CacheWrites sends long streams through the page cache too.
	CacheWrites bool
	// SlowIO is how long a write or a sync may take without a warning.
	SlowIO time.Duration
	// StopTimeout is how long a recovery waits for a replica's old writer to let go.
	StopTimeout time.Duration

	// Publish hears every change of a replica's stamp or state after Open, in order. It must not block, or call the store.
	Publish func(event.Replica)
}

// A Store is safe for concurrent use. No disk access holds a lock that another replica needs.
type Store struct {
	options       Options
	volumes       []*volume
	turn          atomic.Uint64 // Rotates the choice of a volume.
	writes, syncs meter.Timer
	latency       latency.Tracker[*volume]
	suspect       chan edit.BlockID // Replicas to scan out of turn.

	saving   sync.Mutex
	identity atomic.Pointer[Identity]

	mu       sync.Mutex
	replicas map[edit.BlockID]*replica
	cache    map[*replica]*files
	strays   map[*replica][]place
	litter   []place // Unfinished copies that could not be removed.
}

// Open locks the volumes, formats the empty ones, and loads their replicas.
func Open(options Options) (*Store, error) {
	s := &Store{
		options:  options,
		suspect:  make(chan edit.BlockID, maxSuspects),
		replicas: map[edit.BlockID]*replica{},
		cache:    map[*replica]*files{},
		strays:   map[*replica][]place{},
	}
	err := s.mount()
	if err == nil {
		err = s.load()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close unlocks the volumes. Every Reader and Writer must be closed first.
func (s *Store) Close() (err error) {
	s.mu.Lock()
	cache := s.cache
	s.cache = map[*replica]*files{}
	s.mu.Unlock()
	for _, f := range cache {
		f.release()
	}
	for _, v := range s.volumes {
		if v.lock != nil {
			err = errors.Join(err, v.lock.Close())
		}
	}
	return err
}

// Replicas lists the replicas of all working volumes, in no order.
func (s *Store) Replicas() []event.Replica {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := make([]event.Replica, 0, len(s.replicas))
	for _, r := range s.replicas {
		if r.state != incoming { // It is being installed, and is published next.
			list = append(list, r.describe())
		}
	}
	return list
}

// VisibleLength is how much of a replica its pipeline has acknowledged.
func (s *Store) VisibleLength(block edit.Block) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := s.current(block)
	if err != nil {
		return 0, err
	}
	if r.corrupt && r.state != event.Finalized {
		return 0, blockError(r.id, ErrCorrupt)
	}
	return r.visible, nil
}

// Delete removes a replica, if the order covers it, and stops its writer.
func (s *Store) Delete(order event.Replica) error {
	r, err := s.lock(order.ID)
	if err != nil {
		return nil // It is gone already.
	}
	defer r.change.Unlock()
	s.mu.Lock()
	covered := order.Covers(r.describe())
	s.mu.Unlock()
	if !covered {
		return nil
	}
	return s.discard(r)
}

// current finds a replica that is no older than block. The caller holds mu.
func (s *Store) current(block edit.Block) (*replica, error) {
	r := s.replicas[block.ID]
	if r == nil {
		return nil, blockError(block.ID, ErrNotFound)
	}
	if r.stamp < block.Stamp {
		return nil, blockError(block.ID, fmt.Errorf("%w with stamp %d: this one has %d", ErrNotFound, block.Stamp, r.stamp))
	}
	return r, nil
}

func blockError(id edit.BlockID, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", dataName(id), err)
}
