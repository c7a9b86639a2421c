package dfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"
)

// localBlockSize is what Hadoop reports for a local file.
const localBlockSize = 32 << 20

// local is this machine's file system. It follows symbolic links, as Hadoop's does.
type local struct{ dir string }

func (local) uri() string          { return "file://" }
func (l local) workingDir() string { return l.dir }

func (local) stat(_ context.Context, name string) (*status, error) {
	info, err := os.Lstat(name)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, err
	}
	isLink := info.Mode()&fs.ModeSymlink != 0
	if isLink {
		// A broken link stays itself, so that a listing shows it and a copy reports it.
		if target, err := os.Stat(name); err == nil {
			info = target
		}
	}
	found := &status{
		name: path.Base(name), isDir: info.IsDir(), isLink: isLink, isSpecial: !info.IsDir() && !info.Mode().IsRegular(),
		mode: mode(info.Mode().Perm()), size: info.Size(), blockSize: localBlockSize, replication: 1,
		accessed: info.ModTime(), modified: info.ModTime(),
	}
	if info.Mode()&fs.ModeSticky != 0 {
		found.mode |= sticky
	}
	found.owner, found.group = ownerNames(info)
	return found, nil
}

func (l local) list(ctx context.Context, folder string) ([]*status, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	hidden := map[string]bool{}
	for _, entry := range entries {
		hidden[checksumFile(entry.Name())] = true
	}
	var listing []*status
	for _, entry := range entries {
		if hidden[entry.Name()] {
			continue
		}
		found, err := l.stat(ctx, path.Join(folder, entry.Name()))
		if err == nil {
			listing = append(listing, found)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return listing, nil
}

func (local) open(_ context.Context, name string, _ bool) (io.ReadSeekCloser, error) {
	return os.Open(name)
}

func (l local) write(ctx context.Context, name string, contents io.Reader, how writeOptions) error {
	flag := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if how.append {
		flag = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	if err := l.mkdirAll(ctx, path.Dir(name)); err != nil {
		return err
	}
	file, err := os.OpenFile(name, flag, 0o666)
	if err != nil {
		return err
	}
	if err := errors.Join(pump(ctx, file, contents), file.Close()); err != nil {
		if info, _ := os.Lstat(name); !how.append && info != nil && info.Mode().IsRegular() {
			return errors.Join(err, os.Remove(name))
		}
		return err
	}
	return dropChecksums(name)
}

func (local) mkdirAll(_ context.Context, folder string) error { return os.MkdirAll(folder, 0o777) }

func (local) rename(_ context.Context, from, to string, replace bool) error {
	if _, err := os.Lstat(to); err == nil && !replace {
		return &fs.PathError{Op: "rename", Path: to, Err: fs.ErrExist}
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(dropChecksums(from), dropChecksums(to))
}

func (local) remove(_ context.Context, name string, recursive bool) error {
	remove := os.Remove
	if recursive {
		remove = os.RemoveAll
	}
	if err := remove(name); err != nil {
		return err
	}
	return dropChecksums(name)
}

func (local) chmod(_ context.Context, name string, to mode) error {
	bits := fs.FileMode(to).Perm()
	if to&sticky != 0 {
		bits |= fs.ModeSticky
	}
	return os.Chmod(name, bits)
}

func (local) chown(_ context.Context, name, owner, group string) error {
	return changeOwner(name, owner, group)
}

func (local) chtimes(_ context.Context, name string, accessed, modified time.Time) error {
	return os.Chtimes(name, accessed, modified)
}

func (local) truncate(_ context.Context, name string, size int64) (bool, error) {
	if err := os.Truncate(name, size); err != nil {
		return false, err
	}
	return true, dropChecksums(name)
}

func (local) summarize(_ context.Context, name string) (summary, error) {
	var total summary
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return total, err
	}
	err = filepath.Walk(name, func(_ string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
		case info.IsDir():
			total.folders++
		default:
			total.files++
			total.bytes += info.Size()
		}
		return err
	})
	total.names, total.space = allowance{-1, total.folders + total.files}, allowance{-1, total.bytes}
	return total, err
}
