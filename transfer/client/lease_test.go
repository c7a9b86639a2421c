package client_test

import (
	"context"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

func TestAnAbortedFileLapsesWhileItsClientWritesOthers(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true, Settings: map[string]string{
		"tuskfs.namenode.lease-soft-limit-sec": "1", "dfs.namenode.lease-hard-limit-sec": "1",
	}})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := cluster.Client()
	defer must(c.Create(ctx, "/kept", client.CreateOptions{}))(t).Abort()
	must(c.Create(ctx, "/aborted", client.CreateOptions{}))(t).Abort()
	check(t, c.WaitClosed(ctx, "/aborted"))
}

// P14: the first block is short, and its only DataNode is down.
func TestLeaseRecoveryNeedsOnlyTheLastBlock(t *testing.T) {
	cluster := faultyCluster(t, minicluster.Options{DataNodes: 2})
	ctx, c, data := t.Context(), newClient(t, cluster.Config()), randomBytes(30, 1000)
	w := must(c.Create(ctx, "/file", through(cluster, "dn1")))(t)
	must(w.Write(data))(t)
	check(t, w.Close())
	check(t, cluster.Stop("dn1"))
	w = must(c.Append(ctx, "/file", client.AppendOptions{NewBlock: true}))(t)
	must(w.Write(data))(t)
	check(t, w.Sync())
	w.Abort()

	must(c.RecoverLease(ctx, "/file"))(t)
	check(t, c.WaitClosed(ctx, "/file"))
	wantEqual(t, must(c.Stat(ctx, "/file"))(t).Size, int64(2*len(data)))
	check(t, cluster.Restart(ctx, "dn1"))
	check(t, cluster.WaitReady(ctx))
	wantContent(t, c, "/file", append(data, data...))
}
