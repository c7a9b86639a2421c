package dfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// An item is a path, as the user would write it and as its file system knows it.
type item struct {
	*status // Nil if nothing is there.
	fs      fileSystem
	path    string
	shown   string
}

func (it item) exists() bool           { return it.status != nil }
func (it item) isFolder() bool         { return it.exists() && it.isDir }
func (it item) qualified() string      { return it.fs.uri() + it.path }
func (it item) fail(cause error) error { return pathError(it.shown, cause) }

// lookUp fills in what is at the path now, which may be nothing.
func (it item) lookUp(ctx context.Context) (item, error) {
	var err error
	if it.status, err = it.fs.stat(ctx, it.path); errors.Is(err, fs.ErrNotExist) {
		return it, nil
	}
	return it, err
}

// refresh is lookUp for what must exist.
func (it item) refresh(ctx context.Context) (item, error) {
	it, err := it.lookUp(ctx)
	if err == nil && !it.exists() {
		err = it.fail(errNotFound)
	}
	return it, err
}

func (it item) child(name string, found *status) item {
	shown := strings.TrimSuffix(it.shown, "/") + "/" + name
	if it.shown == "." {
		shown = name
	}
	return item{status: found, fs: it.fs, path: path.Join(it.path, name), shown: shown}
}

func (it item) children(ctx context.Context) ([]item, error) {
	listing, err := it.fs.list(ctx, it.path)
	children := make([]item, len(listing))
	for i, found := range listing {
		children[i] = it.child(found.name, found)
	}
	return children, err
}

func (it item) needFile() error {
	if it.isDir {
		return it.fail(errIsDirectory)
	}
	return nil
}

// needParent fails unless the folder that a new file would be in exists. A path written like "a/" is itself that folder.
func (it item) needParent(ctx context.Context) error {
	parent := it
	if _, last := path.Split(it.shown); last != "" && last != "." && last != ".." {
		parent.path = path.Dir(it.path)
	}
	parent, err := parent.lookUp(ctx)
	if err != nil || parent.exists() {
		return err
	}
	if it.qualified() == it.shown {
		return it.fail(errNotFound)
	}
	return fmt.Errorf("%w: `%s'", it.fail(errNotFound), it.qualified())
}

// A scheme has at least two letters, which tells it from a Windows drive.
var uriPrefix = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+):(?://([^/]*)|/)`)

// splitURI parts a path from its file system's name. Nothing is decoded: a name is the same bytes everywhere.
func splitURI(arg string) (scheme, authority, rest string) {
	match := uriPrefix.FindStringSubmatch(arg)
	if match == nil {
		return "", "", arg
	}
	return match[1], match[2], "/" + strings.TrimPrefix(arg[len(match[0]):], "/")
}

// locate finds the file system of a path, which is the default one unless the path names another.
func (s *shell) locate(arg string) (item, error) {
	if arg == "" {
		return item{}, misuse("Can not create a Path from an empty string")
	}
	scheme, authority, name := splitURI(arg)
	system, err := s.fileSystem(scheme, authority)
	if err != nil {
		return item{}, err
	}
	return item{fs: system, path: absolute(system, name), shown: arg}, nil
}

func absolute(system fileSystem, name string) string {
	if path.IsAbs(name) || filepath.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(system.workingDir(), name)
}

// literal looks up a path that is not a pattern.
func (s *shell) literal(ctx context.Context, arg string) (item, error) {
	it, err := s.locate(arg)
	if err != nil {
		return it, err
	}
	return it.lookUp(ctx)
}

// localPath looks up a path on this machine. Only a file: URI is percent-decoded.
func (s *shell) localPath(ctx context.Context, arg string) (item, error) {
	scheme, _, name := splitURI(arg)
	var err error
	if scheme == "file" {
		name, err = url.PathUnescape(name)
	}
	if err != nil || arg == "" || scheme != "" && scheme != "file" {
		return item{}, pathError(arg, errors.New("Is not a local path"))
	}
	system, err := s.fileSystem("file", "")
	if err != nil {
		return item{}, err
	}
	return item{fs: system, path: absolute(system, filepath.ToSlash(name)), shown: arg}.lookUp(ctx)
}
