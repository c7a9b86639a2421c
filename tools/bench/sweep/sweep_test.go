package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/admin"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

func inProcess(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	if status := cli.Main(ctx, slices.Concat(dfs.Commands(), admin.Commands()), args, stdin, stdout, stderr); status != 0 {
		return cli.Exit(status)
	}
	return nil
}

func TestEveryCellRunsAndAWrongAnswerFails(t *testing.T) {
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true, Settings: map[string]string{"dfs.replication": "1"}})
	o := options{conf: cluster.ConfDir(), tuskfs: inProcess, shrink: 100_000}
	cells, err := sweep(t.Context(), o, t.Output())
	if err != nil || len(cells) < 100 {
		t.Fatalf("%d cells: %v", len(cells), err)
	}
	leftOut := regexp.MustCompile(`/java$|^repair$|^fsck/.*/(go|webhdfs)$|500conn/dfs$|^truncate-wait/.*/webhdfs$|^delete/1M/(dfs|webhdfs)$`)
	for _, c := range cells {
		if measured := c.Trials > 0 && c.Seconds > 0; measured == leftOut.MatchString(c.Name) || measured == (c.LeftOut != "") {
			t.Errorf("%+v", c)
		}
	}
	if left, err := cluster.Client().ReadDir(t.Context(), "/"); err != nil || len(left) > 0 {
		t.Errorf("it left %v, %v", left, err)
	}

	// A shell that does nothing, and says that all is well.
	o.tuskfs = func(context.Context, []string, io.Reader, io.Writer, io.Writer) error { return nil }
	o.only, o.length = regexp.MustCompile(`^(read/1KB|append/1KB|delete/10)/dfs|^stat/depth2/go`), 1
	cells, err = sweep(t.Context(), o, io.Discard)
	if err == nil || len(cells) != 4 {
		t.Fatalf("got %+v, %v", cells, err)
	}
	for _, c := range cells {
		if strings.Contains(c.Error, "wrong answer") != strings.HasSuffix(c.Name, "/dfs") {
			t.Errorf("%+v", c)
		}
	}
}

func TestCompareListsTheWorstFirst(t *testing.T) {
	save := func(shrink int, cells ...cell) string {
		file := filepath.Join(t.TempDir(), "result.json")
		text, _ := json.Marshal(report{reportVersion, shrink, cells})
		if err := os.WriteFile(file, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	base := save(1, cell{Name: "broken", Trials: 1, Seconds: 1}, cell{Name: "ahead", Trials: 10, Seconds: 1}, cell{Name: "behind", Trials: 1, Seconds: 1})
	other := save(1, cell{Name: "broken", Error: "why"}, cell{Name: "ahead", Trials: 40, Seconds: 1}, cell{Name: "behind", Trials: 1, Seconds: 2})
	var out bytes.Buffer
	err := compare(&out, base, other)
	if want := regexp.MustCompile(`(?s)behind +0\.50 .*ahead +4\.00 .*broken .*FAILED: why`); err != nil || !want.Match(out.Bytes()) {
		t.Errorf("got %s, %v", &out, err)
	}
	if err := compare(&out, base, save(2)); err == nil || !strings.Contains(err.Error(), "-shrink") {
		t.Errorf("runs at two scales gave %v", err)
	}
}
