package dfs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// C2: a name is the same bytes everywhere.
func TestATreeOfOddNamesComesBackTheSame(t *testing.T) {
	b, tree := newBench(t), fstest.MapFS{}
	for i, name := range []string{"a+b", "a%b", "a%2Fb", "a;b", "a b", "a#b", "a?b", "a&b", "day=1", "größe", "[x]", "-f", ".lone.crc"} {
		for folder := range 3 {
			tree[fmt.Sprintf("%d %s/%s", folder, name, name)] = &fstest.MapFile{Data: []byte(strings.Repeat(name, i*folder*5000))}
		}
	}
	must(t, os.CopyFS("in %41", tree))
	b.want("", "-put", "in %41", "/in")
	b.want("", "-cp", "/in", "/again")
	b.want("", "-get", "/again", "out %41")
	for name, file := range tree {
		if got, err := os.ReadFile("out %41/" + name); err != nil || string(got) != string(file.Data) {
			t.Errorf("%s: %d bytes, %v; want %d", name, len(got), err, len(file.Data))
		}
	}
}

// readerFunc lets a test act in the middle of a copy.
type readerFunc func() error

func (f readerFunc) Read([]byte) (int, error) { return 0, f() }

func TestABrokenCopyLeavesNoFileAndKeepsTheOldOne(t *testing.T) {
	b := newBench(t)
	must(t, os.Mkdir("out", 0o755))
	dir, err := os.Getwd()
	must(t, err)
	b.want("", "-mkdir", "/out")
	for _, folder := range []string{"/out", "file://" + dir + "/out"} {
		b.want("", "-put", "one", folder+"/old")
		for _, args := range [][]string{{"-put", "-", folder + "/new"}, {"-put", "-d", "-", folder + "/new"}, {"-put", "-f", "-", folder + "/old"}} {
			start := func() io.Reader { return strings.NewReader(strings.Repeat("x", 1<<20)) }
			broken := io.MultiReader(start(), iotest.ErrReader(errors.New("unplugged")))
			if got := b.run(t.Context(), broken, args...); got != "put: unplugged\n[1]\n" {
				t.Errorf("%q on a failing input: %q", args, got)
			}
			// Ctrl-C also kills the program that feeds the pipe, which looks like the end of the input.
			ctx, interrupt := context.WithCancel(t.Context())
			interrupted := io.MultiReader(start(), readerFunc(func() error { interrupt(); return io.EOF }))
			if got := b.run(ctx, interrupted, args...); got != "put: Interrupted\n[130]\n" {
				t.Errorf("%q interrupted: %q", args, got)
			}
			b.want(folder+"/old\n", "-ls", "-C", folder)
			b.want("one\n", "-cat", folder+"/old")
		}
	}
}

func TestMoveRemovesOnlyWhatItCopied(t *testing.T) {
	b := newBench(t)
	must(t, os.CopyFS("src", fstest.MapFS{"file": {}}))
	must(t, errors.Join(os.Symlink("../tree", "src/link"), os.Symlink("nowhere", "src/broken")))
	b.want("moveFromLocal: `src/broken': Is not a regular file\n[1]\n", "-moveFromLocal", "src", "/first")
	if _, err := os.Stat("src/file"); err == nil {
		t.Error("a copied file is still there")
	}
	must(t, os.Remove("src/broken"))
	b.want("", "-moveFromLocal", "src", "/second")
	if _, err := os.Stat("src"); err == nil {
		t.Error("the moved folder is still there")
	}
	b.want("bb\n", "-cat", "/second/link/sub/b")
	_, err := os.Stat("tree/sub/b")
	must(t, err)
}

func TestACircleOfLinksEndsTheCopy(t *testing.T) {
	b := newBench(t)
	must(t, os.Symlink("..", "tree/sub/up"))
	b.want("put: `tree/sub/up/sub/up': Is a link that leads in a circle\n[1]\n", "-put", "tree", "/")
}

func TestChecksumFilesFollowTheirFile(t *testing.T) {
	b := newBench(t)
	b.want("", "-put", "one", "two", "/")
	b.want("", "-get", "-crc", "/one", "tree/got")
	if sums, err := os.ReadFile("tree/.got.crc"); string(sums) != "crc\x00\x00\x00\x02\x00\xf8\x17\xa8\x9f" {
		t.Errorf("got %x, %v", sums, err)
	}
	b.want("", "-put", "tree", "/")
	b.want("", "-find", "/tree", "-name", "*.crc")
	b.want("", "-get", "-f", "/two", "tree/got")
	if _, err := os.Stat("tree/.got.crc"); err == nil {
		t.Error("stale checksums would make Hadoop refuse the new contents")
	}
}

// writerFunc lets a test act on each piece of output.
type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) { f(string(p)); return len(p), nil }

func TestTailFollowsAFileThatIsStillOpen(t *testing.T) {
	b := newBench(t)
	file, err := b.Client().Create(t.Context(), "/log", client.CreateOptions{})
	must(t, err)
	defer file.Abort()
	ctx, interrupt := context.WithCancel(t.Context())
	pending, seen := []string{"first\n", "second\n", "third\n"}, ""
	writeNext := func(shown string) {
		if seen += shown; len(pending) == 0 {
			interrupt()
			return
		}
		_, err := io.WriteString(file, pending[0])
		must(t, errors.Join(err, file.Flush()))
		pending = pending[1:]
	}
	writeNext("")
	cli.Main(ctx, dfs.Commands(), []string{"dfs", "--config", b.ConfDir(), "-tail", "-f", "-s", "1", "/log"}, nil, writerFunc(writeNext), io.Discard)
	if seen != "first\nsecond\nthird\n" {
		t.Errorf("saw %q", seen)
	}
}

func TestAServersRefusalIsPrintedInItsOwnWords(t *testing.T) {
	b := newBench(t)
	b.want("", "-mkdir", "/small")
	must(t, b.Client().SetQuota(t.Context(), "/small", client.KeepQuota, 1))
	if got := b.run(t.Context(), nil, "-put", "one", "/small"); !strings.HasPrefix(got, "put: The DiskSpace quota of /small is exceeded") {
		t.Errorf("got %q", got)
	}
	b.want("", "-ls", "/small")
}

func TestAnEmptyAlternativeDoesNotMatchTheFolderItself(t *testing.T) {
	b := newBench(t)
	b.want("", "-put", "tree", "/")
	b.want("Deleted /tree/void\n", "-rm", "-r", "/tree/{void,}")
	b.want("", "-rm", "-r", "-f", "/tree/{x,.}", "/tree/sub/{..,x}", "{x,}/tree", "/tree/{x,}{y,}")
	b.want("bb\n", "-cat", "/tree/sub/b")
}

func TestAFileNamedLikeAPartialCopyIsKept(t *testing.T) {
	b, tree := newBench(t), fstest.MapFS{}
	for i := range 20 {
		for _, name := range []string{fmt.Sprint(i), fmt.Sprint(i, "._COPYING_")} {
			tree[name] = &fstest.MapFile{Data: []byte(name)}
		}
	}
	must(t, os.CopyFS("in", tree))
	b.want("", "-moveFromLocal", "in", "/in")
	b.want("", "-get", "-f", "/in", "out")
	for name := range tree {
		if got, err := os.ReadFile("out/" + name); string(got) != name {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
	b.want("cp: `/in/0._COPYING_': Is the name that its own copy would be written under\n[1]\n", "-cp", "-f", "/in/0._COPYING_", "/in/0")
	b.want("0._COPYING_", "-cat", "/in/0._COPYING_")
}

func TestTheTrashTakesAFileAndAFolderOfOneName(t *testing.T) {
	b := newBench(t)
	for _, source := range []string{"tree", "one", "tree"} {
		b.want("", "-put", source, "/x")
		if got := b.run(t.Context(), nil, "-D", "fs.trash.interval=10", "-rm", "-r", "/x"); !strings.HasPrefix(got, "Moved: ") {
			t.Fatal(got)
		}
	}
	b.want("a\na\n", "-cat", ".Trash/Current/x*/a")
}
