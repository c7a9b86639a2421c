package acceptance

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// publish forwards a port from one address to another, as a container engine does, and counts the connections.
func publish(t *testing.T, outside, inside string, connections *atomic.Int64) (port string) {
	listener, err := net.Listen("tcp", outside)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	forward := func(from net.Conn) {
		defer from.Close()
		to, err := net.Dial("tcp", inside)
		if err != nil {
			return
		}
		connections.Add(1)
		go func() {
			_, _ = io.Copy(to, from)
			to.Close()
		}()
		_, _ = io.Copy(from, to)
	}
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			go forward(from)
		}
	}()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// C3: every kind of client reaches a DataNode by the ports that it advertises, not by those on which it listens.
func TestClientsUseADataNodesAdvertisedPorts(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	var data, rpc, web atomic.Int64
	inside := cluster.Endpoints("dn1")
	cluster.Stop("dn1")
	cluster.Configure("dn1", map[string]string{
		"tuskfs.datanode.advertised.port":      publish(t, "127.0.0.1:0", inside.Data, &data),
		"tuskfs.datanode.advertised.ipc.port":  publish(t, "127.0.0.1:0", inside.RPC, &rpc),
		"tuskfs.datanode.advertised.http.port": publish(t, "127.0.0.1:0", inside.HTTP, &web),
	})
	cluster.Restart("dn1")
	cluster.WaitReady()
	through := func(port *atomic.Int64, what string, read func() ([]byte, error)) {
		t.Helper()
		before := port.Load()
		if got, err := read(); err != nil || string(got) != "bytes" || port.Load() == before {
			t.Errorf("%s gave %q, %v, after %d connections to the advertised port", what, got, err, port.Load()-before)
		}
	}
	c := cluster.Client()
	w, err := c.Create(t.Context(), "/file", client.CreateOptions{})
	noError(t, err)
	through(&data, "a write", func() ([]byte, error) {
		_, err := io.WriteString(w, "bytes")
		return []byte("bytes"), errors.Join(err, w.Flush())
	})
	through(&rpc, "a read of the open file", func() ([]byte, error) { return c.ReadFile(t.Context(), "/file") })
	theirs, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{cluster.Endpoints("nn1").RPC}, User: c.User()})
	noError(t, err, w.Close())
	defer theirs.Close()
	through(&data, "colinmarc/hdfs", func() ([]byte, error) { return theirs.ReadFile("/file") })
	through(&web, "WebHDFS", func() ([]byte, error) {
		response, err := http.Get("http://" + cluster.Endpoints("nn1").HTTP + "/webhdfs/v1/file?op=OPEN")
		noError(t, err)
		defer response.Body.Close()
		return io.ReadAll(response.Body)
	})
}
