package acceptance

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

func store(t *testing.T, c *client.Client, path string) {
	t.Helper()
	if err := c.WriteFile(t.Context(), path, content(path)); err != nil {
		t.Fatal(err)
	}
}

func wantStored(t *testing.T, c *client.Client, path string) {
	t.Helper()
	promise{synced: len(content(path)), closed: true}.read(t.Context(), t, c, path)
}

func TestDaemonsRefuseAFolderOrPortInUse(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	store(t, cluster.Client(), "/kept")
	for name, keys := range map[string]struct{ command, folder, ports string }{
		"jn1": {"journalnode", "dfs.journalnode.edits.dir", "dfs.journalnode.rpc-address dfs.journalnode.http-address"},
		"nn1": {"namenode", "dfs.namenode.name.dir", "dfs.namenode.rpc-address dfs.namenode.http-address"},
		"dn1": {"datanode", "dfs.datanode.data.dir", "dfs.datanode.address dfs.datanode.ipc.address dfs.datanode.http.address"},
	} {
		otherFolder := cluster.DaemonCommand(name, keys.command, "-D", keys.folder+"="+t.TempDir())
		first := cluster.Endpoints(name).RPC
		if keys.command == "datanode" {
			first = cluster.Endpoints(name).Data
		}
		wantRefusal(t, testcluster.Run(t, otherFolder), first, "address already in use")
		otherPorts := cluster.DaemonCommand(name, keys.command)
		for key := range strings.FieldsSeq(keys.ports) {
			otherPorts.Args = append(otherPorts.Args, "-D", key+"=127.0.0.1:0")
		}
		wantRefusal(t, testcluster.Run(t, otherPorts), cluster.DataDir(name), "in use by another process")
	}

	wantRefusal(t, testcluster.Run(t, cluster.DaemonCommand("nn1", "namenode", "-format", "-force")), "in use by another process")
	cluster.Stop("nn1")
	wantRefusal(t, testcluster.Run(t, cluster.DaemonCommand("nn1", "namenode", "-format", "-nonInteractive")), "-force")
	cluster.Restart("nn1")
	cluster.WaitReady()
	wantStored(t, cluster.Client(), "/kept")
}

func TestMalformedFramesHarmNobodyElse(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1})
	store(t, cluster.Client(), "/before")
	const hello = "hrpc\x09\x00\x00"
	nameNode, dataNode := cluster.Endpoints("nn1"), cluster.Endpoints("dn1")
	for _, test := range []struct{ address, sent, answer string }{
		{nameNode.RPC, "GET / HTTP/1.1\r\n\r\n", "HTTP"},
		{nameNode.RPC, "hrpc\x04\x00\x00", "version"},
		{nameNode.RPC, hello + "\x7f\xff\xff\xff", "2147483647"},
		{nameNode.RPC, hello + "\x00\x00\x00\x03\xff\xff\xff", "Exception"},
		{dataNode.RPC, hello + "\x7f\xff\xff\xff", "2147483647"},
		{dataNode.Data, "\x00\x07\x50", "version"},
		{dataNode.Data, "\x00\x1c\x50\xff\xff\xff\xff\x07", "over the limit"},
	} {
		connection, err := net.Dial("tcp", test.address)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := io.WriteString(connection, test.sent); errors.Join(err, connection.SetDeadline(time.Now().Add(testcluster.Patience))) != nil {
			t.Fatal(err)
		}
		answer, err := io.ReadAll(connection)
		if errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(string(answer), test.answer) {
			t.Errorf("%q: got %q, %v, want an answer with %q and a closed connection", test.sent, answer, err, test.answer)
		}
		connection.Close()
	}
	store(t, cluster.Client(), "/after")
	wantStored(t, cluster.Client(), "/before")
}

// P12, for the whole cluster.
func TestFullDataNodesRefuseWritesAndLoseNothing(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	c := cluster.Client()
	store(t, c, "/before")
	space, err := cluster.Disk("dn1").Space(cluster.DataDir("dn1"))
	if err != nil {
		t.Fatal(err)
	}
	cluster.Disk("dn1").SetCapacity(1)
	if err := c.WriteFile(t.Context(), "/refused", content("/refused")); err == nil || !strings.Contains(err.Error(), "space") {
		t.Errorf("got the error %v, want one that speaks of space", err)
	}
	wantStored(t, c, "/before")
	cluster.Disk("dn1").SetCapacity(space.Total)
	testcluster.Eventually(t, func() error {
		// A client shuns a DataNode that has failed it.
		fresh, err := cluster.NewClient()
		if err != nil {
			return err
		}
		defer fresh.Close()
		return fresh.WriteFile(t.Context(), "/after", content("/after"))
	})
	wantStored(t, c, "/after")
}
