package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// steadyActive keeps a busy machine from causing a failover under a caller that does not retry.
var steadyActive = map[string]string{"tuskfs.journal.lease": "60000"}

// dial connects the superuser to one NameNode, with none of a client's retries.
func dial(t *testing.T, cluster *minicluster.Cluster, name string) *ipc.Client {
	nameNode := ipc.NewClient(cluster.Endpoints(name).RPC, wire.ClientProtocol, ipc.NewIdentity(cluster.Client().User(), ""))
	t.Cleanup(func() { nameNode.Close() })
	return nameNode
}

func webURL(cluster *minicluster.Cluster, escapedPath, op string) string {
	return "http://" + cluster.Endpoints("nn1").HTTP + "/webhdfs/v1" + escapedPath + "?op=" + op
}

func webGet(t *testing.T, cluster *minicluster.Cluster, escapedPath, op string) (status int, body []byte) {
	t.Helper()
	response, err := http.Get(webURL(cluster, escapedPath, op))
	noError(t, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	noError(t, err)
	return response.StatusCode, body
}

// C2: each file holds its own name, so a path that is decoded twice, or not at all, finds the wrong one or none.
func TestNamesAreTheSameBytesInTheLogAndTheImage(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	c, ctx := cluster.Client(), t.Context()
	names := slices.Sorted(strings.SplitSeq("a+b|a%b|a%2Fb|a%2Bb|a;b|a b|a#b|a?b|a&b|day=1|größe", "|"))
	for _, name := range names {
		noError(t, c.WriteFile(ctx, "/names/"+name, []byte(name)))
	}
	throughLogAndImage(t, cluster, func() {
		var listing struct {
			FileStatuses struct{ FileStatus []struct{ PathSuffix string } }
		}
		_, body := webGet(t, cluster, "/names", "LISTSTATUS")
		entries, err := c.ReadDir(ctx, "/names")
		if noError(t, err, json.Unmarshal(body, &listing)); len(entries) != len(names) || len(listing.FileStatuses.FileStatus) != len(names) {
			t.Fatalf("RPC lists %+v, and WebHDFS %s", entries, body)
		}
		for i, name := range names {
			if overRPC, overHTTP := entries[i].Name(), listing.FileStatuses.FileStatus[i].PathSuffix; overRPC != name || overHTTP != name {
				t.Errorf("%q is listed as %q and %q", name, overRPC, overHTTP)
			}
			// Clients differ in how much they escape.
			for _, escaped := range []string{url.PathEscape(name), strings.ReplaceAll(url.QueryEscape(name), "+", "%20")} {
				if _, got := webGet(t, cluster, "/names/"+escaped, "OPEN"); string(got) != name {
					t.Errorf("%s gave %q, want %q", escaped, got, name)
				}
			}
		}
	})
}

// fsspec would take a DataNode's error message for the file's bytes.
func TestAReadOfALostBlockFailsBeforeTheRedirect(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1})
	c := cluster.Client()
	noError(t, writeContent(t, c, "/file", 1000, client.CreateOptions{}).Close())
	replicas, err := filepath.Glob(filepath.Join(cluster.DataDir("dn1"), "current/*/current/finalized/*/*", pipelinetest.DataFile(pipelinetest.Blocks(t, c, "/file")[0])))
	noError(t, err, os.WriteFile(replicas[0], make([]byte, 1000), 0o600))
	if _, err := c.ReadFile(t.Context(), "/file"); err == nil {
		t.Fatal("the damage went unnoticed")
	}
	testcluster.Eventually(t, func() error {
		status, body := webGet(t, cluster, "/file", "OPEN&noredirect=true")
		if status != http.StatusForbidden || !strings.Contains(string(body), "no good replica") {
			return fmt.Errorf("the first hop gave %d %s", status, body)
		}
		return nil
	})
}

// C4: the classes are spelt out, as Java's client looks them up.
func TestFailuresCarryApachesExceptionClasses(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	c, ctx, nameNode := cluster.Client(), t.Context(), dial(t, cluster, "nn1")
	stranger := ipc.NewClient(cluster.Endpoints("nn1").RPC, wire.ClientProtocol, ipc.NewIdentity("stranger", ""))
	defer stranger.Close()
	openWithBlock(t, nameNode, "/dir/open")
	noError(t, c.WriteFile(ctx, "/dir/file", nil), c.Mkdir(ctx, "/quota", 0o755), c.SetQuota(ctx, "/quota", 2, 1), c.WriteFile(ctx, "/quota/file", nil),
		c.AllowSnapshots(ctx, "/quota"))
	mkdirs := func(path string) error {
		return nameNode.Call(ctx, "mkdirs", mkdirsRequest(path), new(wire.MkdirsResponse))
	}
	appendTo := func(path string) error {
		return nameNode.Call(ctx, "append", wire.AppendRequest_builder{Src: &path, ClientName: new("other")}.Build(), new(wire.AppendResponse))
	}
	addBlock := func(path string) error {
		return nameNode.Call(ctx, "addBlock", wire.AddBlockRequest_builder{Src: &path, ClientName: new("other")}.Build(), new(wire.AddBlockResponse))
	}
	want := func(class string, err error) {
		t.Helper()
		if remote, ok := errors.AsType[*ipc.RemoteError](err); !ok || remote.Class != class {
			t.Errorf("got %v, want a %s", err, class)
		}
	}
	want("java.io.FileNotFoundException", appendTo("/absent"))
	want("org.apache.hadoop.fs.FileAlreadyExistsException", mkdirs("/dir/file"))
	want("org.apache.hadoop.fs.ParentNotDirectoryException", mkdirs("/dir/file/below"))
	want("org.apache.hadoop.fs.InvalidPathException", mkdirs("/a:b"))
	want("org.apache.hadoop.fs.PathIsNotEmptyDirectoryException",
		nameNode.Call(ctx, "delete", wire.DeleteRequest_builder{Src: new("/dir"), Recursive: new(false)}.Build(), new(wire.DeleteResponse)))
	want("org.apache.hadoop.HadoopIllegalArgumentException", nameNode.Call(ctx, "truncate",
		wire.TruncateRequest_builder{Src: new("/dir/file"), NewLength: new(uint64(1)), ClientName: new("other")}.Build(), new(wire.TruncateResponse)))
	want("org.apache.hadoop.security.AccessControlException", stranger.Call(ctx, "mkdirs", mkdirsRequest("/theirs"), new(wire.MkdirsResponse)))
	want("org.apache.hadoop.hdfs.protocol.AlreadyBeingCreatedException", appendTo("/dir/open"))
	want("org.apache.hadoop.hdfs.server.namenode.LeaseExpiredException", addBlock("/dir/open"))
	want("org.apache.hadoop.hdfs.protocol.NSQuotaExceededException", mkdirs("/quota/more"))
	want("org.apache.hadoop.hdfs.protocol.DSQuotaExceededException", errors.Join(appendTo("/quota/file"), addBlock("/quota/file")))
	want("org.apache.hadoop.hdfs.protocol.FSLimitException$PathComponentTooLongException", mkdirs("/"+strings.Repeat("n", 256)))
	want("org.apache.hadoop.hdfs.protocol.SnapshotAccessControlException", mkdirs("/quota/.snapshot/s/new"))
	cluster.NameNode("nn1").EnterSafeMode()
	want("org.apache.hadoop.hdfs.server.namenode.SafeModeException", mkdirs("/new"))
}
