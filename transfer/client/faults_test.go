package client_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

var chain = []string{"dn1", "dn2", "dn3"}

// faultyCluster is a test's own, with memory disks that it may break.
func faultyCluster(t *testing.T, options minicluster.Options) *minicluster.Cluster {
	t.Parallel()
	options.MemoryDisks, options.Settings = true, settings
	return minicluster.New(t, options)
}

func through(cluster *minicluster.Cluster, names ...string) client.CreateOptions {
	options := client.CreateOptions{Replication: len(names)}
	for _, name := range names {
		options.FavoredNodes = append(options.FavoredNodes, cluster.Endpoints(name).Data)
	}
	return options
}

func has(cluster *minicluster.Cluster, nodes []client.DataNode, name string) bool {
	return slices.ContainsFunc(nodes, func(n client.DataNode) bool { return n.Addr() == cluster.Endpoints(name).Data })
}

// awaitNodes waits until the DataNodes of a file's first block please want.
func awaitNodes(t *testing.T, c *client.Client, name string, want func([]client.DataNode) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	for !want(must(c.Blocks(ctx, name, 0, 1))(t)[0].Nodes) {
		time.Sleep(10 * time.Millisecond)
	}
}

// failOnce makes a DataNode's next call of one kind on a replica's file fail, and tells whether it has.
func failOnce(cluster *minicluster.Cluster, name string, op disk.Op) *atomic.Bool {
	var failed atomic.Bool
	cluster.Disk(name).SetFault(func(called disk.Op, file string) error {
		if called == op && strings.Contains(file, "blk_") && failed.CompareAndSwap(false, true) {
			return errors.New("injected")
		}
		return nil
	})
	return &failed
}

// Each place in the chain fails at each stage of a block's life, and the writer sees nothing of it.
func TestRecoveryAtEveryStage(t *testing.T) {
	cluster := faultyCluster(t, minicluster.Options{DataNodes: 4})
	ctx, data := t.Context(), randomBytes(20, blockSize/2)
	const first = 1000
	for _, stage := range []struct {
		name     string
		op       disk.Op
		appended bool
		early    bool // The fault is armed before the first byte, and not after it was flushed.
	}{
		{name: "set-up", op: disk.OpCreate, early: true},
		{name: "first packet", op: disk.OpWrite, early: true},
		{name: "streaming", op: disk.OpWrite},
		{name: "close", op: disk.OpRename},
		{name: "append set-up", op: disk.OpRename, appended: true},
		{name: "append", op: disk.OpWrite, appended: true},
	} {
		for _, victim := range chain {
			name := path.Join("/", stage.name, victim)
			t.Log(name)
			c := newClient(t, cluster.Config(), func(o *client.Options) { o.PacketSize = 4 << 10 })
			w, rest := must(c.Create(ctx, name, through(cluster, chain...)))(t), data
			if !stage.early {
				rest = data[must(w.Write(data[:first]))(t):]
				check(t, w.Flush())
			}
			if stage.appended {
				check(t, w.Close())
				awaitNodes(t, c, name, func(nodes []client.DataNode) bool { return len(nodes) == len(chain) })
				w = must(c.Append(ctx, name, client.AppendOptions{}))(t)
			}
			failed := failOnce(cluster, victim, stage.op)
			must(w.Write(rest))(t)
			check(t, w.Close())
			wantEqual(t, failed.Load(), true)
			wantContent(t, c, name, data)
			check(t, c.Remove(ctx, name))
		}
	}
}

func TestReplacementPolicies(t *testing.T) {
	cluster := faultyCluster(t, minicluster.Options{DataNodes: 4})
	for name, test := range map[string]struct {
		policy  client.ReplacePolicy
		nodes   []string
		flushed bool
		want    int
	}{
		"/default":        {client.ReplaceDefault, chain, false, 2},
		"/default-flush":  {client.ReplaceDefault, chain, true, 3},
		"/default-of-two": {client.ReplaceDefault, chain[:2], true, 1},
		"/never":          {client.ReplaceNever, chain, true, 2},
		"/always":         {client.ReplaceAlways, chain[:2], false, 2},
	} {
		c := newClient(t, cluster.Config(), func(o *client.Options) { o.Replace, o.Window = test.policy, 1 })
		w := must(c.Create(t.Context(), name, through(cluster, test.nodes...)))(t)
		must(w.Write(make([]byte, blockSize/2)))(t) // One packet, which a window of one waits for.
		if test.flushed {
			check(t, w.Flush())
		}
		failOnce(cluster, "dn2", disk.OpWrite)
		must(w.Write([]byte("more")))(t)
		check(t, w.Flush())
		nodes := must(c.Blocks(t.Context(), name, 0, 1))(t)[0].Nodes
		if len(nodes) != test.want || has(cluster, nodes, "dn2") {
			t.Errorf("%s goes on with %+v, want %d DataNodes other than dn2", name, nodes, test.want)
		}
	}
}

func TestAnIdleWriterMendsItsPipeline(t *testing.T) {
	cluster := faultyCluster(t, minicluster.Options{DataNodes: 4})
	c := newClient(t, cluster.Config(), func(o *client.Options) { o.SocketTimeout = 4 * time.Second })
	w := must(c.Create(t.Context(), "/file", through(cluster, chain...)))(t)
	must(w.Write([]byte("flushed")))(t)
	check(t, w.Flush())
	check(t, cluster.Stop("dn1"))
	awaitNodes(t, c, "/file", func(nodes []client.DataNode) bool { return has(cluster, nodes, "dn4") })
	check(t, w.Close())
	wantContent(t, c, "/file", []byte("flushed"))
}

func TestAWriterWaitsForItsOnlyDataNodeToRestart(t *testing.T) {
	cluster := faultyCluster(t, minicluster.Options{DataNodes: 1})
	c, data := newClient(t, cluster.Config()), randomBytes(21, 3000)
	w := must(c.Create(t.Context(), "/file", client.CreateOptions{}))(t)
	must(w.Write(data[:1001]))(t)
	check(t, w.Flush())
	check(t, cluster.Stop("dn1"))
	must(w.Write(data[1001:]))(t)
	closed := make(chan error)
	go func() { closed <- w.Close() }()
	check(t, cluster.Restart(t.Context(), "dn1"))
	check(t, <-closed)
	wantContent(t, c, "/file", data)
}

// flip damages the only replica that a DataNode has.
func flip(t *testing.T, cluster *minicluster.Cluster, name string, offset int64) {
	t.Helper()
	memory := cluster.Disk(name)
	for folders := []string{cluster.DataDir(name)}; len(folders) > 0; folders = folders[1:] {
		for _, entry := range must(memory.ReadDir(folders[0]))(t) {
			file := path.Join(folders[0], entry.Name())
			if entry.IsDir() {
				folders = append(folders, file)
			} else if strings.HasPrefix(entry.Name(), "blk_") && path.Ext(file) == "" {
				data := must(disk.ReadFile(memory, file))(t)
				f := must(memory.OpenFile(file, os.O_WRONLY))(t)
				check(t, errors.Join(errorOf(f.WriteAt([]byte{^data[offset]}, offset)), f.Close()))
				return
			}
		}
	}
	t.Fatalf("%s has no replica", name)
}

func TestDamageIsNeverReturned(t *testing.T) {
	cluster := faultyCluster(t, minicluster.Options{DataNodes: 1})
	ctx, c, data := t.Context(), newClient(t, cluster.Config()), randomBytes(22, blockSize)
	const damaged = blockSize - 9
	check(t, c.WriteFile(ctx, "/file", data))
	flip(t, cluster, "dn1", damaged)

	salvager := must(c.Open(ctx, "/file"))(t)
	defer salvager.Close()
	salvager.SkipChecksums()
	salvaged := must(io.ReadAll(salvager))(t)
	wantEqual(t, salvaged[damaged], ^data[damaged])

	got, err := c.ReadFile(ctx, "/file")
	wantError(t, err, client.ErrChecksum)
	if len(got) > damaged || !slices.Equal(got, data[:len(got)]) {
		t.Fatalf("read %d bytes, which include the damage", len(got))
	}
	wantEqual(t, must(c.Blocks(ctx, "/file", 0, 1))(t)[0].Corrupt, true)
}

func TestAReaderMovesToAnotherReplica(t *testing.T) {
	cluster := faultyCluster(t, minicluster.Options{})
	ctx, c, data := t.Context(), newClient(t, cluster.Config()), randomBytes(23, 4*blockSize)
	check(t, c.WriteFile(ctx, "/file", data))
	r := must(c.Open(ctx, "/file"))(t)
	defer r.Close()
	start := make([]byte, 10)
	must(io.ReadFull(r, start))(t)
	check(t, cluster.Stop("dn1", "dn2"))
	wantEqual(t, slices.Equal(append(start, must(io.ReadAll(r))(t)...), data), true)

	check(t, cluster.Stop("dn3"))
	check(t, c.Remove(ctx, "/file"))
	wantError(t, errorOf(r.ReadAt(start, 0)), fs.ErrNotExist)
}

func TestWritersAndObserverReadsOutliveAFailover(t *testing.T) {
	cluster := faultyCluster(t, minicluster.Options{HA: true})
	ctx, data := t.Context(), randomBytes(24, 3*blockSize)
	c := newClient(t, cluster.Config(), func(o *client.Options) { o.ObserverReads = true })
	w := must(c.Create(ctx, "/file", client.CreateOptions{}))(t)
	for piece := range slices.Chunk(data, blockSize+1) {
		must(w.Write(piece))(t)
		check(t, w.Sync())
		active := must(cluster.Active(ctx))(t)
		check(t, cluster.Stop(active))
		check(t, c.Mkdir(ctx, "/probe", 0o755))
		must(c.Stat(ctx, "/probe"))(t)
		check(t, c.Remove(ctx, "/probe"))
		wantError(t, errorOf(c.Stat(ctx, "/probe")), fs.ErrNotExist)
		check(t, cluster.Restart(ctx, active))
		check(t, cluster.WaitReady(ctx))
	}
	check(t, w.Close())
	wantContent(t, c, "/file", data)
}
