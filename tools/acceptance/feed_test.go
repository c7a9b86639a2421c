package acceptance

import (
	"fmt"
	"io"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// BenchmarkWritesBesideAuditAndFeed shows what the two cost when they share the cluster's cores.
func BenchmarkWritesBesideAuditAndFeed(b *testing.B) {
	for _, kind := range []string{"mkdir", "file"} {
		for _, writers := range []int{1, 16} {
			for _, on := range []bool{false, true} {
				b.Run(fmt.Sprintf("%s/writers=%d/on=%v", kind, writers, on), func(b *testing.B) {
					cluster := testcluster.Start(b, testcluster.Options{})
					if on {
						audit := cluster.Command("audit", "--follow", "--json")
						audit.Stdout = io.Discard
						testcluster.Spawn(b, audit)
						testcluster.Spawn(b, cluster.Command("feed", "--dir", b.TempDir(), "--listen", "127.0.0.1:0")).Line("ready")
					}
					writeInRounds(b, cluster.Client(), kind == "file", writers)
				})
			}
		}
	}
}

func writeInRounds(b *testing.B, c *client.Client, files bool, writers int) {
	const callsPerRound = 10
	var count atomic.Int64
	for b.Loop() {
		var round errgroup.Group
		for range writers {
			round.Go(func() (err error) {
				for i := 0; i < callsPerRound && err == nil; i++ {
					if n := count.Add(1); files {
						err = c.WriteFile(b.Context(), fmt.Sprint("/", n%16, "/", n), make([]byte, 4096))
					} else {
						err = c.MkdirAll(b.Context(), fmt.Sprint("/", n%16, "/", n), 0o755)
					}
				}
				return err
			})
		}
		if err := round.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(count.Load())/b.Elapsed().Seconds(), "ops/s")
}
