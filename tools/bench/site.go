package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	mebibyte   = 1 << 20
	smallBytes = 4 << 10
	listed     = 100 // Files in each folder of the tree.
	fillers    = 32
)

// A scale is how much the workloads have to read.
type scale struct{ folders, smallFiles, bigMiB int }

var fullScale = scale{folders: 100, smallFiles: 500, bigMiB: 256}

// A site is a folder of the cluster that belongs to one run.
type site struct {
	options  client.Options
	client   *client.Client
	observed *client.Client // It reads from an observer. Nil until a workload needs it.
	dir      string
	data     []byte // One MiB.
	filled   map[*fixture]bool
	rounds   int
	bigMiB   int

	treeFiles, smallFiles []string
}

func openSite(ctx context.Context, options client.Options, parent string, size scale) (s *site, err error) {
	options.ObserverReads = false
	s = &site{options: options, dir: path.Join(parent, "tuskfs-bench-"+rand.Text()[:8]), data: make([]byte, mebibyte), filled: map[*fixture]bool{}}
	s.bigMiB = size.bigMiB
	rand.Read(s.data)
	for n := range size.folders * listed {
		s.treeFiles = append(s.treeFiles, fmt.Sprintf("%s/db/table/day=%d/part-%d", s.dir, n/listed, n%listed))
	}
	for n := range size.smallFiles {
		s.smallFiles = append(s.smallFiles, fmt.Sprintf("%s/small/part-%d", s.dir, n))
	}
	if s.client, err = client.New(options); err != nil {
		return nil, err
	}
	if err := s.client.MkdirAll(ctx, s.dir, 0o700); err != nil {
		return nil, errors.Join(err, s.client.Close())
	}
	return s, nil
}

// close runs after Ctrl-C too.
func (s *site) close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	err := errors.Join(s.purge(ctx), s.client.RemoveAll(ctx, s.dir), s.purge(ctx), s.client.Close())
	if s.observed != nil {
		err = errors.Join(err, s.observed.Close())
	}
	return err
}

// purge keeps what the run deleted from being held for undelete, where it would push out what users may want back.
func (s *site) purge(ctx context.Context) error {
	if _, err := s.client.PurgeDeleted(ctx, s.dir); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// A fixture is files that workloads read, which the first of them makes.
type fixture struct {
	fill func(context.Context, *site) error
}

var (
	tree  = &fixture{func(ctx context.Context, s *site) error { return s.writeAll(ctx, s.treeFiles, nil) }}
	small = &fixture{func(ctx context.Context, s *site) error { return s.writeAll(ctx, s.smallFiles, s.data[:smallBytes]) }}
	big   = &fixture{func(ctx context.Context, s *site) error {
		w, err := s.client.Create(ctx, s.dir+"/big", client.CreateOptions{})
		if err != nil {
			return err
		}
		for i := 0; i < s.bigMiB && err == nil; i++ {
			_, err = w.Write(s.data)
		}
		return errors.Join(err, w.Close())
	}}
)

func (s *site) writeAll(ctx context.Context, names []string, data []byte) error {
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(fillers)
	for _, name := range names {
		writers.Go(func() error { return s.client.WriteFile(ctx, name, data) })
	}
	return writers.Wait()
}

func (s *site) prepare(ctx context.Context, w workload) error {
	if w.reads != nil && !s.filled[w.reads] {
		if err := w.reads.fill(ctx, s); err != nil {
			return err
		}
		s.filled[w.reads] = true
	}
	if !w.observes {
		return nil
	}
	if s.observed == nil {
		if err := s.observe(ctx); err != nil {
			return err
		}
	}
	return s.observed.Msync(ctx)
}

// observe refuses a cluster with no observer, since the client would quietly read from the active.
func (s *site) observe(ctx context.Context) (err error) {
	if !slices.ContainsFunc(s.options.NameNodes, func(address string) bool {
		status, err := s.client.NameNode(address).Status(ctx)
		return err == nil && status.Role == client.Observer
	}) {
		return errors.New("none of the NameNodes is an observer")
	}
	options := s.options
	options.ObserverReads = true
	s.observed, err = client.New(options)
	return err
}
