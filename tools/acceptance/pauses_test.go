package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/image"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// hammer makes folders on many goroutines until stop, which returns the longest that a call took.
func hammer(b *testing.B, c *client.Client) (stop func() time.Duration) {
	const writers = 32
	ctx, cancel := context.WithCancel(b.Context())
	root, longest := fmt.Sprint("/hammer/", time.Now().UnixNano()), make([]time.Duration, writers)
	var running sync.WaitGroup
	for writer := range writers {
		running.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				began := time.Now()
				if err := c.MkdirAll(b.Context(), fmt.Sprintf("%s/%d/%d/%d", root, writer, i/1000, i), 0o755); err != nil {
					b.Error(err)
					return
				}
				longest[writer] = max(longest[writer], time.Since(began))
			}
		})
	}
	return func() time.Duration {
		cancel()
		running.Wait()
		return slices.Max(longest)
	}
}

func statusOf(t testing.TB, cluster *testcluster.Cluster, name string) (status namenode.Status) {
	t.Helper()
	response, err := http.Get("http://" + cluster.Endpoints(name).HTTP + "/status")
	if err == nil {
		err = errors.Join(json.NewDecoder(response.Body).Decode(&status), response.Body.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return status
}

// warehouse is a namespace with that many closed files of the user etl under /warehouse, 200 to a folder.
func warehouse(b *testing.B, superuser string, files int) *namespace.View {
	tree := namespace.Empty(superuser, "supergroup").Fork(namespace.Options{Superuser: superuser})
	txid := uint64(0)
	apply := func(e *edit.Edit, err error) (result namespace.Result) {
		if txid++; err == nil {
			result, _, err = tree.Apply(txid, e)
		}
		if err != nil {
			b.Fatal(err)
		}
		return result
	}
	apply(tree.SetPermission(&namespace.Caller{User: superuser}, "/", 0o777))
	etl := &namespace.Caller{User: "etl"}
	for i := range files {
		file := apply(tree.Create(etl, namespace.CreateRequest{
			Path:  fmt.Sprintf("/warehouse/table%d/day=%d/part-%05d-%032x.parquet", i/20_000, i/200%100, i%200, i/200),
			Lease: edit.Lease{Holder: "filler"}, Modes: namespace.Modes{Masked: 0o644}, Replication: 3, BlockSize: 128 << 20,
			Create: true, CreateParents: true,
		}))
		apply(tree.Complete(etl, namespace.Handle{ID: file.Status.ID, Holder: "filler"}, edit.Block{}))
	}
	return tree.View()
}

// BenchmarkPauses reports the slowest call of 32 writers while the active saves 5 million files, and while an ordinary
// user deletes them. Run it with -benchtime 1x.
func BenchmarkPauses(b *testing.B) {
	cluster := testcluster.Start(b, testcluster.Options{DataNodes: 1, Settings: map[string]string{
		"dfs.namenode.checkpoint.txns": "1000000000", "tuskfs.undelete.window": "0",
	}})
	c, ctx := cluster.Client(), b.Context()
	file, err := os.Create(filepath.Join(b.TempDir(), "image"))
	if err == nil {
		header := image.Header{ClusterID: statusOf(b, cluster, "nn1").Cluster, PoolID: "BP-1", NamespaceID: 1}
		err = errors.Join(image.Save(file, header, warehouse(b, c.User(), 5_000_000)), file.Close())
	}
	if err != nil {
		b.Fatal(err)
	}
	cluster.Stop("dn1", "nn1")
	testcluster.Run(b, cluster.DaemonCommand("nn1", "namenode", "-importCheckpoint", file.Name(), "-force")).Must(b)
	cluster.Restart("nn1")
	cluster.WaitReady()
	etl, err := client.New(client.Options{NameNodes: []string{cluster.Endpoints("nn1").RPC}, User: "etl"})
	if err != nil {
		b.Fatal(err)
	}
	defer etl.Close()

	during := func(name string, work func() error) {
		stop, began := hammer(b, c), time.Now()
		err := work()
		b.ReportMetric(time.Since(began).Seconds(), name+"-s")
		if b.ReportMetric(stop().Seconds()*1000, name+"-slowest-call-ms"); err != nil {
			b.Fatal(err)
		}
	}
	during("checkpoint", func() error {
		_, err := c.NameNode(cluster.Endpoints("nn1").RPC).SaveNamespace(ctx, 0, 0)
		return err
	})
	during("delete", func() error {
		err := etl.RemoveAll(ctx, "/warehouse")
		for err == nil && statusOf(b, cluster, "nn1").Unreclaimed > 0 {
			time.Sleep(50 * time.Millisecond)
		}
		return err
	})
}
