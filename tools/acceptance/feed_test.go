package acceptance

import (
	"flag"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// BenchmarkWritesBesideAuditAndFeed shows what the two cost when they share the cluster's cores. Two clusters take turns,
// so that the machine's drift hits both alike, and each pair of turns is one iteration. The figures are medians.
func BenchmarkWritesBesideAuditAndFeed(b *testing.B) {
	plain, followed := testcluster.Start(b, testcluster.Options{}), testcluster.Start(b, testcluster.Options{})
	audit := follower(followed, "audit", "--follow", "--json")
	audit.Stdout = io.Discard
	testcluster.Spawn(b, audit)
	testcluster.Spawn(b, follower(followed, "feed", "--dir", b.TempDir(), "--listen", "127.0.0.1:0")).Line("ready")
	without, with := writer{client: plain.Client()}, writer{client: followed.Client()}
	for _, kind := range []string{"mkdir", "file"} {
		for _, writers := range []int{1, 16} {
			b.Run(fmt.Sprintf("%s/writers=%d", kind, writers), func(b *testing.B) {
				var rates, losses []float64
				for b.Loop() {
					off, on := without.turn(b, kind == "file", writers), with.turn(b, kind == "file", writers)
					rates, losses = append(rates, off), append(losses, 100*(1-on/off))
				}
				slices.Sort(rates)
				slices.Sort(losses)
				b.ReportMetric(rates[b.N/2], "without-ops/s")
				b.ReportMetric(losses[b.N/2], "%slower")
			})
		}
	}
}

var followersUnder = flag.String("followers-under", "", "a command that runs audit and the feed, such as `chrt --idle 0`")

func follower(cluster *testcluster.Cluster, args ...string) *exec.Cmd {
	plain := cluster.Command(args...)
	args = append(strings.Fields(*followersUnder), plain.Args...)
	command := exec.Command(args[0], args[1:]...)
	command.Env = plain.Env
	return command
}

type writer struct {
	client *client.Client
	count  atomic.Int64
}

// turn returns the calls a second. It then lets the followers finish, so that their work falls into no other turn.
func (w *writer) turn(b *testing.B, files bool, writers int) float64 {
	const length, rest = 300 * time.Millisecond, 100 * time.Millisecond
	defer time.Sleep(rest)
	var all errgroup.Group
	first, start := w.count.Load(), time.Now()
	for range writers {
		all.Go(func() (err error) {
			for err == nil && time.Since(start) < length {
				if n := w.count.Add(1); files {
					err = w.client.WriteFile(b.Context(), fmt.Sprint("/", n%16, "/", n), make([]byte, 4096))
				} else {
					err = w.client.MkdirAll(b.Context(), fmt.Sprint("/", n%16, "/", n), 0o755)
				}
			}
			return err
		})
	}
	if err := all.Wait(); err != nil {
		b.Fatal(err)
	}
	return float64(w.count.Load()-first) / time.Since(start).Seconds()
}
