package trash

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

// folder is a real folder that stands for a file system's root.
type folder string

func (f folder) IsDir(_ context.Context, path string) (bool, error) {
	info, err := os.Stat(string(f) + path)
	return err == nil && info.IsDir(), err
}

func (f folder) Names(_ context.Context, path string) (names []string, err error) {
	entries, err := os.ReadDir(string(f) + path)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (f folder) MkdirPrivate(_ context.Context, path string) error {
	return os.MkdirAll(string(f)+path, 0o700)
}

func (f folder) Rename(ctx context.Context, from, to string) error {
	if _, err := f.IsDir(ctx, to); err == nil {
		return fs.ErrExist
	}
	return os.Rename(string(f)+from, string(f)+to)
}

func (f folder) RemoveAll(_ context.Context, path string) error {
	return os.RemoveAll(string(f) + path)
}

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func discard(t *testing.T, can Can, path string) string {
	t.Helper()
	must(t, os.CopyFS(string(can.FS.(folder)), fstest.MapFS{path[1:]: {}}))
	where, err := can.Move(t.Context(), path, noon)
	must(t, err)
	return where
}

func TestNothingInTheTrashIsReplaced(t *testing.T) {
	can := Can{FS: folder(t.TempDir()), Home: "/user/ann"}
	for _, c := range [][2]string{{"/a", "/a"}, {"/a", "/a1798891200000"}, {"/a", "/a1798891200001"}, {"/b", "/b"}, {"/b/c", "/b1798891200000/c"}} {
		if got := discard(t, can, c[0]); got != "/user/ann/.Trash/Current"+c[1] {
			t.Errorf("%s went to %s, want %s", c[0], got, c[1])
		}
	}
}

func TestTheTrashDoesNotHoldItself(t *testing.T) {
	can := Can{FS: folder(t.TempDir()), Home: "/user/ann"}
	if got := discard(t, can, "/user/ann/.Trash/x"); got != "" {
		t.Errorf("a trashed file went to %s", got)
	}
	if discard(t, can, "/user/ann/.Trashy") == "" {
		t.Error("a neighbour of the trash was taken for a part of it")
	}
	for _, path := range []string{"/", "/user", "/user/ann"} {
		if _, err := can.Move(t.Context(), path, noon); err == nil || !strings.Contains(err.Error(), "contains the trash") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestOnlyOldCheckpointsAreExpunged(t *testing.T) {
	ctx, can := t.Context(), Can{FS: folder(t.TempDir()), Home: "/user/ann"}
	must(t, can.Checkpoint(ctx, noon))
	must(t, can.Expunge(ctx, noon))
	for _, when := range []time.Time{noon, noon, noon.Add(time.Second)} {
		discard(t, can, "/a")
		must(t, can.Checkpoint(ctx, when))
	}
	discard(t, can, "/a")
	discard(t, can, "/user/ann/.Trash/notes")
	must(t, can.Expunge(ctx, noon))
	names, err := can.FS.Names(ctx, can.root())
	if want := []string{"270102120001", "Current", "notes"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("left %v, %v; want %v", names, err, want)
	}
}
