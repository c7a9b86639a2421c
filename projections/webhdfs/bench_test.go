package webhdfs_test

import (
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/minicluster"
)

// BenchmarkLargeFile sets WebHDFS beside the native protocol.
func BenchmarkLargeFile(b *testing.B) {
	data := make([]byte, 1<<30)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	b.Run("write", func(b *testing.B) { benchmarkWrites(b, data) })
	b.Run("read", func(b *testing.B) { benchmarkReads(b, data) })
}

func benchmarkWrites(b *testing.B, data []byte) {
	a := start(b, minicluster.Options{Settings: map[string]string{"tuskfs.undelete.window": "0"}})
	native := func() { a.must(a.cluster.Client().WriteFile(b.Context(), "/big", data)) }
	native() // So that every timed write replaces a file.
	inTurn(b, len(data), way{"native", native}, way{"web", func() {
		if got := a.call("PUT /big?op=CREATE&overwrite=true", data); got.status != http.StatusCreated {
			b.Fatalf("got %d %s", got.status, got.body)
		}
	}})
}

// benchmarkReads has one replica, which its write leaves in the page cache. A second DataNode must fetch each block.
func benchmarkReads(b *testing.B, data []byte) {
	a := start(b, minicluster.Options{DataNodes: 1, Settings: map[string]string{"dfs.replication": "1", "tuskfs.datanode.direct.writes": "false"}})
	a.must(a.cluster.Client().WriteFile(b.Context(), "/big", data))
	other, err := a.cluster.AddDataNode(b.Context(), "")
	a.must(errors.Join(err, a.cluster.WaitReady(b.Context())))
	relay := a
	relay.host = a.cluster.Endpoints(other).HTTP
	take := func(from io.Reader) {
		_, err := io.ReadFull(from, data)
		a.must(err)
	}
	get := func(from api) {
		response, err := http.Get(from.url("/big", "op=OPEN"))
		a.must(err)
		defer response.Body.Close()
		take(response.Body)
	}
	want := crc32.ChecksumIEEE(data)
	inTurn(b, len(data), way{"native", func() {
		file, err := a.cluster.Client().Open(b.Context(), "/big")
		a.must(err)
		defer file.Close()
		take(file)
	}}, way{"relayed", func() { get(relay) }}, way{"web", func() { get(a) }})
	if crc32.ChecksumIEEE(data) != want {
		b.Fatal("the last read gave other bytes")
	}
}

type way struct {
	name string
	move func()
}

// inTurn alternates the ways, so that a change in the machine's speed hits all alike. The first is the yardstick.
func inTurn(b *testing.B, size int, ways ...way) {
	took := make([]time.Duration, len(ways))
	for b.Loop() {
		for i, w := range ways {
			began := time.Now()
			w.move()
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, w := range ways {
		b.ReportMetric(float64(size)*float64(b.N)/1e6/took[i].Seconds(), w.name+"-MB/s")
		if i > 0 {
			b.ReportMetric(100*took[0].Seconds()/took[i].Seconds(), w.name+"-%")
		}
	}
}
