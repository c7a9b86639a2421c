package namespace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each line of a scenario is a command and, after "=>", its answer, which is "ok" unless stated.
// An answer that ends in "..." need only start that way.
func TestScenarios(t *testing.T) {
	files := must(filepath.Glob("testdata/*.txt"))
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			w := newWorld(t)
			for i, line := range strings.Split(string(must(os.ReadFile(file))), "\n") {
				if line == "" || line[0] == '#' {
					continue
				}
				command, want, stated := strings.Cut(line, " => ")
				if !stated {
					want = "ok"
				}
				got := w.run(command)
				if start, partial := strings.CutSuffix(want, "..."); got != want && (!partial || !strings.HasPrefix(got, start)) {
					t.Errorf("%s:%d: %s\n got: %s\nwant: %s", file, i+1, command, got, want)
				}
			}
			w.audit()
		})
	}
}
