package datanode

import (
	"io"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/packet"
)

// stream writes pieces through three DataNodes on the real disk, and waits for the acks of each.
func stream(t testing.TB, size int64, sync bool) (step func()) {
	w := newBlock(startNodes(t, 3, onRealDisk(t))...)
	must(t, w.SetDeadline(time.Time{}))
	var offset int64
	return func() {
		for end := offset + size; offset < end; offset += min(size, 64<<10) {
			w.queue(packet.Header{Offset: offset, Sync: sync}, content[:min(size, 64<<10)]).send()
		}
		w.flush()
	}
}

func BenchmarkPipeline(b *testing.B) {
	for _, c := range []struct {
		name string
		size int64
		sync bool
	}{{"hflush", 4096, false}, {"hsync", 4096, true}, {"bulk", 4 << 20, false}} {
		b.Run(c.name, func(b *testing.B) {
			step := stream(b, c.size, c.sync)
			b.SetBytes(c.size)
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	}
}

func BenchmarkSmallBlock(b *testing.B) {
	nodes := startNodes(b, 3, onRealDisk(b))
	b.ReportAllocs()
	for block := edit.FirstBlockID; b.Loop(); block++ {
		w := setUp{stage: create, block: block, stamp: 1}.open(nodes...)
		w.data(0, 4096).flush()
		w.end(4096).flush()
		w.Close()
		w.In.Release()
	}
}

func BenchmarkRead(b *testing.B) {
	n := startNodes(b, 1, onRealDisk(b))[0]
	newBlock(n).data(0, 2<<20).end(2 << 20).flush()
	for name, size := range map[string]int64{"4KiB": 4 << 10, "64KiB": 64 << 10, "2MiB": 2 << 20} {
		b.Run(name, func(b *testing.B) {
			conn, request := n.connect(), readRequest(id, 0, size)
			defer conn.Close()
			b.SetBytes(size)
			for b.Loop() {
				_, err := read(conn, request, io.Discard)
				must(b, err)
			}
		})
	}
}

func TestPacketsAllocateNothing(t *testing.T) {
	step := stream(t, 4096, false)
	// The count includes the DataNodes' other goroutines, so one clean round is proof.
	eventually(t, "packets pass three DataNodes without allocating", func() bool { return testing.AllocsPerRun(20, step) == 0 })
}
