package store

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/time/rate"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// maxSuspects is how many replicas may wait to be verified out of turn. Further ones wait for the next read or scan.
const maxSuspects = 1024

// Suspect has a replica verified soon, by VerifySuspects.
func (s *Store) Suspect(id edit.BlockID) {
	select {
	case s.suspect <- id:
	default:
	}
}

// VerifySuspects runs until ctx ends.
func (s *Store) VerifySuspects(ctx context.Context) {
	for {
		select {
		case id := <-s.suspect:
			s.logScan(s.verify(ctx, id, nil, false))
		case <-ctx.Done():
			return
		}
	}
}

// Scan verifies every finalized replica once a period, reading bytesPerSecond for each volume, until ctx ends.
// The order is random, so that a DataNode that restarts often still reaches them all.
func (s *Store) Scan(ctx context.Context, period time.Duration, bytesPerSecond int64) {
	volumes := len(s.volumes)
	limiter := rate.NewLimiter(rate.Limit(bytesPerSecond)*rate.Limit(volumes), stride)
	pace := func(n int) error {
		now := s.options.Clock.Now()
		return clock.Sleep(ctx, s.options.Clock, limiter.ReserveN(now, min(n, stride)).DelayFrom(now))
	}
	round := func() {
		replicas := s.Replicas()
		rand.Shuffle(len(replicas), func(i, j int) { replicas[i], replicas[j] = replicas[j], replicas[i] })
		for _, r := range replicas {
			// Opening a replica costs a seek, however small it is.
			if r.State == event.Finalized && pace(stride/4) == nil {
				s.logScan(s.verify(ctx, r.ID, pace, false))
			}
		}
	}
	round()
	clock.Every(ctx, s.options.Clock, period, round)
}

func (s *Store) logScan(err error) {
	if err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, context.Canceled) {
		s.options.Log.Warn("a replica could not be verified", "error", err)
	}
}

// Verify checks a replica against its checksums, and publishes its state even if that has not changed.
func (s *Store) Verify(ctx context.Context, id edit.BlockID) error {
	err := s.verify(ctx, id, nil, true)
	if errors.Is(err, ErrNotFound) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.replicas[id] == nil {
			s.options.Publish(event.Replica{Block: edit.Block{ID: id}, State: event.Deleted})
		}
		return nil
	}
	return err
}

// verify fails if it reaches no verdict. Only proof condemns a replica: never a race, an I/O error or an absent volume.
func (s *Store) verify(ctx context.Context, id edit.BlockID, pace func(int) error, announce bool) error {
	r, err := s.lock(id)
	if err != nil {
		return blockError(id, err)
	}
	s.mu.Lock()
	version := r.version
	if r.state == event.Finalized {
		r.hasTail = false // The stored one is to be verified too.
	}
	s.mu.Unlock()
	s.uncache(r)
	reader, err := s.open(r, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) && s.isMissing(r) {
		err = errors.Join(ErrCorrupt, err)
	}
	r.change.Unlock()
	if err == nil {
		err = reader.verifyAll(ctx, pace)
		reader.Close()
	}
	corrupt := errors.Is(err, ErrCorrupt)
	if err != nil && !corrupt {
		return blockError(id, r.volume.noteError(err))
	}
	r.change.Lock()
	defer r.change.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.version == version && (r.corrupt != corrupt || announce) {
		if r.corrupt = corrupt; corrupt {
			s.options.Log.Warn("a replica is corrupt", "block", id, "volume", r.volume.path, "error", err)
		}
		s.announce(r)
	}
	return nil
}

// isMissing tells a file that is gone from one whose volume is away: the volume must be there before and after.
func (s *Store) isMissing(r *replica) bool {
	has := func(name string) error {
		_, err := s.options.Disk.Stat(name)
		return err
	}
	at, witness := r.place(), r.volume.versionFile()
	return has(witness) == nil && errors.Is(errors.Join(has(at.data), has(at.meta)), fs.ErrNotExist) && has(witness) == nil
}

func (r *Reader) verifyAll(ctx context.Context, pace func(int) error) error {
	data, sums := strideBuffers(r.Scheme, r.Length)
	for offset := int64(0); offset < r.Length; offset += int64(len(data)) {
		data = data[:min(int64(len(data)), r.Length-offset)]
		err := ctx.Err()
		if err == nil && pace != nil {
			err = pace(len(data))
		}
		if err == nil {
			err = r.readVerified(data, sums, offset)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
