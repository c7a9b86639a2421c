//go:build compat

package compat

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// The stock client takes its exit status from the report's last line, and pages corrupt blocks by a 32-bit cookie.
func TestStockFsckFindsAMissingBlock(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1, Settings: map[string]string{"dfs.replication": "1"}})
	c := cluster.Client()
	if err := c.WriteFile(t.Context(), "/file", []byte("content")); err != nil {
		t.Fatal(err)
	}
	expect := func(status int, text string, args ...string) {
		t.Helper()
		if got := hdfs(t, cluster.ConfDir(), "fsck", args...); got.Status != status || !strings.Contains(got.Stdout, text) {
			t.Errorf("fsck %v: want status %d and %q, got %v", args, status, text, got)
		}
	}
	block := pipelinetest.DataFile(pipelinetest.Blocks(t, c, "/file")[0])
	expect(0, block, "/", "-files", "-blocks", "-locations")

	cluster.Stop("dn1")
	for _, file := range pipelinetest.Files(cluster, "dn1", block+"*") {
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
	}
	cluster.Restart("dn1")
	testcluster.Eventually(t, func() error {
		if got := cluster.Run("fsck", "/"); got.Status != 1 {
			return fmt.Errorf("our own fsck says: %v", got)
		}
		return nil
	})
	expect(255, block+"\t1\t/file\nThe filesystem under path '/' has 1 CORRUPT blocks", "/", "-list-corruptfileblocks")
	expect(1, "/file: MISSING 1 blocks", "/", "-delete")
	expect(0, "is HEALTHY", "/")
}
