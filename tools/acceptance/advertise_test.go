package acceptance

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// C3: every kind of client reaches a DataNode by the ports that it advertises, not by those on which it listens.
func TestClientsUseADataNodesAdvertisedPorts(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	inside := cluster.Endpoints("dn1")
	settings := map[string]string{}
	publish := func(key, address string) *testcluster.Forwarder {
		outside := testcluster.Forward(t, "127.0.0.1:0", address)
		_, settings[key], _ = net.SplitHostPort(outside.Addr)
		return outside
	}
	data := publish("tuskfs.datanode.advertised.port", inside.Data)
	rpc := publish("tuskfs.datanode.advertised.ipc.port", inside.RPC)
	web := publish("tuskfs.datanode.advertised.http.port", inside.HTTP)
	cluster.Stop("dn1")
	cluster.Configure("dn1", settings)
	cluster.Restart("dn1")
	c := cluster.Client()
	testcluster.Eventually(t, func() error {
		nodes, err := c.DataNodes(t.Context(), client.LiveNodes)
		if err == nil && (len(nodes) != 1 || nodes[0].Addr() != data.Addr) {
			return fmt.Errorf("the live DataNodes are %v", nodes)
		}
		return err
	})
	through := func(port *testcluster.Forwarder, what string, read func() ([]byte, error)) {
		t.Helper()
		before := port.Connections.Load()
		if got, err := read(); err != nil || string(got) != "bytes" || port.Connections.Load() == before {
			t.Errorf("%s gave %q, %v, after %d connections to the advertised port", what, got, err, port.Connections.Load()-before)
		}
	}
	w, err := c.Create(t.Context(), "/file", client.CreateOptions{})
	noError(t, err)
	through(data, "a write", func() ([]byte, error) {
		_, err := io.WriteString(w, "bytes")
		return []byte("bytes"), errors.Join(err, w.Flush())
	})
	through(rpc, "a read of the open file", func() ([]byte, error) { return c.ReadFile(t.Context(), "/file") })
	theirs, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{cluster.Endpoints("nn1").RPC}, User: c.User()})
	noError(t, err, w.Close())
	defer theirs.Close()
	through(data, "colinmarc/hdfs", func() ([]byte, error) { return theirs.ReadFile("/file") })
	through(web, "WebHDFS", func() ([]byte, error) {
		response, err := http.Get("http://" + cluster.Endpoints("nn1").HTTP + "/webhdfs/v1/file?op=OPEN")
		noError(t, err)
		defer response.Body.Close()
		return io.ReadAll(response.Body)
	})
}

// C3: the DataNodes' addresses lead nowhere, as a container's do from outside, and only their host name reaches them.
func TestClientsAndPeersUseADataNodesHostName(t *testing.T) {
	t.Parallel()
	const unreachable = "127.0.80.9"
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 2, MemoryDisks: true, Settings: map[string]string{
		"tuskfs.datanode.advertised.ip": unreachable, "dfs.datanode.hostname": "localhost",
		"dfs.datanode.use.datanode.hostname": "true", "dfs.client.use.datanode.hostname": "true",
	}})
	c, ctx := cluster.Client(), t.Context()
	w := writeContent(t, c, "/file", 1000, client.CreateOptions{Replication: 2})
	noError(t, w.Flush())
	pipelinetest.WantContent(t, c, "/file", 1000)
	noError(t, w.Close())
	testcluster.Eventually(t, func() error {
		if nodes := pipelinetest.Blocks(t, c, "/file")[0].Nodes; len(nodes) != 2 {
			return fmt.Errorf("the block is on %+v", nodes)
		}
		return nil
	})
	nodes, err := c.DataNodes(ctx, client.LiveNodes)
	if noError(t, err); nodes[0].IP != unreachable || nodes[0].Hostname != "localhost" {
		t.Fatalf("a DataNode advertises %+v", nodes[0])
	}
	theirs, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{cluster.Endpoints("nn1").RPC}, User: c.User(), UseDatanodeHostname: true})
	noError(t, err)
	defer theirs.Close()
	if got, err := theirs.ReadFile("/file"); err != nil || len(got) != 1000 {
		t.Errorf("colinmarc/hdfs read %d bytes, %v", len(got), err)
	}
	if status, got := webGet(t, cluster, "/file", "OPEN"); status != http.StatusOK || len(got) != 1000 {
		t.Errorf("WebHDFS gave %d with %d bytes", status, len(got))
	}
}
