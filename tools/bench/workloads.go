package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path"
	"strconv"

	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	preadBytes       = 64 << 10
	entriesPerFolder = 1000
)

type workload struct {
	reads    *fixture
	observes bool
	// start makes one thread's worker, which may use the path own and all below it.
	start func(ctx context.Context, s *site, own string) (worker, error)
}

type worker struct {
	step  func(n int) error
	close func() error // May be nil.
}

var workloads = map[string]workload{
	"stat":               {reads: tree, start: each(func(t thread, _ int) error { return t.stat(t.client) })},
	"observer-stat":      {reads: tree, observes: true, start: each(func(t thread, _ int) error { return t.stat(t.observed) })},
	"list":               {reads: tree, start: each(list)},
	"locate":             {reads: small, start: each(locate)},
	"mkdir":              {start: each(func(t thread, n int) error { return t.client.MkdirAll(t.ctx, t.fresh("/dir-", n), 0o755) })},
	"create":             {start: each(func(t thread, n int) error { return t.client.WriteFile(t.ctx, t.fresh("/part-", n), nil) })},
	"rename":             {start: renames},
	"write-then-observe": {observes: true, start: each(writeThenObserve)},
	"write-small": {start: each(func(t thread, n int) error {
		return t.client.WriteFile(t.ctx, t.fresh("/part-", n), t.data[:smallBytes])
	})},
	"read-small": {reads: small, start: each(readSmall)},
	"write":      {start: appends(mebibyte, func(*client.Writer) error { return nil })},
	"hflush":     {start: appends(smallBytes, (*client.Writer).Flush)},
	"hsync":      {start: appends(smallBytes, (*client.Writer).Sync)},
	"read":       {reads: big, start: reads(readNext)},
	"pread":      {reads: big, start: reads(readAnywhere)},
}

// A thread is what a step works with.
type thread struct {
	*site
	ctx context.Context
	own string
}

// each makes a workload of a step that keeps nothing open.
func each(step func(t thread, n int) error) func(context.Context, *site, string) (worker, error) {
	return func(ctx context.Context, s *site, own string) (worker, error) {
		return worker{step: func(n int) error { return step(thread{s, ctx, own}, n) }}, nil
	}
}

func expect(err error, right bool, what string) error {
	if err == nil && !right {
		return fmt.Errorf("wrong answer for %s", what)
	}
	return err
}

func anyOf(names []string) string { return names[rand.IntN(len(names))] }

func (t thread) fresh(prefix string, n int) string {
	return t.own + "/" + strconv.Itoa(n/entriesPerFolder) + prefix + strconv.Itoa(n)
}

func (t thread) stat(c *client.Client) error {
	name := anyOf(t.treeFiles)
	status, err := c.Stat(t.ctx, name)
	return expect(err, !status.IsDir && status.Size == 0, name)
}

func list(t thread, _ int) error {
	name := path.Dir(anyOf(t.treeFiles))
	entries, err := t.client.ReadDir(t.ctx, name)
	return expect(err, len(entries) == listed, name)
}

func locate(t thread, _ int) error {
	name := anyOf(t.smallFiles)
	blocks, err := t.client.Blocks(t.ctx, name, 0, smallBytes)
	return expect(err, len(blocks) == 1 && blocks[0].Size == smallBytes && len(blocks[0].Nodes) > 0, name)
}

func readSmall(t thread, _ int) error {
	name := anyOf(t.smallFiles)
	data, err := t.client.ReadFile(t.ctx, name)
	return expect(err, bytes.Equal(data, t.data[:smallBytes]), name)
}

func writeThenObserve(t thread, n int) error {
	name := t.fresh("/dir-", n)
	if err := t.observed.MkdirAll(t.ctx, name, 0o755); err != nil {
		return err
	}
	status, err := t.observed.Stat(t.ctx, name)
	return expect(err, status.IsDir, name)
}

func renames(ctx context.Context, s *site, own string) (worker, error) {
	name := func(n int) string { return own + "/" + strconv.Itoa(n) }
	return worker{step: func(n int) error { return s.client.Rename(ctx, name(n), name(n+1)) }}, s.client.WriteFile(ctx, name(0), nil)
}

// appends writes one file, and begins it anew when it is as long as the big one, which bounds the space used.
func appends(size int, flush func(*client.Writer) error) func(context.Context, *site, string) (worker, error) {
	return func(ctx context.Context, s *site, own string) (worker, error) {
		var w *client.Writer
		var written int64
		finish := func() error {
			if w == nil {
				return nil
			}
			err := w.Close()
			if w = nil; err != nil {
				return err
			}
			status, err := s.client.Stat(ctx, own)
			return errors.Join(expect(err, status.Size == written, own), s.client.Remove(ctx, own), s.purge(ctx))
		}
		step := func(int) (err error) {
			if w == nil {
				if w, err = s.client.Create(ctx, own, client.CreateOptions{}); err != nil {
					return err
				}
				written = 0
			}
			if _, err := w.Write(s.data[:size]); err != nil {
				return err
			}
			if written += int64(size); written >= int64(s.bigMiB)*mebibyte {
				return finish()
			}
			return flush(w)
		}
		return worker{step, finish}, nil
	}
}

// reads opens the big file. A step returns where in the repeated MiB it read, and how much.
func reads(step func(r *client.Reader, buffer []byte, n int) (at, size int, err error)) func(context.Context, *site, string) (worker, error) {
	return func(ctx context.Context, s *site, _ string) (worker, error) {
		r, err := s.client.Open(ctx, s.dir+"/big")
		if err != nil {
			return worker{}, err
		}
		buffer := make([]byte, mebibyte)
		return worker{func(n int) error {
			at, size, err := step(r, buffer, n)
			return expect(err, bytes.Equal(buffer[:size], s.data[at:at+size]), "the big file")
		}, r.Close}, nil
	}
}

func readNext(r *client.Reader, buffer []byte, n int) (at, size int, err error) {
	if _, err = r.Seek(int64(n)*mebibyte%r.Size(), io.SeekStart); err == nil {
		_, err = io.ReadFull(r, buffer)
	}
	return 0, mebibyte, err
}

func readAnywhere(r *client.Reader, buffer []byte, _ int) (at, size int, err error) {
	at = rand.IntN(mebibyte - preadBytes)
	_, err = r.ReadAt(buffer[:preadBytes], rand.Int64N(r.Size()/mebibyte)*mebibyte+int64(at))
	return at, preadBytes, err
}
