package store

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/singleflight"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// fanOut is how many folders each of the two levels below "finalized" has.
const fanOut = 32

// Balance is the policy that favours volumes with more space.
type Balance struct {
	// Threshold is how many bytes volumes may differ by and still count as equal.
	Threshold int64
	// Preference is the weight of an emptier volume, from 0.5 to 1. A fuller one has the rest.
	Preference float64
}

type volume struct {
	path     string
	id       string
	lock     io.Closer
	folders  atomic.Pointer[folders] // Nil until the DataNode has joined a cluster.
	leaves   [fanOut * fanOut]leaf
	promised atomic.Int64 // Bytes set aside for writers.
	doubted  atomic.Bool  // It gave an error since its last check.
	strikes  atomic.Int32 // Checks failed in a row.

	// Guarded by Store.mu.
	used    int64
	failure error
}

// A leaf is one folder of finalized replicas.
type leaf struct {
	made    atomic.Bool // It is known to be durable.
	syncing sync.Mutex
	waiting singleflight.Group // Those whose sync has not begun.
}

func (v *volume) leafOf(id edit.BlockID) *leaf { return &v.leaves[id>>16%fanOut*fanOut+id>>8%fanOut] }

// sync returns the result of a sync that began after the call. All who arrive during one sync share the next.
func (l *leaf) sync(d disk.Disk, folder string) error {
	_, err, _ := l.waiting.Do("", func() (any, error) {
		l.syncing.Lock()
		defer l.syncing.Unlock()
		l.waiting.Forget("")
		return nil, d.SyncDir(folder)
	})
	return err
}

type folders struct{ open, finalized, incoming string }

func (v *volume) folder(state event.ReplicaState, id edit.BlockID) string {
	switch state {
	case event.Finalized:
		const below = string(filepath.Separator) + "subdir"
		return v.folders.Load().finalized + below + strconv.Itoa(int(id>>16%fanOut)) + below + strconv.Itoa(int(id>>8%fanOut))
	case incoming:
		return v.folders.Load().incoming
	default:
		return v.folders.Load().open
	}
}

// makeFinalizedFolder syncs the parents itself: a folder that exists may be one that another writer has not synced yet.
func (v *volume) makeFinalizedFolder(d disk.Disk, id edit.BlockID) error {
	made := &v.leafOf(id).made
	if made.Load() {
		return nil
	}
	folder := v.folder(event.Finalized, id)
	if err := errors.Join(disk.MkdirAll(d, folder), d.SyncDir(filepath.Dir(folder)), d.SyncDir(v.folders.Load().finalized)); err != nil {
		return v.noteError(err)
	}
	made.Store(true)
	return nil
}

// noteError has the volume checked thoroughly, unless it is merely full.
func (v *volume) noteError(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	if err != nil {
		v.doubted.Store(true)
	}
	return err
}

// available is how many more bytes a volume can promise. It is negative if too many are promised, or on an error.
func (s *Store) available(v *volume) int64 {
	_, available := s.measure(v)
	return available
}

func (s *Store) measure(v *volume) (capacity, available int64) {
	promised := v.promised.Load() // First, so that bytes on their way from promised to written count twice, not never.
	space, err := s.options.Disk.Space(v.path)
	if v.noteError(err) != nil {
		return 0, -1
	}
	return max(0, space.Total-s.options.Reserved), space.Free - s.options.Reserved - promised
}

// choose picks a volume for a new replica, and sets the space aside.
func (s *Store) choose(space int64) (*volume, error) {
	candidates := slices.DeleteFunc(slices.Clone(s.volumes), func(v *volume) bool {
		return v.strikes.Load() > 0 || v.folders.Load() == nil
	})
	if len(candidates) == 0 {
		return nil, errors.New("no volume is working")
	}
	first := int(s.turn.Add(1) % uint64(len(candidates)))
	candidates = slices.Concat(candidates[first:], candidates[:first])
	if s.options.Balance != nil && len(candidates) > 1 {
		candidates = s.balance(candidates)
	}
	for _, v := range candidates {
		if v.promised.Add(space); s.available(v) >= 0 {
			return v, nil
		}
		v.promised.Add(-space)
	}
	return nil, fmt.Errorf("%w: no volume has %d bytes available", ErrFull, space)
}

// balance puts either the emptier or the fuller volumes first, by weighted chance.
func (s *Store) balance(volumes []*volume) []*volume {
	available := make([]int64, len(volumes))
	for i, v := range volumes {
		available[i] = s.available(v)
	}
	policy, least := s.options.Balance, slices.Min(available)
	var emptier, fuller []*volume
	for i, v := range volumes {
		if available[i] > least+policy.Threshold {
			emptier = append(emptier, v)
		} else {
			fuller = append(fuller, v)
		}
	}
	weight := float64(len(emptier)) * policy.Preference
	if rand.Float64()*(weight+float64(len(fuller))*(1-policy.Preference)) < weight {
		return append(emptier, fuller...)
	}
	return append(fuller, emptier...)
}

// Volumes describes every volume, failed ones too.
func (s *Store) Volumes() []event.Volume {
	slow := s.latency.Slow(s.options.Clock.Now(), s.options.SlowIO)
	described := make([]event.Volume, len(s.volumes))
	for i, v := range s.volumes {
		s.mu.Lock()
		described[i] = event.Volume{ID: v.id, Path: v.path, Used: v.used, Failed: v.failure != nil, Slow: slices.Contains(slow, v)}
		s.mu.Unlock()
		if !described[i].Failed {
			capacity, available := s.measure(v)
			described[i].Capacity = capacity
			if v.strikes.Load() == 0 {
				described[i].Remaining = max(0, available)
			}
		}
	}
	return described
}
