package dfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultParallelCopies = 32
	maxParallelCopies     = 1024
)

// copying runs a command that copies, under a progress bar.
func (s *shell) copying(f flags, work func(*copier) error) error {
	parallel := defaultParallelCopies
	if f.has("t") {
		n, err := strconv.Atoi(f["t"])
		if err != nil || n > maxParallelCopies {
			return misuse("-t takes a number up to %d, not %q", maxParallelCopies, f["t"])
		}
		parallel = max(n, 1)
	}
	c := &copier{
		shell: s, overwrite: f.has("f"), direct: f.has("d"), how: writeOptions{lazyPersist: f.has("l")},
		verify: !f.has("ignoreCrc"), keepChecksums: f.has("crc"), preserve: f["p"], slots: make(chan struct{}, parallel),
	}
	if f.has("p") && c.preserve == "" {
		c.preserve = preservedUsually
	}
	s.progress = newProgress(s.env.Stderr, s.name)
	defer s.progress.clear()
	return work(c)
}

// splitDestination takes the last operand as the destination. A lone operand is a source, bound for the working folder.
func splitDestination(args []string) (sources []string, destination string) {
	if len(args) == 1 {
		return args, "."
	}
	return args[:len(args)-1], args[len(args)-1]
}

func (s *shell) localPaths(ctx context.Context, args []string) (items []item) {
	for _, arg := range args {
		if it, err := s.localPath(ctx, arg); s.ok(err) {
			items = append(items, it)
		}
	}
	return items
}

func (s *shell) put(ctx context.Context, f flags, args []string) error {
	return s.upload(ctx, f, args, false)
}

func (s *shell) moveFromLocal(ctx context.Context, f flags, args []string) error {
	return s.upload(ctx, f, args, true)
}

func (s *shell) upload(ctx context.Context, f flags, args []string, move bool) error {
	args, destination := splitDestination(args)
	to, err := s.expandOne(ctx, destination)
	if err != nil {
		return err
	}
	return s.copying(f, func(c *copier) error {
		if !slices.Equal(args, []string{"-"}) {
			return c.copyAll(ctx, s.localPaths(ctx, args), to, move)
		}
		target, err := targetOf(ctx, item{path: "-"}, to)
		if err := cmp.Or(err, c.checkVacant(target)); err != nil {
			return err
		}
		return c.store(ctx, s.stdin(ctx), target)
	})
}

func (s *shell) get(ctx context.Context, f flags, args []string) error {
	args, destination := splitDestination(args)
	to, err := s.localPath(ctx, destination)
	if err != nil {
		return err
	}
	return s.copying(f, func(c *copier) error { return c.copyAll(ctx, s.expandAll(ctx, args), to, false) })
}

func (s *shell) cp(ctx context.Context, f flags, args []string) error {
	if strings.Trim(f["p"], preservable) != "" {
		return misuse("-p takes letters among %s, not %q", preservable, f["p"])
	}
	args, destination := splitDestination(args)
	to, err := s.expandOne(ctx, destination)
	if err != nil {
		return err
	}
	return s.copying(f, func(c *copier) error { return c.copyAll(ctx, s.expandAll(ctx, args), to, false) })
}

func (s *shell) mv(ctx context.Context, _ flags, args []string) error {
	args, destination := splitDestination(args)
	to, err := s.expandOne(ctx, destination)
	if err != nil {
		return err
	}
	sources := s.expandAll(ctx, args)
	if err := checkDestination(ctx, to, len(sources), false); err != nil {
		return err
	}
	s.eachOf(ctx, sources, func(from item) error {
		target, err := targetOf(ctx, from, to)
		switch {
		case err != nil:
			return err
		case from.fs != target.fs:
			return from.fail(errors.New("Does not match target filesystem"))
		case target.exists():
			return target.fail(errExists)
		}
		return from.fs.rename(ctx, from.path, target.path, false)
	})
	return nil
}

func (s *shell) getmerge(ctx context.Context, f flags, args []string) error {
	args, destination := splitDestination(args)
	to, err := s.localPath(ctx, destination)
	if err != nil {
		return err
	}
	if to.isFolder() {
		return to.fail(errIsDirectory)
	}
	var parts []item
	s.each(ctx, args, func(it item) (err error) {
		found := []item{it}
		if it.isDir {
			found, err = it.children(ctx)
		}
		parts = append(parts, slices.DeleteFunc(found, item.isFolder)...)
		return err
	})
	if s.failed {
		return nil
	}
	separator := func(part item) string {
		if f.has("nl") && (part.size > 0 || !f.has("skip-empty-file")) {
			return "\n"
		}
		return ""
	}
	return s.copying(f, func(c *copier) error {
		c.overwrite, c.direct = true, to.exists() && to.isLink // Such as /dev/stdout.
		for _, part := range parts {
			s.progress.expect(part.size)
		}
		merge := func(out io.Writer) error { return concatenate(ctx, out, parts, separator) }
		return piped(merge, func(in io.Reader) error { return c.store(ctx, in, to) })
	})
}

func (s *shell) appendToFile(ctx context.Context, f flags, args []string) error {
	if len(args) < 2 {
		return errors.New("missing destination argument")
	}
	args, destination := splitDestination(args)
	to, err := s.expandOne(ctx, destination)
	if err != nil {
		return err
	}
	write := func(in io.Reader) error {
		return to.fs.write(ctx, to.path, in, writeOptions{append: true, newBlock: f.has("n")})
	}
	if slices.Contains(args, "-") {
		if len(args) > 1 {
			return errors.New("stdin (-) must be the sole input argument when present")
		}
		return write(s.stdin(ctx))
	}
	sources := s.localPaths(ctx, args)
	if s.eachOf(ctx, sources, item.needFile); s.failed {
		return nil
	}
	return piped(func(out io.Writer) error { return concatenate(ctx, out, sources, nil) }, write)
}

// concatenate copies files one after the other, each followed by what separator gives for it.
func concatenate(ctx context.Context, out io.Writer, files []item, separator func(item) string) error {
	for _, file := range files {
		err := readFile(ctx, file, true, func(in io.ReadSeeker) error { return pump(ctx, out, in) })
		if err == nil && separator != nil {
			_, err = io.WriteString(out, separator(file))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// piped lets consume read what produce writes, and its error if it fails.
func piped(produce func(io.Writer) error, consume func(io.Reader) error) error {
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(produce(to)) }()
	return consume(from)
}
