//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// BenchmarkShell times whole runs of `tuskfs dfs` and of the stock shell, on one cluster and a tree of 2,000 files of 4 KiB.
func BenchmarkShell(b *testing.B) {
	c, dir, tree := testcluster.Start(b, testcluster.Options{}), b.TempDir(), fstest.MapFS{}
	for i := range 2000 {
		tree[fmt.Sprintf("tree/%d/%d", i/100, i)] = &fstest.MapFile{Data: []byte(strings.Repeat("data", 1024))}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		b.Fatal(err)
	}
	c.Run("dfs", "-put", filepath.Join(dir, "tree"), "/tree").Must(b)
	hdfs(b, c.ConfDir(), "dfs", "-ls", "/").Must(b) // Installs Hadoop, and warms the page cache.
	runs := 0
	fresh := func() string { runs++; return fmt.Sprint("/copy", runs) }
	for _, command := range []struct {
		name  string
		paths func() []string
	}{
		{"ls", func() []string { return []string{"/tree"} }},
		{"put", func() []string { return []string{filepath.Join(dir, "tree"), fresh()} }},
		{"get", func() []string { return []string{"/tree", filepath.Join(dir, fresh())} }},
	} {
		b.Run(command.name, func(b *testing.B) {
			var ours, stock time.Duration
			for b.Loop() {
				start := time.Now()
				c.Run(append([]string{"dfs", "-" + command.name}, command.paths()...)...).Must(b)
				ours, start = ours+time.Since(start), time.Now()
				hdfs(b, c.ConfDir(), "dfs", append([]string{"-" + command.name}, command.paths()...)...).Must(b)
				stock += time.Since(start)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()/float64(b.N), "tuskfs-s")
			b.ReportMetric(stock.Seconds()/float64(b.N), "stock-s")
			b.ReportMetric(stock.Seconds()/ours.Seconds(), "times-faster")
		})
	}
}
