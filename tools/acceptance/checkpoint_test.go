package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// eagerCheckpoints keeps as little history as it can.
var eagerCheckpoints = map[string]string{
	"dfs.namenode.checkpoint.txns":          "20",
	"dfs.namenode.checkpoint.check.period":  "50ms",
	"dfs.namenode.num.extra.edits.retained": "0",
}

func wipe(t *testing.T, cluster *testcluster.Cluster, names ...string) {
	t.Helper()
	for _, name := range names {
		if err := os.RemoveAll(cluster.DataDir(name)); err != nil {
			t.Fatal(err)
		}
	}
}

func nameNodeTask(t *testing.T, cluster *testcluster.Cluster, answer string, flags ...string) testcluster.Result {
	t.Helper()
	command := cluster.DaemonCommand("nn1", append([]string{"namenode"}, flags...)...)
	command.Stdin = strings.NewReader(answer)
	return testcluster.Run(t, command)
}

// churn makes 20 edits that leave the namespace as it was.
func churn(t *testing.T, c *client.Client) {
	t.Helper()
	for i := range 20 {
		if err := c.Chmod(t.Context(), "/", client.Perm(0o754+i%2)); err != nil {
			t.Fatal(err)
		}
	}
}

// J5: disk use levels off, and a standby that was down past the retained edits rejoins by itself.
func TestCheckpointsBoundTheLogAndLetAStandbyRejoin(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{HA: true, DataNodes: 1, Settings: eagerCheckpoints})
	c, active, standby := cluster.Client(), cluster.Active(), "nn2"
	if active == standby {
		standby = "nn1"
	}
	cluster.Kill(standby)
	store(t, c, "/while-away")
	newestImage := func(name string) string {
		return filepath.Base(slices.Max(pipelinetest.Files(cluster, name, "fsimage_*[0-9][0-9]")))
	}
	for range 8 {
		before := newestImage(active)
		churn(t, c)
		testcluster.Eventually(t, func() error {
			if newest := newestImage(active); newest == before || newestImage("nn3") != newest {
				return fmt.Errorf("the active has %s, and the observer %s", newest, newestImage("nn3"))
			}
			return nil
		})
	}
	testcluster.Eventually(t, func() error {
		for _, name := range []string{active, "nn3", "jn1", "jn2", "jn3"} {
			images, edits := pipelinetest.Files(cluster, name, "fsimage_*"), pipelinetest.Files(cluster, name, "edits_*")
			if len(images) > 4 || len(edits) > 4 {
				return fmt.Errorf("%s keeps %v and %v", name, images, edits)
			}
		}
		return nil
	})

	// It comes back first, as it may when a whole cluster starts.
	cluster.Kill(active, "nn3")
	cluster.Restart(standby)
	testcluster.Eventually(t, func() error {
		if log := cluster.Process(standby).Stderr(); !strings.Contains(log, "waiting to load an image") {
			return fmt.Errorf("the standby does not wait for the others:\n%s", log)
		}
		return nil
	})
	cluster.Restart(active, "nn3")
	cluster.WaitReady()
	if log := cluster.Process(standby).Stderr(); !strings.Contains(log, "fetches one") {
		t.Errorf("the standby does not say that it fetched an image:\n%s", log)
	}
	cluster.Kill(active)
	wantStored(t, c, "/while-away")
}

// A cluster restored from a fetched image, with a new journal, reads its old files, takes new ones and repairs a lost replica.
func TestCheckpointRestoresACluster(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{Settings: map[string]string{
		"dfs.heartbeat.interval": "200ms", "dfs.namenode.redundancy.interval.seconds": "200ms",
	}})
	c, backup := cluster.Client(), t.TempDir()
	store(t, c, "/old")
	cluster.Run("dfsadmin", "-saveNamespace").Must(t)
	cluster.Run("dfsadmin", "-fetchImage", backup).Must(t)
	store(t, c, "/after-the-backup")
	cluster.Restart("nn1") // DataNodes remember the raised epoch.
	cluster.WaitReady()

	lost := []string{"nn1", "jn1", "jn2", "jn3"}
	cluster.Kill(lost...)
	wipe(t, cluster, lost...)
	cluster.Restart("jn1", "jn2", "jn3")
	nameNodeTask(t, cluster, "", "-D", "dfs.namenode.checkpoint.dir="+backup, "-importCheckpoint").Must(t)
	cluster.Restart("nn1")
	testcluster.Eventually(t, func() error {
		report := cluster.Run("dfsadmin", "-report")
		if !strings.Contains(report.Stdout, "forceExit") || !strings.Contains(report.Stdout, "Live datanodes (3)") {
			return fmt.Errorf("replicas from the image's future do not hold safe mode: %s", report)
		}
		return nil
	})
	cluster.Run("dfsadmin", "-safemode", "forceExit").Must(t)
	cluster.WaitReady()
	wantStored(t, c, "/old")
	store(t, c, "/new")

	cluster.Kill("dn1")
	blocks, err := c.Blocks(t.Context(), "/old", 0, 1)
	if err != nil {
		t.Fatal(err)
	}
	replica := fmt.Sprint("blk_", blocks[0].ID)
	for _, path := range slices.Concat(pipelinetest.Files(cluster, "dn1", replica), pipelinetest.Files(cluster, "dn1", replica+"_*")) {
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
	cluster.Restart("dn1")
	testcluster.Eventually(t, func() error {
		// The replica of /after-the-backup goes, and that of /old comes back.
		if found := pipelinetest.Files(cluster, "dn1", "blk_*.meta"); len(found) != 2 || pipelinetest.Files(cluster, "dn1", replica) == nil {
			return fmt.Errorf("dn1 holds %v", found)
		}
		return nil
	})
	awaitHolders(t, cluster, "/old", threeHolders) // The files appear when the copy begins.
	cluster.Kill("dn2", "dn3")
	wantStored(t, c, "/old")
	wantStored(t, c, "/new")
}

// A replica with a new block's id, stamp and length would pass for it, so a stamp is never given twice.
func TestARestoredClusterOutnumbersTheStampsOfAbsentDataNodes(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 2})
	c, backup := cluster.Client(), t.TempDir()
	stampOfNew := func(path string) uint64 {
		t.Helper()
		noError(t, c.WriteFile(t.Context(), path, []byte(path)))
		blocks, err := c.Blocks(t.Context(), path, 0, 1)
		noError(t, err)
		return blocks[0].Stamp
	}
	cluster.Run("dfsadmin", "-fetchImage", backup).Must(t)
	cluster.Stop("dn2")
	abandoned := stampOfNew("/old")
	cluster.Stop("dn1", "nn1")
	nameNodeTask(t, cluster, "", "-D", "dfs.namenode.checkpoint.dir="+backup, "-importCheckpoint", "-force").Must(t)
	cluster.Restart("nn1", "dn2")
	cluster.WaitReady()
	if stamp := stampOfNew("/new"); stamp <= abandoned {
		t.Errorf("the new block has stamp %d, and dn1 holds one with %d", stamp, abandoned)
	}
}

// A lone NameNode with its journal inside moves to JournalNodes, loses them, and recovers from its copies of the edits.
func TestCheckpointTasksCarryAHistoryAcrossJournals(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	c, members := cluster.Client(), []string{"jn1", "jn2", "jn3"}
	mkdir := func(path string) {
		t.Helper()
		cluster.Restart("nn1")
		cluster.Active()
		if err := c.MkdirAll(t.Context(), path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	cluster.Kill("nn1", "dn1")
	settings := map[string]string{"dfs.namenode.edits.dir": cluster.DataDir("nn1"), "dfs.journalnode.rpc-address": cluster.Endpoints("dn1").RPC}
	cluster.Configure("nn1", settings)
	wantRefusal(t, nameNodeTask(t, cluster, "y\n", "-format", "-nonInteractive"), "already holds data", "-force")
	wantRefusal(t, nameNodeTask(t, cluster, "n\n", "-format"), "Replace it?")
	nameNodeTask(t, cluster, "y\n", "-format", "-clusterid", "moved").Must(t)
	mkdir("/inside")
	cluster.Kill("nn1")

	settings["dfs.namenode.shared.edits.dir"] = cluster.JournalURI("shared")
	cluster.Configure("nn1", settings)
	wantRefusal(t, nameNodeTask(t, cluster, ""), "-initializeSharedEdits")
	nameNodeTask(t, cluster, "", "-initializeSharedEdits").Must(t)
	mkdir("/shared")
	cluster.Stop("nn1")
	if said := nameNodeTask(t, cluster, "", "-recover").Must(t); !strings.Contains(said, "nothing to recover") {
		t.Fatalf("on a whole history, -recover said %q", said)
	}

	cluster.Kill(members...)
	wipe(t, cluster, members...)
	cluster.Restart(members...)
	wantRefusal(t, nameNodeTask(t, cluster, "n\n", "-recover"), "nothing was changed")
	nameNodeTask(t, cluster, "y\n", "-recover").Must(t)
	mkdir("/recovered")
	if entries, err := c.ReadDir(t.Context(), "/"); err != nil || len(entries) != 3 {
		t.Fatalf("the root holds %v, %v", entries, err)
	}
}
