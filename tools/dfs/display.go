package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/tools/dfs/internal/unpack"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	// excerptBytes is how much head and tail show.
	excerptBytes = 1024
	followPause  = 5 * time.Second
)

func readFile(ctx context.Context, it item, verify bool, use func(io.ReadSeeker) error) error {
	if err := it.needFile(); err != nil {
		return err
	}
	file, err := it.fs.open(ctx, it.path, verify)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

func (s *shell) cat(ctx context.Context, f flags, args []string) error {
	s.each(ctx, args, func(it item) error {
		return readFile(ctx, it, !f.has("ignoreCrc"), func(in io.ReadSeeker) error { return pump(ctx, s.env.Stdout, in) })
	})
	return nil
}

func (s *shell) text(ctx context.Context, f flags, args []string) error {
	s.each(ctx, args, func(it item) error {
		return readFile(ctx, it, !f.has("ignoreCrc"), func(in io.ReadSeeker) error {
			if err := unpack.Text(s.out, in, it.name); err != nil {
				return it.fail(err)
			}
			return nil
		})
	})
	return nil
}

// existing looks up a path that is not a pattern, and must exist.
func (s *shell) existing(ctx context.Context, arg string) (item, error) {
	it, err := s.locate(arg)
	if err != nil {
		return it, err
	}
	return it.refresh(ctx)
}

func (s *shell) head(ctx context.Context, _ flags, args []string) error {
	it, err := s.existing(ctx, args[0])
	if err != nil {
		return err
	}
	return readFile(ctx, it, true, func(in io.ReadSeeker) error { return pump(ctx, s.env.Stdout, io.LimitReader(in, excerptBytes)) })
}

func (s *shell) tail(ctx context.Context, f flags, args []string) error {
	pause := followPause
	if f["s"] != "" {
		millis, err := strconv.ParseInt(f["s"], 10, 32)
		if err != nil {
			return misuse("-s takes milliseconds, not %q", f["s"])
		}
		if millis > 0 {
			pause = time.Duration(millis) * time.Millisecond
		}
	}
	it, err := s.existing(ctx, args[0])
	if err != nil {
		return err
	}
	offset := int64(-1)
	showRest := func(in io.ReadSeeker) error {
		// An open file's size is known to its reader, and not to the NameNode.
		size, err := in.Seek(0, io.SeekEnd)
		if offset < 0 {
			offset = max(size-excerptBytes, 0)
		}
		if offset = min(offset, size); err == nil {
			_, err = in.Seek(offset, io.SeekStart)
		}
		if err == nil {
			err = pump(ctx, s.env.Stdout, io.LimitReader(in, size-offset))
		}
		offset = size
		return err
	}
	for {
		if err := readFile(ctx, it, true, showRest); err != nil || !f.has("f") {
			return err
		}
		if err := clock.Sleep(ctx, clock.Real{}, pause); err != nil {
			return err
		}
	}
}

func (s *shell) checksum(ctx context.Context, f flags, args []string) error {
	s.each(ctx, args, func(it item) error {
		if err := it.needFile(); err != nil {
			return err
		}
		text := "NONE"
		if c, ok := it.fs.(*cluster); ok {
			digest := c.Checksum
			if s.settings.CompositeChecksum {
				digest = c.CompositeChecksum
			}
			sum, err := digest(ctx, it.path)
			if err != nil {
				return err
			}
			text = fmt.Sprintf("%s\t%x", sum.Algorithm, sum.Bytes)
		}
		if f.has("v") {
			text += fmt.Sprintf("\tBlockSize=%d", it.blockSize)
		}
		s.printf("%s\t%s\n", it.shown, text)
		return nil
	})
	return nil
}

func (s *shell) test(ctx context.Context, f flags, args []string) error {
	if len(f) == 0 {
		return misuse("No test flag given")
	}
	if len(f) > 1 {
		return misuse("Only one test flag is allowed")
	}
	for _, it := range s.expandAll(ctx, args) {
		holds, err := passes(ctx, it, f)
		if s.ok(err) && !holds {
			s.failed = true
		}
	}
	return nil
}

func passes(ctx context.Context, it item, f flags) (bool, error) {
	switch {
	case !it.exists() || f.has("e"):
		return it.exists(), nil
	case f.has("d") || f.has("f"):
		return it.isDir == f.has("d"), nil
	case f.has("s") || f.has("z"):
		return (it.size == 0) == f.has("z"), nil
	}
	right := client.Read
	if f.has("w") {
		right = client.Write
	}
	err := onCluster(func(c *cluster, it item) error { return c.CheckAccess(ctx, it.path, right) })(it)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
