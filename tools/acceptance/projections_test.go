package acceptance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/image"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

func awaitTxid(t *testing.T, cluster *minicluster.Cluster, name string, txid uint64) {
	t.Helper()
	testcluster.Eventually(t, func() error {
		if at := cluster.NameNode(name).View().Txid(); at < txid {
			return fmt.Errorf("%s is at txid %d of %d", name, at, txid)
		}
		return nil
	})
}

// randomStep makes one call on a small set of paths, so that calls collide. It leaves some files open.
func randomStep(ctx context.Context, c *client.Client, random *rand.Rand) error {
	anyPath := func() (path string) {
		for range 1 + random.IntN(3) {
			path += fmt.Sprint("/", random.IntN(3))
		}
		return path
	}
	fill := func(file *client.Writer, err error) error {
		if err != nil {
			return err
		}
		if _, err := file.Write(make([]byte, random.IntN(2*ledgerBlock))); err != nil || random.IntN(3) == 0 {
			defer file.Abort()
			return errors.Join(err, file.Sync())
		}
		return file.Close()
	}
	path := anyPath()
	steps := []func() error{
		func() error { return c.MkdirAll(ctx, path, 0o755) },
		func() error {
			return fill(c.Create(ctx, path, client.CreateOptions{BlockSize: ledgerBlock, Overwrite: true}))
		},
		func() error { return fill(c.Create(ctx, path+"/f", client.CreateOptions{BlockSize: ledgerBlock})) },
		func() error {
			return fill(c.Append(ctx, path+"/f", client.AppendOptions{NewBlock: random.IntN(2) == 0}))
		},
		func() error { _, err := c.Truncate(ctx, path+"/f", random.Int64N(ledgerBlock)); return err },
		func() error { _, err := c.RecoverLease(ctx, path+"/f"); return err },
		func() error { return c.Move(ctx, path, anyPath(), client.MoveOptions{Overwrite: true}) },
		func() error { return c.RemoveAll(ctx, path+"/0") },
		func() error { return c.Chown(ctx, path, fmt.Sprint("user", random.IntN(3)), "") },
		func() error { return c.Chtimes(ctx, path, time.Unix(random.Int64N(1e9), 0), time.Unix(1, 0)) },
		func() error { return c.SetReplication(ctx, path+"/f", 1+random.IntN(3)) },
		func() error { return c.SetQuota(ctx, path, 5+random.Int64N(50), 1<<30) },
		func() error { return c.SetStoragePolicy(ctx, path, "COLD") },
		func() error {
			return c.SetXAttr(ctx, path, client.XAttr{Name: "user.k", Value: []byte(anyPath())}, client.XAttrCreate|client.XAttrReplace)
		},
		func() error { return c.ModifyACL(ctx, path, []client.ACLEntry{{Name: "guest", Access: 5}}) },
	}
	return steps[random.IntN(len(steps))]()
}

func randomWorkload(t *testing.T, cluster *minicluster.Cluster, seed uint64) {
	t.Helper()
	var clients sync.WaitGroup
	for stream := range uint64(4) {
		c, err := cluster.NewClient()
		noError(t, err)
		clients.Go(func() {
			defer c.Close()
			random, succeeded := rand.New(rand.NewPCG(seed, stream)), 0
			for range 100 {
				if randomStep(t.Context(), c, random) == nil {
					succeeded++
				}
			}
			if succeeded < 10 {
				t.Errorf("only %d calls succeeded", succeeded)
			}
		})
	}
	clients.Wait()
}

// replayed is an image and the journal's records after it, up to a txid.
func replayed(t *testing.T, cluster *minicluster.Cluster, from, to uint64) *namespace.View {
	t.Helper()
	settings, err := cluster.Config().With(map[string]string{"dfs.ha.namenode.id": "nn1"}).ForNameNode()
	noError(t, err)
	options, err := settings.Checkpoint()
	noError(t, err)
	stored, err := disk.ReadFile(cluster.Disk("nn1"), fmt.Sprintf("%s/current/fsimage_%019d", cluster.DataDir("nn1"), from))
	noError(t, err)
	_, view, err := image.Load(bytes.NewReader(stored))
	noError(t, err)
	log, err := journal.Open(t.Context(), options.JournalURI, options.Journal)
	noError(t, err)
	defer log.Close()
	tree := view.Fork(namespace.Options{})
	for batch, err := range log.Follow(t.Context(), journal.Txid(from+1)) {
		noError(t, err)
		for _, record := range batch.Records {
			_, err := checkpoint.Replay(tree, record)
			noError(t, err)
			if uint64(record.Txid) == to {
				return tree.View()
			}
		}
	}
	t.Fatalf("the journal ends before txid %d", to)
	return nil
}

// N1 and N7: every route to a txid gives the same state.
func TestEveryProjectionHasTheSameDigest(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{HA: true, MemoryDisks: true, Settings: ledgerSettings})
	c, ctx := cluster.Client(), t.Context()
	randomWorkload(t, cluster, 1)
	_, err := c.NameNode(cluster.Endpoints("nn1").RPC).SaveNamespace(ctx, 0, 0)
	noError(t, err)
	saved := cluster.NameNode("nn1").Status().ImageTxid
	active, err := cluster.Active(ctx)
	noError(t, err, cluster.Restart(ctx, active), cluster.WaitReady(ctx))
	randomWorkload(t, cluster, 2)
	open, err := c.Create(ctx, "/open", client.CreateOptions{})
	noError(t, err)
	defer open.Abort()

	views := map[string]*namespace.View{}
	testcluster.Eventually(t, func() error {
		for _, name := range []string{"nn1", "nn2", "nn3"} {
			if views[name] = cluster.NameNode(name).View(); views[name].Txid() != views["nn1"].Txid() {
				return fmt.Errorf("%s is at txid %d, and nn1 at %d", name, views[name].Txid(), views["nn1"].Txid())
			}
		}
		return nil
	})
	txid := views["nn1"].Txid()
	if saved == 0 || saved >= txid {
		t.Fatalf("the image at txid %d has no tail before %d", saved, txid)
	}
	views["a full replay"], views["an image and its tail"] = replayed(t, cluster, 0, txid), replayed(t, cluster, saved, txid)
	for name, view := range views {
		if view.Digest() != views["nn1"].Digest() {
			t.Errorf("at txid %d, %s differs from nn1", txid, name)
		}
	}
	t.Logf("txid %d, image %d, digest %x", txid, saved, views["nn1"].Digest())
}
