package acceptance

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	repairBlockSize = 16 << 10
	repairFileSize  = 12*repairBlockSize + 5
)

// awaitHolders waits until the DataNodes of each of a file's blocks please want.
func awaitHolders(t *testing.T, cluster *testcluster.Cluster, path string, want func(holders []string) bool) {
	t.Helper()
	c := cluster.Client()
	testcluster.Eventually(t, func() error {
		for _, block := range pipelinetest.Blocks(t, c, path) {
			if holders := pipelinetest.Holders(cluster, block); !want(holders) {
				return fmt.Errorf("%s is on %v", pipelinetest.DataFile(block), holders)
			}
		}
		return nil
	})
}

func threeHolders(holders []string) bool { return len(holders) == 3 }

func TestPipelineSpansRacksAndOutlivesOne(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{
		DataNodes: 6, Racks: []string{"/a", "/a", "/a", "/b", "/b", "/b"},
		Settings: pipelinetest.Brisk(map[string]string{"dfs.namenode.heartbeat.recheck-interval": "500"}),
	})
	c := cluster.Client()
	noError(t, writeContent(t, c, "/file", repairFileSize, client.CreateOptions{BlockSize: repairBlockSize}).Close())
	awaitHolders(t, cluster, "/file", func(holders []string) bool {
		return threeHolders(holders) && holders[0] <= "dn3" && holders[2] >= "dn4"
	})

	cluster.Kill("dn1", "dn2", "dn3")
	pipelinetest.WantContent(t, c, "/file", repairFileSize)
	awaitHolders(t, cluster, "/file", func(holders []string) bool { return slices.Equal(holders, []string{"dn4", "dn5", "dn6"}) })
	pipelinetest.WantContent(t, c, "/file", repairFileSize)
}

func TestPipelineRepairsAFlippedByte(t *testing.T) {
	t.Parallel()
	const size = 200_000
	cluster := testcluster.Start(t, testcluster.Options{Settings: pipelinetest.Brisk(nil)})
	c := cluster.Client()
	noError(t, writeContent(t, c, "/file", size, client.CreateOptions{}).Close())
	awaitHolders(t, cluster, "/file", threeHolders)
	block := pipelinetest.Blocks(t, c, "/file")[0]
	block.Nodes = block.Nodes[:1] // The one that this host reads.
	replica := pipelinetest.Files(cluster, pipelinetest.Holders(cluster, block)[0], pipelinetest.DataFile(block))[0]
	good, err := os.ReadFile(replica)
	noError(t, err)
	file, err := os.OpenFile(replica, os.O_WRONLY, 0)
	noError(t, err)
	_, err = file.WriteAt([]byte{^good[size/2]}, size/2)
	noError(t, err, file.Close())

	testcluster.Eventually(t, func() error {
		pipelinetest.WantContent(t, c, "/file", size)
		if now, err := os.ReadFile(replica); !bytes.Equal(now, good) {
			return cmp.Or(err, fmt.Errorf("%s is still damaged", replica))
		}
		return nil
	})
	awaitHolders(t, cluster, "/file", threeHolders)
}

func TestPipelineDecommissionEndsAfterTheLastCopy(t *testing.T) {
	t.Parallel()
	excludes := filepath.Join(t.TempDir(), "excludes")
	noError(t, os.WriteFile(excludes, nil, 0o600))
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 4, Settings: pipelinetest.Brisk(map[string]string{"dfs.hosts.exclude": excludes})})
	c, leaving := cluster.Client(), pipelinetest.Addresses(cluster, "dn1")
	noError(t, writeContent(t, c, "/file", repairFileSize, client.CreateOptions{BlockSize: repairBlockSize, FavoredNodes: leaving}).Close())
	awaitHolders(t, cluster, "/file", func(holders []string) bool { return threeHolders(holders) && holders[0] == "dn1" })

	noError(t, os.WriteFile(excludes, []byte(leaving[0]+"\n"), 0o600))
	cluster.Run("dfsadmin", "-refreshNodes").Must(t)
	testcluster.Eventually(t, func() error {
		nodes, err := c.DataNodes(t.Context(), client.LiveNodes)
		if !slices.ContainsFunc(nodes, func(n client.DataNode) bool { return n.Addr() == leaving[0] && n.State == client.Decommissioned }) {
			return cmp.Or(err, fmt.Errorf("dn1 is not done: %+v", nodes))
		}
		return nil
	})
	cluster.Kill("dn1")
	for _, block := range pipelinetest.Blocks(t, c, "/file") {
		holders := slices.DeleteFunc(pipelinetest.Holders(cluster, block), func(name string) bool { return name == "dn1" })
		if !threeHolders(holders) {
			t.Errorf("%s is only on %v", pipelinetest.DataFile(block), holders)
		}
	}
	pipelinetest.WantContent(t, c, "/file", repairFileSize)
}
