package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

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

// BenchmarkPauses reports the slowest call of 32 writers while the active saves 5 million files, and while an ordinary
// user deletes them. Run it with -benchtime 1x.
func BenchmarkPauses(b *testing.B) {
	cluster := startWarehouse(b, 5_000_000, false, 1_000_000_000)
	c, ctx := cluster.Client(), b.Context()
	etl, err := client.New(client.Options{NameNodes: []string{cluster.Endpoints("nn1").RPC}, User: "etl"})
	if err != nil {
		b.Fatal(err)
	}
	defer etl.Close()

	during := func(name string, work func() error) {
		stop, began := hammer(b, func(writer, i int) error {
			return c.MkdirAll(ctx, fmt.Sprintf("/%s/%d/%d/%d", name, writer, i/1000, i), 0o755)
		}), time.Now()
		err := work()
		b.ReportMetric(time.Since(began).Seconds(), name+"-s")
		if b.ReportMetric(slices.Max(stop()).Seconds()*1000, name+"-slowest-call-ms"); err != nil {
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
