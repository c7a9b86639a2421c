package dfs

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"
)

func (s *shell) mkdir(ctx context.Context, f flags, args []string) error {
	for _, it := range s.expandAll(ctx, args) {
		s.ok(makeFolder(ctx, it, f.has("p")))
	}
	return nil
}

func makeFolder(ctx context.Context, it item, parents bool) error {
	switch {
	case it.exists() && !it.isDir:
		return it.fail(errNotDir)
	case it.exists() && parents:
		return nil
	case it.exists():
		return it.fail(errExists)
	case !parents:
		parent := item{fs: it.fs, path: path.Dir(it.path)}
		parent.shown = parent.qualified()
		if _, err := parent.refresh(ctx); err != nil {
			return err
		}
	}
	return it.fs.mkdirAll(ctx, it.path)
}

func createEmpty(ctx context.Context, it item) error {
	if !it.exists() {
		if err := it.needParent(ctx); err != nil {
			return err
		}
	}
	return it.fs.write(ctx, it.path, strings.NewReader(""), writeOptions{})
}

func (s *shell) touchz(ctx context.Context, _ flags, args []string) error {
	for _, it := range s.expandAll(ctx, args) {
		switch {
		case it.isFolder():
			s.ok(it.fail(errIsDirectory))
		case it.exists() && it.size > 0:
			s.ok(it.fail(errors.New("Not a zero-length file")))
		default:
			s.ok(createEmpty(ctx, it))
		}
	}
	return nil
}

func (s *shell) touch(ctx context.Context, f flags, args []string) (err error) {
	when := time.Now()
	if f.has("t") {
		if when, err = time.ParseInLocation("20060102:150405", f["t"], time.Local); err != nil {
			return misuse("Unable to parse the specified timestamp %s. The expected format is yyyyMMdd:HHmmss", f["t"])
		}
	}
	accessed, modified := when, when
	if f.has("m") && !f.has("a") {
		accessed = time.Time{}
	} else if f.has("a") && !f.has("m") {
		modified = time.Time{}
	}
	for _, it := range s.expandAll(ctx, args) {
		if it.exists() || !f.has("c") && s.ok(createEmpty(ctx, it)) && f.has("t") {
			s.ok(it.fs.chtimes(ctx, it.path, accessed, modified))
		}
	}
	return nil
}
