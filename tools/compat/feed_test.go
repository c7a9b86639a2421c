//go:build compat

package compat

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tuskfs/tuskfs/tools/internal/feedtest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

func buildGo(t *testing.T, pkg string) string {
	binary := filepath.Join(t.TempDir(), "program")
	if err := tool("go", "build", "-o", binary, pkg); err != nil {
		t.Fatal(err)
	}
	return binary
}

// jetStreamCluster runs three stock NATS servers, by their names.
func jetStreamCluster(t *testing.T) (servers map[string]*testcluster.Process, urls string) {
	binary := buildGo(t, "github.com/nats-io/nats-server/v2")
	var listeners []net.Listener
	var clients, routes []string
	for i := range 6 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		if listeners = append(listeners, listener); i < 3 {
			clients = append(clients, "nats://"+listener.Addr().String())
		} else {
			routes = append(routes, "nats://"+listener.Addr().String())
		}
	}
	for _, listener := range listeners {
		listener.Close()
	}
	servers = map[string]*testcluster.Process{}
	for i, client := range clients {
		name := fmt.Sprint("n", i)
		servers[name] = testcluster.Spawn(t, exec.Command(binary, "-js", "-sd", t.TempDir(), "-n", name, "-a", "127.0.0.1", "-p", client[strings.LastIndex(client, ":")+1:],
			"--cluster_name", "test", "--cluster", routes[i], "--routes", strings.Join(routes, ",")))
	}
	return servers, strings.Join(clients, ",")
}

// streamLeader waits for the stream to have one.
func streamLeader(t *testing.T, conn *nats.Conn) (leader string) {
	testcluster.Eventually(t, func() error {
		js, _ := jetstream.New(conn)
		stream, err := js.Stream(t.Context(), "tuskfs")
		if err != nil {
			return err
		}
		if leader = stream.CachedInfo().Cluster.Leader; leader == "" {
			return errors.New("the stream has no leader")
		}
		return nil
	})
	return leader
}

func TestTheFeedOutlivesCrashesAFailoverAndItsStreamsLeader(t *testing.T) {
	t.Parallel()
	servers, urls := jetStreamCluster(t)
	cluster := testcluster.Start(t, testcluster.Options{HA: true, DataNodes: 1, Settings: map[string]string{"dfs.namenode.fs-limits.min-block-size": "0"}})
	conn, err := nats.Connect(urls, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	dirs := []string{t.TempDir(), t.TempDir()}
	start := func(which int) *testcluster.Process {
		process := testcluster.Spawn(t, cluster.Command("feed", "--dir", dirs[which], "--nats", urls, "--replicas", "3"))
		process.Line("ready")
		return process
	}
	feeds, c := []*testcluster.Process{start(0), start(1)}, cluster.Client()

	working, stop := context.WithCancel(t.Context())
	var worker sync.WaitGroup
	defer worker.Wait()
	defer stop()
	worker.Go(func() {
		for random := rand.New(rand.NewPCG(1, 1)); working.Err() == nil; {
			feedtest.Work(t, c, random, 10)
		}
	})
	for round := range 10 {
		time.Sleep(time.Duration(50+37*round) * time.Millisecond) // It only spreads the kills over the work.
		switch round {
		case 3:
			cluster.Restart(cluster.Active())
		case 6:
			servers[streamLeader(t, conn)].Kill()
		}
		if feeds[round%2].Exited() {
			t.Fatalf("a feed gave up: %s", feeds[round%2].Stderr())
		}
		feeds[round%2].Kill()
		feeds[round%2] = start(round % 2)
	}
	stop()
	worker.Wait()
	streamLeader(t, conn)
	t.Log(feedtest.Check(t, conn, c))
}

func TestTheExampleConsumersSeeAFileOnUpsFeed(t *testing.T) {
	t.Parallel()
	up := testcluster.StartUp(t, t.TempDir(), "--feed")
	_, rest, _ := strings.Cut(up.Line("ready"), " nats://")
	url := "nats://" + strings.TrimSpace(up.Run("journal", "credentials").Must(t)) + "@" + strings.Fields(rest)[0]
	const examples = "../../projections/feed/examples/"
	consumers := []*testcluster.Process{
		testcluster.Spawn(t, exec.Command(buildGo(t, examples+"go"), url, "/incoming")),
		testcluster.Spawn(t, exec.Command(python(t, pythonExample+"requirements.txt"), examples+"python/watch.py", url)),
	}
	if err := up.Client().WriteFile(t.Context(), "/incoming/a.csv", []byte("1,2\n")); err != nil {
		t.Fatal(err)
	}
	for _, consumer := range consumers {
		if line := consumer.Line(""); !strings.HasSuffix(line, ` "/incoming/a.csv" 4`) {
			t.Errorf("a consumer printed %q", line)
		}
	}
}
