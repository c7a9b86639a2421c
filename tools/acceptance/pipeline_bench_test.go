package acceptance

import (
	"cmp"
	"fmt"
	"io"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// BenchmarkRecoverLease times the command that closes a dead writer's file.
func BenchmarkRecoverLease(b *testing.B) {
	cluster := testcluster.Start(b, testcluster.Options{})
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		path, writer := fmt.Sprint("/", i), cluster.Client()
		noError(b, writeContent(b, writer, path, 1<<20+1, client.CreateOptions{}).Sync(), writer.Close())
		b.StartTimer()
		cluster.Run("debug", "recoverLease", "-path", path, "-retries", "5").Must(b)
	}
}

// BenchmarkFrozenActive times the Go client's call that meets an active NameNode stopped by SIGSTOP.
func BenchmarkFrozenActive(b *testing.B) {
	cluster := testcluster.Start(b, testcluster.Options{HA: true})
	c := cluster.Client()
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		noError(b, c.Msync(b.Context()))
		active := cluster.Active()
		cluster.Freeze(active)
		b.StartTimer()
		noError(b, c.Mkdir(b.Context(), fmt.Sprint("/", i), 0o755))
		b.StopTimer()
		cluster.Thaw(active)
		cluster.WaitReady()
		b.StartTimer()
	}
}

// BenchmarkGoClient times one thread of the Go client, at three replicas.
func BenchmarkGoClient(b *testing.B) {
	ctx, c := b.Context(), testcluster.Start(b, testcluster.Options{}).Client()
	small, large := make([]byte, 4<<10), make([]byte, 256<<20)
	noError(b, c.WriteFile(ctx, "/small", small), c.WriteFile(ctx, "/large", large))
	log, err := c.Create(ctx, "/log", client.CreateOptions{})
	noError(b, err)
	defer log.Abort()
	write := func(w io.Writer) error {
		_, err := w.Write(small)
		return err
	}
	read := func(path string) error {
		r, err := c.Open(ctx, path)
		if err != nil {
			return err
		}
		_, err = r.WriteTo(io.Discard)
		return cmp.Or(err, r.Close())
	}
	for _, work := range []struct {
		name string
		size int
		step func() error
	}{
		{"write-small", len(small), func() error { return c.WriteFile(ctx, "/small", small) }},
		{"read-small", len(small), func() error { return read("/small") }},
		{"flush", len(small), func() error { return cmp.Or(write(log), log.Flush()) }},
		{"sync", len(small), func() error { return cmp.Or(write(log), log.Sync()) }},
		{"write-large", len(large), func() error { return c.WriteFile(ctx, "/large", large) }},
		{"read-large", len(large), func() error { return read("/large") }},
	} {
		b.Run(work.name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(work.size))
			for b.Loop() {
				noError(b, work.step())
			}
		})
	}
}
