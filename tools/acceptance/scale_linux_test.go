package acceptance

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// figureIn finds one number in a text.
func figureIn(b *testing.B, text []byte, err error, pattern string) float64 {
	found := regexp.MustCompile(pattern).FindSubmatch(text)
	if err != nil || found == nil {
		b.Fatalf("no %s: %v", pattern, err)
	}
	figure, err := strconv.ParseFloat(string(found[1]), 64)
	if err != nil {
		b.Fatal(err)
	}
	return figure
}

func liveHeap(b *testing.B, cluster *testcluster.Cluster) float64 {
	response, err := http.Get("http://" + cluster.Endpoints("nn1").HTTP + "/debug/pprof/heap?gc=1&debug=1")
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return figureIn(b, text, err, `# HeapAlloc = (\d+)`)
}

func peakResident(b *testing.B, cluster *testcluster.Cluster) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cluster.Process("nn1").Pid()))
	return 1024 * figureIn(b, text, err, `VmHWM:\s+(\d+) kB`)
}

// BenchmarkScale measures a NameNode whose files have one block and three replicas each. Run it with -benchtime 1x.
func BenchmarkScale(b *testing.B) {
	for _, files := range []int{1_000_000, 10_000_000} {
		b.Run(strconv.Itoa(files), func(b *testing.B) {
			cluster := startWarehouse(b, files, true, 1_000_000)
			c, ctx := cluster.Client(), b.Context()
			began := time.Now()
			if _, err := c.NameNode(cluster.Endpoints("nn1").RPC).SaveNamespace(ctx, 0, 0); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(time.Since(began).Seconds(), "checkpoint-s")
			b.ReportMetric(liveHeap(b, cluster)/float64(files), "heap-B/file")

			load := func(name string, length time.Duration, step func(thread, i int) error) {
				stop := hammer(b, step)
				time.Sleep(length)
				took := stop()
				b.ReportMetric(float64(len(took))/length.Seconds(), name+"/s")
				b.ReportMetric(took[len(took)*999/1000].Seconds()*1000, name+"-p99.9-ms")
			}
			load("stat", 10*time.Second, func(int, int) error {
				_, err := c.Stat(ctx, warehousePath(rand.IntN(files)))
				return err
			})
			load("create", time.Minute, func(thread, i int) error {
				return c.WriteFile(ctx, warehousePath(files+i*threads+thread), nil)
			})
			b.ReportMetric(peakResident(b, cluster)/1e6, "peak-resident-MB")
		})
	}
}
