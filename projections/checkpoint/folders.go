package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/tuskfs/tuskfs/journal/disk"
)

const (
	currentName = "current"
	stagedName  = "current.tmp" // The next current, while an offline task builds it.
)

// errForeign marks storage that belongs to somebody else, which is never written to.
var errForeign = errors.New("not this NameNode's")

// errJournal marks a failure of the log during work on a folder.
var errJournal = errors.New("the journal failed")

// A folder is one configured name folder, edits folder, or both.
type folder struct {
	shelf               // Its current/.
	root                string
	forImages, forEdits bool

	lock   io.Closer // These two are guarded by folders.mu.
	failed bool

	restorations atomic.Int64
}

func (f *folder) staged() shelf { return shelf{f.disk, filepath.Join(f.root, stagedName)} }

// folders are redundant: one that fails is left out, as long as a name folder remains.
type folders struct {
	all []*folder
	log *slog.Logger
	mu  sync.Mutex
}

func newFolders(o Options) (*folders, error) {
	if len(o.NameDirs) == 0 {
		return nil, errors.New("no name folder is configured: set dfs.namenode.name.dir")
	}
	set := &folders{log: o.Log}
	for _, root := range slices.Concat(o.NameDirs, o.EditDirs) {
		if !slices.ContainsFunc(set.all, func(f *folder) bool { return f.root == root }) {
			set.all = append(set.all, &folder{
				shelf: shelf{o.Disk, filepath.Join(root, currentName)}, root: root,
				forImages: slices.Contains(o.NameDirs, root), forEdits: slices.Contains(o.EditDirs, root),
			})
		}
	}
	return set, nil
}

// claim creates and locks a folder. A lock that it holds already is taken again, since the folder may be a new one.
func (set *folders) claim(f *folder) (err error) {
	if err := disk.MkdirAll(f.disk, f.root); err != nil {
		return err
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	f.unlock()
	lock, err := f.disk.Lock(f.root)
	if err == nil {
		f.lock = lock
	}
	return err
}

func (f *folder) unlock() {
	if f.lock != nil {
		_ = f.lock.Close() // Even a close that fails gives the lock up.
		f.lock = nil
	}
}

func (set *folders) close() {
	set.mu.Lock()
	defer set.mu.Unlock()
	for _, f := range set.all {
		f.unlock()
	}
}

func (set *folders) where(holds func(*folder) bool) []*folder {
	set.mu.Lock()
	defer set.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(set.all), func(f *folder) bool { return !holds(f) })
}

func inService(f *folder) bool   { return !f.failed }
func isFailed(f *folder) bool    { return f.failed }
func holdsImages(f *folder) bool { return !f.failed && f.forImages }
func holdsEdits(f *folder) bool  { return !f.failed && f.forEdits }

// fail leaves a folder out, and returns nil. The last name folder stays, to be tried again, and then cause is returned.
func (set *folders) fail(f *folder, cause error) error {
	set.mu.Lock()
	defer set.mu.Unlock()
	if !slices.ContainsFunc(set.all, func(other *folder) bool { return other != f && holdsImages(other) }) {
		return cause
	}
	if !f.failed {
		set.log.Error("a storage folder failed, and is left out", "folder", f.root, "error", cause)
	}
	f.failed = true
	return nil
}

func (set *folders) readmit(f *folder) {
	set.mu.Lock()
	defer set.mu.Unlock()
	f.failed = false
	f.restorations.Add(1)
}

// each runs do on the chosen folders, and leaves out those where it fails. A full one stays, since a purge may make room;
// that is an error only if no other folder could do the work.
func (set *folders) each(chosen func(*folder) bool, do func(*folder) error) error {
	var full error
	done := false
	for _, f := range set.where(chosen) {
		switch err := do(f); {
		case err == nil:
			done = true
		case errors.Is(err, disk.ErrLocked), errors.Is(err, errForeign), errors.Is(err, errSource), errors.Is(err, errJournal):
			return err // The folder itself is sound.
		case errors.Is(err, syscall.ENOSPC):
			full = errors.Join(full, err)
		case set.fail(f, err) != nil:
			return err
		}
	}
	if full != nil && done {
		set.log.Warn("a storage folder is full", "error", full)
		return nil
	}
	return full
}

// identity returns the one identity that the formatted folders have.
func (set *folders) identity() (id Identity, formatted bool, err error) {
	var first *folder
	err = set.each(inService, func(f *folder) error {
		own, ok, err := f.identity()
		switch {
		case !ok:
			return err
		case first == nil:
			first, id = f, own
		case own != id:
			return fmt.Errorf("%s is %w: it belongs to %v, and %s to %v", f.root, errForeign, own, first.root, id)
		}
		return nil
	})
	return id, first != nil, err
}

// promote makes the staged shelf the current one. What it replaces is kept, as previous.N.
// It can be called again after a crash at any step.
func (f *folder) promote(log *slog.Logger) error {
	names, err := shelf{f.disk, f.root}.names()
	if err != nil {
		return err
	}
	if slices.Contains(names, currentName) {
		n := 1
		for slices.Contains(names, previousName(n)) {
			n++
		}
		kept := filepath.Join(f.root, previousName(n))
		if err := f.rename(f.dir, kept); err != nil {
			return err
		}
		log.Info("kept the folder's old contents", "copy", kept)
	}
	return f.rename(f.staged().dir, f.dir)
}

func previousName(n int) string { return fmt.Sprintf("previous.%d", n) }

func (f *folder) rename(from, to string) error {
	if err := f.disk.Rename(from, to); err != nil {
		return err
	}
	return f.disk.SyncDir(f.root)
}
