package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// copyingSuffix marks a file that is not whole yet.
	copyingSuffix = "._COPYING_"
	// rawPrefix leads to a file's bytes and attributes as they are stored.
	rawPrefix = "/.reserved/raw"
)

// A copier copies trees. One goroutine walks them and makes the folders; others copy the files.
type copier struct {
	*shell
	overwrite, direct bool
	how               writeOptions
	verify            bool   // Check the source's checksums.
	keepChecksums     bool   // Write a checksum file beside each local copy.
	preserve          string // Letters, as after cp -p.

	slots    chan struct{}
	copies   sync.WaitGroup
	finishes []func() error // Work on folders that must wait for their files, deepest first.
	setbacks atomic.Int64
}

// A job is one file or folder to copy.
type job struct {
	from, to item
	move     bool     // Remove the source afterwards.
	followed []string // Where the links to folders on the way here lead.
}

// checkDestination refuses a destination that cannot take so many sources.
func checkDestination(ctx context.Context, to item, sources int, overwrite bool) error {
	switch {
	case to.isFolder():
		return nil
	case sources > 1 && to.exists():
		return to.fail(errNotDir)
	case sources > 1:
		return to.fail(errNotFound)
	case !to.exists():
		return to.needParent(ctx)
	case !overwrite:
		return to.fail(errExists)
	}
	return nil
}

// targetOf says where a source goes: into a destination that is a folder, else to the destination itself.
func targetOf(ctx context.Context, from, to item) (target item, err error) {
	if target = to; to.isFolder() {
		if err := checkName(from, to); err != nil {
			return target, err
		}
		if target, err = to.child(path.Base(from.path), nil).lookUp(ctx); err != nil {
			return target, err
		}
	}
	if from.isFolder() && from.fs == target.fs {
		if from.path == target.path {
			return target, fmt.Errorf("`%s' to `%s': are identical", from.shown, target.qualified())
		}
		if strings.HasPrefix(target.path, strings.TrimSuffix(from.path, "/")+"/") {
			return target, fmt.Errorf("`%s' to `%s': is a subdirectory of itself", from.shown, target.shown)
		}
	}
	return target, nil
}

// checkName refuses a name that would lead out of a local folder, as ..\x and NUL do on Windows.
func checkName(from, folder item) error {
	name := path.Base(from.path)
	if _, isLocal := folder.fs.(local); isLocal && name != "/" && (!filepath.IsLocal(name) || filepath.Base(name) != name) {
		return from.fail(errors.New("Is not a name that a local file can have"))
	}
	return nil
}

func (c *copier) copyAll(ctx context.Context, sources []item, to item, move bool) error {
	if err := checkDestination(ctx, to, len(sources), c.overwrite); err != nil {
		return err
	}
	started := map[string]bool{}
	c.eachOf(ctx, sources, func(from item) error {
		// Two sources of one name must not race for their target.
		if started[from.name] {
			c.copies.Wait()
		}
		started[from.name] = true
		target, err := targetOf(ctx, from, to)
		if err != nil {
			return err
		}
		if strings.HasPrefix(from.path, rawPrefix) != strings.HasPrefix(target.path, rawPrefix) {
			return from.fail(fmt.Errorf("Either both source and target must be in '%s' or neither.", rawPrefix))
		}
		return c.start(ctx, job{from: from, to: target, move: move})
	})
	c.copies.Wait()
	for _, finish := range c.finishes {
		if ctx.Err() == nil {
			c.ok(finish())
		}
	}
	return nil
}

// note reports a failure below the top of a tree.
func (c *copier) note(err error) {
	if !c.ok(err) {
		c.setbacks.Add(1)
	}
}

func (c *copier) start(ctx context.Context, j job) error {
	if strings.HasSuffix(j.to.path, copyingSuffix) {
		c.copies.Wait() // An earlier copy may be using this name.
	}
	if j.from.isDir {
		return c.copyFolder(ctx, j)
	}
	if err := c.checkVacant(j.to); err != nil {
		return err
	}
	if (c.direct || j.move) && j.from.fs == j.to.fs && j.from.path == j.to.path {
		return fmt.Errorf("`%s' to `%s': are identical", j.from.shown, j.to.shown)
	}
	if !c.direct && j.from.fs == j.to.fs && j.from.path == j.to.path+copyingSuffix {
		return j.from.fail(errors.New("Is the name that its own copy would be written under"))
	}
	c.progress.expect(j.from.size)
	c.slots <- struct{}{}
	c.copies.Go(func() {
		defer func() { <-c.slots }()
		c.note(c.copyFile(ctx, j))
	})
	return nil
}

func (c *copier) checkVacant(to item) error {
	if to.exists() && (to.isDir || !c.overwrite) {
		return to.fail(errExists)
	}
	return nil
}

func (c *copier) copyFolder(ctx context.Context, j job) error {
	if j.from.isLink {
		target, err := filepath.EvalSymlinks(j.from.path)
		if err != nil {
			return err
		}
		if slices.Contains(j.followed, target) {
			return j.from.fail(errors.New("Is a link that leads in a circle"))
		}
		j.followed = append(slices.Clip(j.followed), target)
	}
	present, err := c.prepareFolder(ctx, j)
	if err != nil {
		return err
	}
	children, err := j.from.children(ctx)
	if err != nil {
		return err
	}
	c.eachOf(ctx, children, func(child item) error {
		if child.isSpecial {
			c.note(child.fail(errors.New("Is not a regular file")))
			return nil
		}
		if err := checkName(child, j.to); err != nil {
			c.note(err)
			return nil
		}
		// Moving a link to a folder removes the link, and nothing behind it.
		c.note(c.start(ctx, job{child, j.to.child(child.name, present[child.name]), j.move && !j.from.isLink, j.followed}))
		return nil
	})
	c.finishes = append(c.finishes, func() error {
		j.move = j.move && c.setbacks.Load() == 0
		return c.finish(ctx, j)
	})
	return nil
}

// prepareFolder makes the target folder, or gives what is in it: one listing saves a look-up for each file.
func (c *copier) prepareFolder(ctx context.Context, j job) (map[string]*status, error) {
	switch {
	case !j.to.exists():
		return nil, j.to.fs.mkdirAll(ctx, j.to.path)
	case j.move:
		return nil, j.to.fail(errExists)
	case !j.to.isDir:
		return nil, j.to.fail(errNotDir)
	}
	listing, err := j.to.fs.list(ctx, j.to.path)
	if errors.Is(err, fs.ErrPermission) && !c.direct {
		return nil, nil // A drop box. The last rename of each copy still replaces nothing unless asked.
	}
	present := map[string]*status{}
	for _, found := range listing {
		present[found.name] = found
	}
	return present, err
}

func (c *copier) copyFile(ctx context.Context, j job) error {
	source, err := j.from.fs.open(ctx, j.from.path, c.verify)
	if err != nil {
		return err
	}
	if err := errors.Join(c.store(ctx, source, j.to), source.Close()); err != nil {
		return err
	}
	return c.finish(ctx, j)
}

// store gives the target its name only once it is whole.
func (c *copier) store(ctx context.Context, contents io.Reader, to item) error {
	contents = io.TeeReader(contents, c.progress)
	if c.direct || to.exists() && to.isSpecial {
		return to.fs.write(ctx, to.path, contents, c.how)
	}
	partial := to.path + copyingSuffix
	if err := to.fs.write(ctx, partial, contents, c.how); err != nil {
		return err
	}
	err := to.fs.rename(ctx, partial, to.path, c.overwrite)
	if errors.Is(err, fs.ErrExist) {
		err = to.fail(errExists)
	}
	if err != nil {
		return errors.Join(err, discard(ctx, to.fs, partial))
	}
	if c.keepChecksums {
		return writeChecksums(to.path)
	}
	return nil
}

func (c *copier) finish(ctx context.Context, j job) error {
	if err := preserve(ctx, j.from, j.to, c.preserve); err != nil || !j.move {
		return err
	}
	return j.from.fs.remove(ctx, j.from.path, false)
}
