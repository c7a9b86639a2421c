package dfs_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

var update = flag.Bool("update", false, "rewrite the sessions in testdata")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A bench is a cluster, and a local working folder with a few files.
type bench struct {
	*minicluster.Cluster
	t *testing.T
}

func newBench(t *testing.T) bench {
	t.Setenv("HADOOP_USER_NAME", "ann")
	b := bench{minicluster.New(t, minicluster.Options{MemoryDisks: true}), t}
	t.Chdir(t.TempDir())
	must(t, os.CopyFS(".", fstest.MapFS{
		"one": {Data: []byte("one\n")}, "two": {Data: []byte("second\n")}, "empty": {}, "long": {Data: []byte(strings.Repeat(".", 1531) + "\nend\n")},
		"tree/a": {Data: []byte("a\n")}, "tree/sub/b": {Data: []byte("bb\n")}, "tree/void": {Mode: os.ModeDir},
	}))
	return b
}

// run gives both outputs together, and then any exit status but 0.
func (b bench) run(ctx context.Context, stdin io.Reader, args ...string) string {
	var out strings.Builder
	if status := cli.Main(ctx, dfs.Commands(), append([]string{"dfs", "--config", b.ConfDir()}, args...), stdin, &out, &out); status != 0 {
		fmt.Fprintf(&out, "[%d]\n", status)
	}
	return out.String()
}

func (b bench) want(output string, args ...string) {
	b.t.Helper()
	if got := b.run(b.t.Context(), strings.NewReader(""), args...); got != output {
		b.t.Fatalf("%q gave %q, want %q", args, got, output)
	}
}

var recentTime = regexp.MustCompile(`20[2-9]\d-\d\d-\d\d \d\d:\d\d`)

// TestSessions replays testdata. A line that starts with "$ " is a command, and one with "## " a comment; the rest is output.
// Standard input always holds "typed".
func TestSessions(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	must(t, err)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			file, err := filepath.Abs(file)
			must(t, err)
			want, err := os.ReadFile(file)
			must(t, err)
			got := newBench(t).replay(string(want))
			if *update {
				must(t, os.WriteFile(file, []byte(got), 0o644))
			} else if diff := cmp.Diff(string(want), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func (b bench) replay(session string) string {
	dir, err := os.Getwd()
	must(b.t, err)
	expand := strings.NewReplacer("CLUSTER", b.URI(), "LOCAL", "file://"+dir)
	mask := strings.NewReplacer(b.URI(), "CLUSTER", "file://"+dir, "LOCAL")
	var transcript strings.Builder
	for line := range strings.Lines(session) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			output := b.run(b.t.Context(), strings.NewReader("typed\n"), strings.Fields(expand.Replace(command))...)
			transcript.WriteString(line + recentTime.ReplaceAllString(mask.Replace(output), "NOW"))
		} else if strings.HasPrefix(line, "## ") {
			transcript.WriteString(line)
		}
	}
	return transcript.String()
}
