package acceptance

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/image"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/link"
)

// threads is how many callers load a large namespace at once.
const threads = 32

// hammer repeats step on many goroutines until stop, which returns how long each took, in order.
func hammer(b *testing.B, step func(thread, i int) error) (stop func() []time.Duration) {
	ctx, cancel := context.WithCancel(b.Context())
	took := make([][]time.Duration, threads)
	var running sync.WaitGroup
	for thread := range threads {
		running.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				began := time.Now()
				if err := step(thread, i); err != nil {
					b.Error(err)
					return
				}
				took[thread] = append(took[thread], time.Since(began))
			}
		})
	}
	return func() []time.Duration {
		cancel()
		running.Wait()
		all := slices.Concat(took...)
		slices.Sort(all)
		return all
	}
}

// warehousePath names files as Spark names its output, 200 to a folder.
func warehousePath(n int) string {
	folder := n / 200
	job := uuid.UUID(md5.Sum(fmt.Append(nil, folder)))
	return fmt.Sprintf("/warehouse/table%d/day=%d/part-%05d-%s-c000.snappy.parquet", folder/100, folder%100, n%200, job)
}

var warehouseNodes = []edit.NodeID{{1}, {2}, {3}}

// warehouse is a namespace with that many closed files, which the user etl has just written.
func warehouse(b *testing.B, superuser string, files int, withBlocks bool) (_ *namespace.View, replicas []event.Replica) {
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
	etl := &namespace.Caller{User: "etl", Call: edit.CallID{Client: uuid.New()}}
	for i := range files {
		etl.Time, etl.Call.Number = time.Now().UnixMilli(), int32(3*i)
		file := apply(tree.Create(etl, namespace.CreateRequest{
			Path: warehousePath(i), Lease: edit.Lease{Holder: "filler"}, Modes: namespace.Modes{Masked: 0o644},
			Replication: 3, BlockSize: 128 << 20, Create: true, CreateParents: true,
		}))
		handle := namespace.Handle{ID: file.Status.ID, Holder: "filler"}
		var last edit.Block
		if withBlocks {
			last = apply(tree.AddBlock(etl, handle, last, warehouseNodes)).Block.Block
			last.Length = 40 << 20
			replicas = append(replicas, event.Replica{Block: last, State: event.Finalized})
		}
		apply(tree.Complete(etl, handle, last))
	}
	return tree.View(), replicas
}

// reporter stands for a DataNode that only reports its replicas: no test disk holds millions. Any order is a failure.
type reporter struct {
	link.Host
	port     uint16
	replicas []event.Replica
}

func (reporter) Save(link.State) error       { return nil }
func (r reporter) Replicas() []event.Replica { return slices.Clone(r.replicas) }

func (r reporter) Status() event.Status {
	return event.Status{
		Address: event.Address{IP: "127.0.0.1", Hostname: "localhost", TransferPort: r.port}, MaxTransfers: 1,
		Volumes: []event.Volume{{ID: "only", Capacity: 1 << 50, Remaining: 1 << 49}},
	}
}

// startWarehouse returns a cluster whose NameNode has imported a warehouse, and has heard of every replica.
// It reports how long the NameNode took to its first committed edit.
func startWarehouse(b *testing.B, files int, withBlocks bool, checkpointTxns int) *testcluster.Cluster {
	cluster := testcluster.Start(b, testcluster.Options{DataNodes: 1, Settings: map[string]string{
		"tuskfs.undelete.window": "0", "dfs.namenode.safemode.extension": "0", "dfs.namenode.safemode.threshold-pct": "1",
		"dfs.namenode.safemode.replication.min": "3", "dfs.namenode.checkpoint.txns": fmt.Sprint(checkpointTxns),
	}})
	view, replicas := warehouse(b, cluster.Client().User(), files, withBlocks)
	file, err := os.Create(filepath.Join(b.TempDir(), "image"))
	if err == nil {
		header := image.Header{ClusterID: statusOf(b, cluster, "nn1").Cluster, PoolID: "BP-1", NamespaceID: 1}
		err = errors.Join(image.Save(file, header, view), file.Close())
	}
	options, optionsErr := cluster.DaemonConfig("dn1").DataNode()
	if err := errors.Join(err, optionsErr); err != nil {
		b.Fatal(err)
	}
	cluster.Stop("dn1", "nn1")
	testcluster.Run(b, cluster.DaemonCommand("nn1", "namenode", "-importCheckpoint", file.Name(), "-force")).Must(b)
	for i, id := range warehouseNodes {
		node := link.New(link.Options{Node: id, Servers: options.Bus, Journal: options.Journal, Credentials: options.Credentials})
		if err := node.Start(reporter{port: uint16(1 + i), replicas: replicas}); err != nil {
			b.Fatal(err)
		}
		b.Cleanup(node.Close)
	}
	debug.FreeOSMemory() // What it took to build the image is not to be collected during a measurement.
	began := time.Now()
	cluster.Restart("nn1")
	testcluster.Eventually(b, func() error {
		c := cluster.Client() // A new one does not back off.
		defer c.Close()
		return c.Mkdir(b.Context(), "/started", 0o755)
	})
	b.ReportMetric(time.Since(began).Seconds(), "start-s")
	return cluster
}
