package minicluster_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

func ExampleStart() {
	ctx := context.Background()
	cluster, err := minicluster.Start(ctx, minicluster.Options{Dir: "data"})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	fmt.Println("give other clients HADOOP_CONF_DIR=" + cluster.ConfDir())
}

func TestFilesOutliveTheDaemonsThatTookThem(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 1, Racks: []string{"/a"}})
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := cluster.AddDataNode(ctx, "/b")
	must(err)
	must(cluster.WaitReady(ctx))
	file, err := cluster.Client().Create(ctx, "/hello", client.CreateOptions{Replication: 2})
	must(err)
	_, err = file.Write([]byte("hello"))
	must(err)
	must(file.Close())

	first, err := cluster.Active(ctx)
	must(err)
	must(cluster.Stop(first, "jn1"))
	must(cluster.Restart(ctx, "dn1", "dn2"))
	must(cluster.WaitReady(ctx))
	if second, err := cluster.Active(ctx); second == first || err != nil || cluster.NameNode(first) != nil {
		t.Errorf("%s was stopped, and now %q is active: %v", first, second, err)
	}
	if got, err := cluster.Client().ReadFile(ctx, "/hello"); string(got) != "hello" {
		t.Errorf("read %q, %v", got, err)
	}
	nodes, err := cluster.Client().DataNodes(ctx, client.LiveNodes)
	must(err)
	var racks []string
	for _, node := range nodes {
		racks = append(racks, node.Rack)
	}
	if slices.Sort(racks); !slices.Equal(racks, []string{"/a", "/b"}) {
		t.Errorf("got the racks %q", racks)
	}
}
