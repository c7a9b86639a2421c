package fleet_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// R2 and R3 with real DataNodes: appends, truncations and changes of replication, cut by failovers and by restarts
// of bus servers, must leave every NameNode with the same map and no replica too few, too many or bad.
func TestEveryNameNodeEndsWithTheSameSoundMap(t *testing.T) {
	t.Parallel()
	const files, blockSize = 4, 4096
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 1))
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 4, Racks: []string{"/a", "/a", "/b", "/b"}, MemoryDisks: true, Settings: map[string]string{
		"dfs.blocksize": fmt.Sprint(blockSize), "dfs.namenode.fs-limits.min-block-size": "0", "dfs.namenode.safemode.extension": "0",
		"dfs.heartbeat.interval": "100ms", "dfs.namenode.redundancy.interval.seconds": "100ms",
	}})
	c := cluster.Client()
	var contents [files][]byte
	var replication [files]int
	for i := range files {
		must(c.WriteFile(ctx, fmt.Sprint("/", i), nil))
		replication[i] = 3
	}
	for step := range 60 {
		i := random.IntN(files)
		path := fmt.Sprint("/", i)
		switch random.IntN(4) {
		case 0:
			replication[i] = 1 + random.IntN(4)
			must(c.SetReplication(ctx, path, replication[i]))
		case 1:
			contents[i] = contents[i][:len(contents[i])*2/3]
			_, err := c.Truncate(ctx, path, int64(len(contents[i])))
			must(err)
			must(c.WaitClosed(ctx, path))
		default:
			more := bytes.Repeat([]byte{byte(step)}, 1+random.IntN(blockSize))
			contents[i] = append(contents[i], more...)
			w, err := c.Append(ctx, path, client.AppendOptions{})
			must(err)
			_, err = w.Write(more)
			must(err)
			must(w.Close())
		}
		victim, err := cluster.Active(ctx)
		must(err)
		if step%20 == 5 {
			victim = fmt.Sprint("jn", 1+step/20)
		}
		if step%10 == 5 {
			must(cluster.Restart(ctx, victim))
		}
	}

	var want blocks.Counts
	wantReplicas := 0
	for i, content := range contents {
		if got, err := c.ReadFile(ctx, fmt.Sprint("/", i)); !bytes.Equal(got, content) {
			t.Errorf("file %d has %d bytes, want %d: %v", i, len(got), len(content), err)
		}
		count := (len(content) + blockSize - 1) / blockSize
		want.Finished, want.Safe, wantReplicas = want.Finished+int64(count), want.Safe+int64(count), wantReplicas+count*replication[i]
	}
	deadline := time.Now().Add(2 * time.Minute)
	for _, name := range []string{"nn1", "nn2", "nn3"} {
		for f := cluster.NameNode(name).Fleet(); ; time.Sleep(10 * time.Millisecond) {
			replicas := 0
			for _, node := range f.Nodes() {
				replicas += node.Replicas
			}
			if f.Totals().Counts == want && replicas == wantReplicas {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s has %d replicas, want %d: %+v", name, replicas, wantReplicas, f.Totals())
			}
		}
	}
}
