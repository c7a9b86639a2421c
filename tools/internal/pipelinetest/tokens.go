package pipelinetest

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// OutliveToken has a client open a file, and read it once the block access token that it got has expired.
func OutliveToken(t *testing.T, open func(cluster *testcluster.Cluster, path string) (read func() string)) {
	const path, content = "/file", "content"
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1, Settings: Brisk(nil)})
	check(t, cluster.Client().WriteFile(t.Context(), path, []byte(content)))
	issueFor := func(lifetime string) {
		cluster.Stop("nn1")
		cluster.Configure("nn1", map[string]string{"dfs.block.access.token.lifetime": lifetime})
		cluster.Restart("nn1")
		cluster.WaitReady()
	}
	issueFor("1ms")
	read := open(cluster, path)
	time.Sleep(time.Millisecond)
	issueFor("600")
	if got := read(); got != content {
		t.Errorf("read %q, want %q", got, content)
	}
	testcluster.Eventually(t, func() error {
		if !strings.Contains(cluster.Process("dn1").Stderr(), "expired at") {
			return errors.New("the DataNode refused no token")
		}
		return nil
	})
}
