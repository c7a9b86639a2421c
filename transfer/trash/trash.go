// Package trash keeps deleted files for a while, in Hadoop's layout: a user's .Trash/Current holds
// the newest under their old paths, and is renamed to a time stamp (a checkpoint) now and then.
package trash

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"
)

const (
	// Folder is the trash's name inside a user's home.
	Folder = ".Trash"

	current     = "Current"
	stampLayout = "060102150405"
	// maxNameTries bounds the search for a free name.
	maxNameTries = 1000
)

// FS is what the trash needs of a file system. A missing path gives an error that is fs.ErrNotExist.
type FS interface {
	IsDir(ctx context.Context, path string) (bool, error)
	Names(ctx context.Context, folder string) ([]string, error)
	// MkdirPrivate makes a folder and its parents, for their owner alone.
	MkdirPrivate(ctx context.Context, folder string) error
	// Rename never replaces: its error is then fs.ErrExist, unless one is a file and the other a folder.
	Rename(ctx context.Context, from, to string) error
	RemoveAll(ctx context.Context, path string) error
}

// A Can is one user's trash.
type Can struct {
	FS   FS
	Home string // The user's home folder.
}

func (c Can) root() string { return path.Join(c.Home, Folder) }

// Move puts an absolute path in the trash, and says where. It gives "" for what is there already.
func (c Can) Move(ctx context.Context, victim string, now time.Time) (string, error) {
	if within(victim, c.root()) {
		return "", nil
	}
	if within(c.root(), victim) {
		return "", fmt.Errorf("Cannot move %q to the trash, as it contains the trash", victim)
	}
	folder, err := c.makeFolder(ctx, path.Dir(victim), now)
	if err != nil {
		return "", err
	}
	name := path.Join(folder, path.Base(victim))
	return c.renameToFree(ctx, victim, name, func(try int) string { return millis(now, try-1) })
}

// makeFolder mirrors a folder under Current. Where an earlier trashed file is in the way, the name gets a suffix.
func (c Can) makeFolder(ctx context.Context, original string, now time.Time) (string, error) {
	folder := c.root()
	for name := range strings.SplitSeq(path.Join(current, original), "/") {
		folder = path.Join(folder, name)
		isDir, err := c.FS.IsDir(ctx, folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err == nil && !isDir {
			folder += millis(now, 0)
		}
	}
	return folder, c.FS.MkdirPrivate(ctx, folder)
}

func (c Can) renameToFree(ctx context.Context, from, name string, suffix func(try int) string) (string, error) {
	to := name
	for try := 1; ; try++ {
		err := c.FS.Rename(ctx, from, to)
		if err == nil || try == maxNameTries || !errors.Is(err, fs.ErrExist) && !c.exists(ctx, to) {
			return to, err
		}
		to = name + suffix(try)
	}
}

func (c Can) exists(ctx context.Context, name string) bool {
	_, err := c.FS.IsDir(ctx, name)
	return err == nil
}

// Checkpoint stamps what has been trashed since the last checkpoint with the time, from which its age counts.
func (c Can) Checkpoint(ctx context.Context, now time.Time) error {
	name := path.Join(c.root(), now.Format(stampLayout))
	_, err := c.renameToFree(ctx, path.Join(c.root(), current), name, func(try int) string { return "-" + strconv.Itoa(try) })
	return ignoreMissing(err)
}

// Expunge deletes the checkpoints made up to a time, whose zone they are read in. It leaves anything else alone.
func (c Can) Expunge(ctx context.Context, upTo time.Time) error {
	names, err := c.FS.Names(ctx, c.root())
	if err != nil {
		return ignoreMissing(err)
	}
	var failures []error
	for _, name := range names {
		stamp, _, _ := strings.Cut(name, "-")
		if made, err := time.ParseInLocation(stampLayout, stamp, upTo.Location()); err == nil && !made.After(upTo) {
			failures = append(failures, ignoreMissing(c.FS.RemoveAll(ctx, path.Join(c.root(), name))))
		}
	}
	return errors.Join(failures...)
}

func within(inner, outer string) bool {
	return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
}

func millis(now time.Time, later int) string {
	return strconv.FormatInt(now.UnixMilli()+int64(later), 10)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
