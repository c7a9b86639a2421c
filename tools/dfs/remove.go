package dfs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/trash"
)

func (s *shell) rm(ctx context.Context, f flags, args []string) error {
	var victims []item
	for _, arg := range args {
		found, err := s.expand(ctx, arg)
		if missing := errors.Is(err, errNotFound) || err == nil && !found[0].exists(); missing && f.has("f") {
			continue
		}
		if s.ok(err) {
			victims = append(victims, found...)
		}
	}
	recursive := f.has("r") || f.has("R")
	answers := bufio.NewScanner(s.env.Stdin)
	s.eachOf(ctx, victims, func(it item) error {
		switch {
		case it.isDir && !recursive:
			return it.fail(errIsDirectory)
		case it.path == "/":
			return it.fail(errors.New("Cannot remove the root"))
		}
		if !f.has("skipTrash") {
			if moved, err := s.moveToTrash(ctx, it); moved || err != nil {
				return err
			}
		}
		if f.has("safely") {
			if agreed, err := s.confirmRemoval(ctx, it, answers); !agreed {
				return err
			}
		}
		if err := it.fs.remove(ctx, it.path, recursive); err != nil {
			return err
		}
		s.printf("Deleted %s\n", it.shown)
		return nil
	})
	return nil
}

func (s *shell) confirmRemoval(ctx context.Context, it item, answers *bufio.Scanner) (bool, error) {
	total, err := it.fs.summarize(ctx, it.path)
	if limit := s.settings.SafeDeleteLimit; err != nil || limit == 0 || total.files <= limit {
		return err == nil, err
	}
	s.flush()
	fmt.Fprintf(s.env.Stderr, "Proceed deleting %d files? (Y or N) ", total.files)
	if answers.Scan() && listed("y yes", strings.ToLower(strings.TrimSpace(answers.Text()))) {
		return true, nil
	}
	fmt.Fprintln(s.env.Stderr, "Delete aborted at user request.")
	return false, answers.Err()
}

func (s *shell) rmdir(ctx context.Context, f flags, args []string) error {
	s.each(ctx, args, func(it item) error {
		if !it.isDir {
			return it.fail(errNotDir)
		}
		children, err := it.children(ctx)
		switch {
		case err != nil:
			return err
		case len(children) == 0:
			return it.fs.remove(ctx, it.path, false)
		case f.has("-ignore-fail-on-non-empty"):
			return nil
		}
		return it.fail(errors.New("Directory is not empty"))
	})
	return nil
}

// trashOf gives the user's trash, and how long it keeps things. The NameNode's setting wins.
func (s *shell) trashOf(ctx context.Context, it item) (trash.Can, time.Duration, error) {
	c, err := it.cluster()
	if err != nil {
		return trash.Can{}, 0, err
	}
	defaults, err := c.ServerDefaults(ctx)
	return trash.Can{FS: trashFS{c.Client}, Home: c.home}, cmp.Or(defaults.TrashInterval, s.settings.TrashInterval), err
}

func (s *shell) moveToTrash(ctx context.Context, it item) (moved bool, err error) {
	if _, isLocal := it.fs.(local); isLocal && s.settings.TrashInterval <= 0 {
		return false, nil
	}
	can, interval, err := s.trashOf(ctx, it)
	var where string
	if err == nil && interval > 0 {
		where, err = can.Move(ctx, it.path, time.Now())
	}
	if err != nil {
		return false, fmt.Errorf("Failed to move to trash: %s: %s. Consider using -skipTrash option", it.qualified(), Describe(err))
	}
	if where != "" {
		fmt.Fprintf(s.env.Stderr, "Moved: '%s' to trash at: %s\n", it.qualified(), it.fs.uri()+where)
	}
	return where != "", nil
}

func (s *shell) expunge(ctx context.Context, f flags, _ []string) error {
	root, err := s.locate(cmp.Or(f["fs"], "/"))
	if err != nil {
		return err
	}
	can, interval, err := s.trashOf(ctx, root)
	if err != nil {
		return err
	}
	now := time.Now()
	if f.has("immediate") {
		return errors.Join(can.Checkpoint(ctx, now), can.Expunge(ctx, now.AddDate(100, 0, 0)))
	}
	return errors.Join(can.Expunge(ctx, now.Add(-interval)), can.Checkpoint(ctx, now))
}

// trashFS lets the trash work on a cluster.
type trashFS struct{ *client.Client }

func (t trashFS) IsDir(ctx context.Context, path string) (bool, error) {
	found, err := t.Stat(ctx, path)
	return found.IsDir, err
}

func (t trashFS) Names(ctx context.Context, folder string) (names []string, err error) {
	entries, err := t.ReadDir(ctx, folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (t trashFS) MkdirPrivate(ctx context.Context, folder string) error {
	return t.MkdirAll(ctx, folder, 0o700)
}

func (t trashFS) Rename(ctx context.Context, from, to string) error {
	return t.Move(ctx, from, to, client.MoveOptions{ToTrash: true})
}
