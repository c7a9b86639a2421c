package acceptance

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

var soakFor = flag.Duration("soak", 0, "run TestSoak for so long; it needs 30m, since retry records last up to 15")

const (
	soakClients = 1000
	// soakPause is the mean time between one client's steps.
	soakPause   = 4 * time.Second
	soakSamples = 120
)

// soakSettings make every cap on what is retained one that the load reaches within ten minutes.
var soakSettings = map[string]string{
	"tuskfs.undelete.grace": "30s", "tuskfs.undelete.max-inodes": "5000",
	"tuskfs.history.max.bytes": "8m", "tuskfs.namenode.cursor.retained.bytes": "8m",
	"dfs.namenode.num.extra.edits.retained": "1000", "tuskfs.history.window": "24h",
	"dfs.namenode.checkpoint.period": "60", "dfs.namenode.checkpoint.check.period": "5", "dfs.ha.log-roll.period": "30",
	"dfs.namenode.lease-hard-limit-sec": "60", "tuskfs.namenode.lease-soft-limit-sec": "30",
}

// Under a steady load, no daemon's memory, descriptors, goroutines or disk keep growing.
func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("it runs with -soak 30m -timeout 40m")
	}
	cluster := testcluster.Start(t, testcluster.Options{HA: true, Settings: soakSettings})
	feedDir, vacant := filepath.Join(t.TempDir(), "feed"), sure(net.Listen("tcp", "127.0.0.1:0"))
	noError(t, vacant.Close())
	feedHTTP := vacant.Addr().String()
	feed := testcluster.Spawn(t, cluster.Command("feed", "-D", "tuskfs.feed.http-address="+feedHTTP,
		"--dir", feedDir, "--listen", "127.0.0.1:0", "--max-bytes", "8m"))
	feed.Line("ready")
	watched := []*watchedDaemon{{name: "feed", pid: feed.Pid(), dir: feedDir, http: feedHTTP}}
	for _, name := range cluster.Names(layout.JournalNode, layout.NameNode, layout.DataNode) {
		watched = append(watched, &watchedDaemon{
			name: name, pid: cluster.Process(name).Pid(), dir: cluster.DataDir(name), http: cluster.Endpoints(name).HTTP,
		})
	}
	options, err := cluster.Config().Client("")
	if err != nil {
		t.Fatal(err)
	}

	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	var steps atomic.Int64
	for i := range soakClients {
		user := soakUser{options: options, home: fmt.Sprintf("/soak/%d/%d", i/50, i), random: rand.New(rand.NewPCG(1, uint64(i))), steps: &steps}
		user.options.ObserverReads = i%4 == 0
		clients.Go(func() {
			for ctx.Err() == nil {
				if err := user.visit(ctx); err != nil && ctx.Err() == nil {
					t.Errorf("%s: %v", user.home, err)
					stop()
				}
			}
		})
	}
	began, stepsBy := time.Now(), []int64{0}
	for sample := time.Duration(1); sample <= soakSamples && ctx.Err() == nil; sample++ {
		time.Sleep(time.Until(began.Add(*soakFor * sample / soakSamples)))
		for _, daemon := range watched {
			if err := daemon.sample(t.Context()); err != nil {
				t.Errorf("%s: %v", daemon.name, err)
				stop()
			}
		}
		if sample%(soakSamples/4) == 0 {
			stepsBy = append(stepsBy, steps.Load())
		}
	}
	stop()
	if clients.Wait(); t.Failed() {
		return
	}
	// A cluster that has stopped serving is level too.
	for quarter := range 4 {
		if taken := stepsBy[quarter+1] - stepsBy[quarter]; taken <= steps.Load()/8 {
			t.Errorf("the load was not steady: quarter %d has %d of %d steps", quarter+1, taken, steps.Load())
		}
	}
	t.Logf("%d clients took %d steps. The peak of each quarter of the run:", soakClients, steps.Load())
	judgeSoak(t, cluster, watched)
}

func judgeSoak(t *testing.T, cluster *testcluster.Cluster, watched []*watchedDaemon) {
	var connections float64
	for _, daemon := range watched {
		if daemon.requireLevel(t); layout.KindOf(daemon.name) == layout.NameNode {
			connections += slices.Max(daemon.samples["descriptors"][soakSamples*3/4:])
		}
	}
	if connections < soakClients {
		t.Errorf("in the end the NameNodes have only %.0f descriptors for %d clients", connections, soakClients)
	}
	for _, name := range cluster.Names(layout.NameNode, layout.DataNode) {
		if log := cluster.Process(name).Stderr(); strings.Contains(log, " panicked") {
			t.Errorf("%s survived a panic", name)
		}
	}
}

// A soakUser keeps one connection open and a folder of bounded size.
type soakUser struct {
	options client.Options
	home    string
	random  *rand.Rand
	steps   *atomic.Int64
}

// visit is one client's life. The next has a new name, lease and connection, as a cluster's jobs do.
func (u soakUser) visit(ctx context.Context) error {
	c, err := client.New(u.options)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.MkdirAll(ctx, u.home, 0o755); err != nil {
		return err
	}
	for n := range 10 + u.random.IntN(40) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Duration(u.random.Int64N(2 * int64(soakPause)))):
		}
		if err := u.step(ctx, c, fmt.Sprint(u.home, "/", n)); err != nil {
			return err
		}
		u.steps.Add(1)
	}
	return c.RemoveAll(ctx, u.home)
}

func (u soakUser) step(ctx context.Context, c *client.Client, name string) error {
	data := bytes.Repeat([]byte(name), 1+u.random.IntN(500))
	switch draw := u.random.IntN(100); {
	case draw < 1: // A writer dies, and leaves its file to the hard limit or to the next delete.
		w, err := c.Create(ctx, name, client.CreateOptions{})
		if err != nil {
			return err
		}
		defer w.Abort()
		_, err = w.Write(data)
		return errors.Join(err, w.Flush())
	case draw < 6:
		return writeAppendAndRead(ctx, c, name, data)
	case draw < 30:
		return errors.Join(c.WriteFile(ctx, name+".tmp", nil), c.Rename(ctx, name+".tmp", name))
	case draw < 40:
		return errors.Join(c.Mkdir(ctx, name, 0o755), c.Remove(ctx, name))
	case draw < 70:
		_, err := c.ReadDir(ctx, u.home)
		return err
	}
	_, err := c.Stat(ctx, u.home)
	return err
}

func writeAppendAndRead(ctx context.Context, c *client.Client, name string, data []byte) error {
	if err := c.WriteFile(ctx, name, data[:len(data)/2]); err != nil {
		return err
	}
	w, err := c.Append(ctx, name, client.AppendOptions{})
	if err != nil {
		return err
	}
	_, err = w.Write(data[len(data)/2:])
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	read, err := c.ReadFile(ctx, name)
	if err == nil && !bytes.Equal(read, data) {
		return fmt.Errorf("%s reads back as other bytes", name)
	}
	return err
}
