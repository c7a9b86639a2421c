package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// helpers is how many calls at once prepare and check trials.
const helpers = 128

// A site is the two folders of a cluster that belong to one run. They are at its root, so that a path can be 2 deep.
type site struct {
	goClient
	shrink          int
	shared, scratch string // The first holds fixtures, and the second is emptied after each cell.
	hugeFile        *fixture
	filled          map[*fixture]bool
	trials          int
}

func newSite(c goClient, shrink int) *site {
	name := "/tuskfs-sweep-" + rand.Text()[:8]
	s := &site{goClient: c, shrink: shrink, shared: name + "-shared", scratch: name, filled: map[*fixture]bool{}}
	s.hugeFile = &fixture{path: s.shared + "/2GB", size: int64(s.large(2<<20)) * kilobyte}
	return s
}

func (s *site) large(size int) int { return max(2, size/s.shrink) }

// erase runs after Ctrl-C too. It leaves nothing for undelete, which would fill the disks and be repaired.
func (s *site) erase(ctx context.Context, folder string) error {
	ctx = context.WithoutCancel(ctx)
	if err := s.RemoveAll(ctx, folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := s.PurgeDeleted(ctx, folder); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// playAll plays scripts side by side, untimed.
func (s *site) playAll(ctx context.Context, scripts iter.Seq[[]call]) error {
	players, running := errgroup.WithContext(ctx)
	players.SetLimit(helpers)
	for script := range scripts {
		if running.Err() != nil {
			break
		}
		players.Go(func() error { return play(running, s, script...) })
	}
	return cmp.Or(players.Wait(), ctx.Err())
}

func (s *site) fill(ctx context.Context, f *fixture) error {
	if f == nil || s.filled[f] {
		return nil
	}
	if err := s.playAll(ctx, slices.Chunk(f.calls(), 1)); err != nil {
		return err
	}
	s.filled[f] = true
	return nil
}

// measure warms up for a length of time, and measures for as long. Preparing and checking use up that time, but are not counted.
func (s *site) measure(ctx context.Context, f feature, through driver, length time.Duration) (trials int, took time.Duration, err error) {
	if err := errors.Join(s.fill(ctx, f.needs), s.MkdirAll(ctx, s.scratch, 0o755)); err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, s.erase(ctx, s.scratch)) }()
	connections, each := max(f.connections, 1), 1
	if f.once || length == 0 {
		took, err = s.batch(ctx, f, through, connections, each)
		return connections, took, err
	}
	for range 2 {
		trials, took = 0, 0
		for end := time.Now().Add(length); trials == 0 || time.Now().Before(end); {
			began := time.Now()
			more, err := s.batch(ctx, f, through, connections, each)
			if err != nil {
				return 0, 0, err
			}
			trials, took = trials+connections*each, took+more
			if !f.alone && time.Since(began) < length/4 {
				each *= 2
			}
		}
	}
	return trials, took, nil
}

// batch runs so many trials on each connection.
func (s *site) batch(ctx context.Context, f feature, through driver, connections, each int) (time.Duration, error) {
	var before []call
	var after [][]call
	scripts := make([][]call, connections)
	for n := range connections * each {
		s.trials++
		t := f.trial(fmt.Sprint(s.scratch, "/t", s.trials))
		before = append(before, t.before...)
		scripts[n%connections] = append(scripts[n%connections], t.timed...)
		if t.after != nil {
			after = append(after, t.after)
		}
	}
	if err := s.playAll(ctx, slices.Chunk(before, 1)); err != nil {
		return 0, fmt.Errorf("preparing: %w", err)
	}
	took, err := through.run(ctx, scripts)
	if err != nil {
		return 0, err
	}
	return took, s.playAll(ctx, slices.Values(after))
}
