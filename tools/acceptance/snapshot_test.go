package acceptance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

func awaitReplicaFiles(t *testing.T, cluster *testcluster.Cluster, want int) {
	t.Helper()
	testcluster.Eventually(t, func() error {
		found := 0
		err := filepath.WalkDir(cluster.DataDir("dn1"), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".meta") {
				found++
			}
			return err
		})
		if err == nil && found != want {
			err = fmt.Errorf("the DataNode has %d replicas, not %d", found, want)
		}
		return err
	})
}

func wantOutput(t *testing.T, cluster *testcluster.Cluster, command, pattern string) {
	t.Helper()
	if got := cluster.Run(strings.Fields(command)...).Must(t); !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
		t.Errorf("%s printed %q, which is not %q", command, got, pattern)
	}
}

func TestSnapshotsHoldTheirBytes(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1, Settings: map[string]string{"dfs.replication": "1", "tuskfs.undelete.window": "0"}})
	c, names := cluster.Client(), []string{"appended", "cut", "deleted", "moved"}
	sums := map[string]client.FileChecksum{}
	for _, name := range names {
		store(t, c, "/d/"+name)
		sum, err := c.Checksum(ctx, "/d/"+name)
		noError(t, err)
		sums[name] = sum
	}
	wantOutput(t, cluster, "dfsadmin -allowSnapshot /d", "Allowing snapshot on /d succeeded\n")
	wantOutput(t, cluster, "dfs -createSnapshot /d first", "Created snapshot /d/.snapshot/first\n")

	wantOutput(t, cluster, "dfs -truncate 3 /d/cut", "Truncated /d/cut to length: 3\n")
	for _, path := range []string{"/d/appended", "/d/cut"} {
		more := cluster.Command("dfs", "-appendToFile", "-", path)
		more.Stdin = strings.NewReader("more")
		testcluster.Run(t, more).Must(t)
	}
	cluster.Run("dfs", "-rm", "/d/deleted").Must(t)
	cluster.Run("dfs", "-mv", "/d/moved", "/d/elsewhere").Must(t)
	wantOutput(t, cluster, "dfs -renameSnapshot /d first s", `Renamed snapshot first to s under hdfs://\S+/d\n`)
	wantRefusal(t, cluster.Run("dfs", "-rm", "/d/.snapshot/s/cut"), "read-only snapshot")
	wantRefusal(t, cluster.Run("dfs", "-rm", "-r", "/d"), "already has snapshots")
	cluster.Run("dfsadmin", "-saveNamespace").Must(t)
	cluster.Kill("nn1", "dn1")
	cluster.Restart("nn1", "dn1")
	cluster.WaitReady()

	for _, name := range names {
		got, err := c.ReadFile(ctx, "/d/.snapshot/s/"+name)
		noError(t, err)
		sum, err := c.Checksum(ctx, "/d/.snapshot/s/"+name)
		if !bytes.Equal(got, content("/d/"+name)) || fmt.Sprint(sum) != fmt.Sprint(sums[name]) {
			t.Errorf("the snapshot of %s has other bytes, or another checksum: %v", name, err)
		}
	}
	if got, err := c.ReadFile(ctx, "/d/cut"); string(got) != string(content("/d/cut")[:3])+"more" {
		t.Errorf("the file that was cut holds %q: %v", got, err)
	}
	wantOutput(t, cluster, "snapshotDiff /d .snapshot/s .", regexp.QuoteMeta("Difference between snapshot s and current directory under directory /d:\n"+
		"M\t.\n-\t./deleted\nR\t./moved -> ./elsewhere\nM\t./appended\nM\t./cut\n\n"))
	wantOutput(t, cluster, "lsSnapshottableDir", `drwxr-xr-x 0 \S+ supergroup 0 \S+ \S+ 1 65536 /d\n`)
	wantOutput(t, cluster, "lsSnapshot /d", `drwxr-xr-x 0 \S+ supergroup 0 \S+ \S+ 0 ACTIVE /d/.snapshot/s\n`)
	wantOutput(t, cluster, "fsck /d/.snapshot/s", `(?s).*is HEALTHY.*`)

	awaitReplicaFiles(t, cluster, 5)
	wantOutput(t, cluster, "dfs -deleteSnapshot /d s", `Deleted snapshot s under hdfs://\S+/d\n`)
	awaitReplicaFiles(t, cluster, 4)
	wantOutput(t, cluster, "dfsadmin -disallowSnapshot /d", "Disallowing snapshot on /d succeeded\n")
}

// Replicas are longer than the block that a snapshot shows after an append, and than the file's after a truncate.
func TestNoReaderSeesPastABlocksEnd(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1, Settings: map[string]string{"dfs.replication": "1"}})
	own := cluster.Client()
	theirs, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{cluster.Endpoints("nn1").RPC}, User: own.User()})
	noError(t, err)
	defer theirs.Close()
	data := make([]byte, 300_000)
	_, err = io.ReadFull(pipelinetest.Content("/d"), data)
	noError(t, err, own.WriteFile(ctx, "/d/grown", data[:700]), own.WriteFile(ctx, "/d/short", data), own.WriteFile(ctx, "/d/long", data))
	cluster.Run("dfsadmin", "-allowSnapshot", "/d").Must(t)
	cluster.Run("dfs", "-createSnapshot", "/d", "s").Must(t)
	w, err := theirs.Append("/d/grown")
	noError(t, err)
	_, err = w.Write(data[700:])
	noError(t, err, w.Close())

	want := func(path string, parts ...[]byte) {
		t.Helper()
		file, err := theirs.Open(path)
		noError(t, err)
		defer file.Close()
		got, err := io.ReadAll(file)
		ours, ourErr := own.ReadFile(ctx, path)
		if whole := bytes.Join(parts, nil); !bytes.Equal(got, whole) || !bytes.Equal(ours, whole) {
			t.Errorf("%s has %d bytes; colinmarc read %d (%v), and we %d (%v)", path, len(whole), len(got), err, len(ours), ourErr)
		}
	}
	want("/d/.snapshot/s/grown", data[:700])
	for path, length := range map[string]int64{"/d/short": 3, "/d/long": 200_001} {
		_, err := own.Truncate(ctx, path, length)
		noError(t, err)
		want(path, data[:length])
		noError(t, own.WriteFile(ctx, "/d/twin", data[:length]))
		for _, target := range []string{path, "/d/twin"} {
			noError(t, own.WriteFile(ctx, "/d/more", []byte("more")))
			store(t, own, "/d/last")
			cluster.Run("dfs", "-concat", target, "/d/more", "/d/last").Must(t)
		}
		want(path, data[:length], []byte("more"), content("/d/last"))
		sum, err := own.Checksum(ctx, path)
		twin, twinErr := own.Checksum(ctx, "/d/twin")
		if noError(t, err, twinErr); fmt.Sprint(sum) != fmt.Sprint(twin) {
			t.Errorf("%s has the checksum %v, and its twin %v", path, sum, twin)
		}
		want("/d/.snapshot/s/"+filepath.Base(path), data)
	}
}

func TestASnapshotsBlockIsRepairedAfterItsOpenFileIsDeleted(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{
		DataNodes: 3, Settings: pipelinetest.Brisk(map[string]string{"dfs.replication": "2", "tuskfs.undelete.window": "0"}),
	})
	c := cluster.Client()
	store(t, c, "/d/log")
	holders := pipelinetest.Holders(cluster, pipelinetest.Blocks(t, c, "/d/log")[0])
	cluster.Run("dfsadmin", "-allowSnapshot", "/d").Must(t)
	cluster.Run("dfs", "-createSnapshot", "/d", "s").Must(t)
	w, err := c.Append(t.Context(), "/d/log", client.AppendOptions{})
	noError(t, err)
	defer w.Abort()
	_, err = w.Write([]byte("more"))
	noError(t, err, w.Flush(), c.RemoveAll(t.Context(), "/d/log"))

	cluster.Kill(holders[0])
	testcluster.Eventually(t, func() error {
		now := pipelinetest.Holders(cluster, pipelinetest.Blocks(t, c, "/d/.snapshot/s/log")[0])
		if !slices.ContainsFunc(now, func(node string) bool { return !slices.Contains(holders, node) }) {
			return fmt.Errorf("the block is on %v", now)
		}
		return nil
	})
	cluster.Kill(holders[1])
	if got, err := c.ReadFile(t.Context(), "/d/.snapshot/s/log"); !bytes.Equal(got, content("/d/log")) {
		t.Errorf("the snapshot has other bytes: %v", err)
	}
}

func TestUndeleteAfterAFailoverAndARestart(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{HA: true, DataNodes: 1, Settings: map[string]string{
		"dfs.replication": "1",
	}})
	c, paths := cluster.Client(), []string{"/tree/a", "/tree/sub/b", "/tree/sub/c"}
	for _, path := range append(paths, "/secret") {
		store(t, c, path)
	}
	cluster.Run("dfs", "-rm", "-r", "-skipTrash", "/tree", "/secret").Must(t)
	first := cluster.Active()
	cluster.Kill(first)
	wantOutput(t, cluster, "undelete --list /tree", `TXID .*\n\d+ .* 5 .* /tree\nHeld: 5 files and folders, .*\n`)
	wantOutput(t, cluster, "dfsadmin -report", `(?s).*\nHeld for undelete: [1-9]\d* \(.*\) in 6 files and folders\n.*`)
	cluster.Restart(first)
	everything := []string{"jn1", "jn2", "jn3", "nn1", "nn2", "nn3", "dn1"}
	restart := func() {
		cluster.Kill(everything...)
		cluster.Restart(everything...)
		cluster.WaitReady()
	}
	restart()

	var deletion struct {
		Txid       uint64
		User, Path string
	}
	noError(t, json.Unmarshal([]byte(cluster.Run("audit", "--path", "/tree/sub/b", "--op", "delete", "--json").Must(t)), &deletion))
	if deletion.User != c.User() || deletion.Path != "/tree" {
		t.Errorf("audit names %+v", deletion)
	}
	wantOutput(t, cluster, fmt.Sprintf("history ls -R --at %d /tree", deletion.Txid-1), `-.* /tree/a\nd.* /tree/sub\n-.* /tree/sub/b\n-.* /tree/sub/c\n`)
	wantRefusal(t, cluster.Run("history", "ls", "--at", fmt.Sprint(deletion.Txid), "/tree"), "does not exist")

	wantOutput(t, cluster, "undelete /tree", "Undeleted /tree\n")
	for _, path := range paths {
		wantStored(t, c, path)
	}
	wantRefusal(t, cluster.Run("undelete", "/tree"), "Nothing deleted is held")
	wantOutput(t, cluster, "undelete --purge /secret", "Deletes purged: 1\n")
	awaitReplicaFiles(t, cluster, len(paths))

	cluster.Run("dfs", "-rm", "-r", "/tree").Must(t)
	for _, name := range []string{"nn1", "nn2"} {
		cluster.Configure(name, map[string]string{"tuskfs.undelete.window": "1s"})
	}
	restart()
	awaitReplicaFiles(t, cluster, 0)
	wantRefusal(t, cluster.Run("undelete", "--to", "/late", "/tree"), "Nothing deleted is held")
}
