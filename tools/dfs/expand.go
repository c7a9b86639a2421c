package dfs

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/tools/dfs/internal/glob"
)

// expand gives what a pattern matches, in order. A plain path gives one item, whether it exists or not.
func (s *shell) expand(ctx context.Context, arg string) ([]item, error) {
	if name, plain := glob.Literal(arg); plain {
		it, err := s.literal(ctx, name)
		if it.exists() {
			it.shown = it.spelledLike(arg)
		}
		return []item{it}, err
	}
	where, err := s.locate(arg)
	if err != nil {
		return nil, err
	}
	_, _, pattern := splitURI(arg)
	alternatives, err := glob.Expand(pattern)
	if err != nil {
		return nil, err
	}
	var matches []item
	for _, alternative := range alternatives {
		found, err := match(ctx, where.fs, absolute(where.fs, alternative))
		if err != nil {
			return nil, err
		}
		matches = append(matches, found...)
	}
	if len(matches) == 0 {
		return nil, pathError(arg, errNotFound)
	}
	for i := range matches {
		matches[i].shown = matches[i].spelledLike(arg)
	}
	slices.SortFunc(matches, byPath)
	return slices.CompactFunc(matches, func(a, b item) bool { return a.path == b.path }), nil
}

func byPath(a, b item) int { return strings.Compare(a.path, b.path) }

// match follows an absolute pattern without braces, one name at a time.
func match(ctx context.Context, system fileSystem, pattern string) ([]item, error) {
	reached := []item{{fs: system, path: "/"}}
	for part := range strings.SplitSeq(strings.TrimPrefix(pattern, "/"), "/") {
		var next []item
		for _, parent := range reached {
			found, err := matchIn(ctx, parent, part)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			next = append(next, found...)
		}
		reached = next
	}
	var matches []item
	for _, it := range reached {
		if !it.exists() {
			var err error
			if it, err = it.lookUp(ctx); err != nil {
				return nil, err
			}
		}
		if it.exists() {
			matches = append(matches, it)
		}
	}
	return matches, nil
}

// matchIn takes a plain name on trust, as its folder need not be readable.
func matchIn(ctx context.Context, parent item, part string) (found []item, err error) {
	if parent.exists() && !parent.isDir {
		return nil, nil
	}
	if name, plain := glob.Literal(part); plain {
		return []item{parent.child(name, nil)}, nil
	}
	if !parent.exists() {
		if parent, err = parent.lookUp(ctx); !parent.isFolder() {
			return nil, err
		}
	}
	found, err = parent.children(ctx)
	return slices.DeleteFunc(found, func(it item) bool { return !glob.Match(part, it.name) }), err
}

// spelledLike writes the item's path in the style of arg: as a URI, absolute or relative.
func (it item) spelledLike(arg string) string {
	scheme, authority, name := splitURI(arg)
	if scheme != "" {
		return scheme + "://" + authority + it.path
	}
	if relative, err := filepath.Rel(it.fs.workingDir(), it.path); err == nil && !strings.HasPrefix(name, "/") {
		return filepath.ToSlash(relative)
	}
	return it.path
}

// expandOne is for an operand that must be one path.
func (s *shell) expandOne(ctx context.Context, arg string) (item, error) {
	items, err := s.expand(ctx, arg)
	if err != nil {
		return item{}, err
	}
	if len(items) > 1 {
		return item{}, pathError(arg, errors.New("Too many matches"))
	}
	return items[0], nil
}

// expandAll reports the arguments that fail, and goes on.
func (s *shell) expandAll(ctx context.Context, args []string) (items []item) {
	for _, arg := range args {
		if found, err := s.expand(ctx, arg); s.ok(err) {
			items = append(items, found...)
		}
	}
	return items
}

// each visits what the arguments match, and reports what is missing or fails.
func (s *shell) each(ctx context.Context, args []string, visit func(item) error) {
	s.eachOf(ctx, s.expandAll(ctx, args), visit)
}

func (s *shell) eachOf(ctx context.Context, items []item, visit func(item) error) {
	for _, it := range items {
		switch {
		case ctx.Err() != nil:
			return
		case !it.exists():
			s.ok(it.fail(errNotFound))
		default:
			s.ok(visit(it))
		}
	}
}

// walk is each, and if recursive also visits all that is below, folders first.
// It does not enter a local link to a folder that it meets on the way.
func (s *shell) walk(ctx context.Context, args []string, recursive bool, visit func(item) error) {
	var descend func(item) error
	descend = func(it item) error {
		if err := visit(it); err != nil || !recursive || !it.isDir {
			return err
		}
		children, err := it.children(ctx)
		s.eachOf(ctx, children, func(child item) error {
			if child.isLink {
				return visit(child)
			}
			return descend(child)
		})
		return err
	}
	s.each(ctx, args, descend)
}

// orHome gives the paths of a command that defaults to the working folder.
func orHome(args []string) []string {
	if len(args) == 0 {
		return []string{"."}
	}
	return args
}
