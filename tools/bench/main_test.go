package bench

import (
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

func TestMain(m *testing.M) {
	if settings := os.Getenv(natsSettingsVariable); settings != "" {
		serveNATS(settings)
	}
	testcluster.Main(m)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// freeAddresses gives loopback addresses for programs that must know each other's before they start.
func freeAddresses(b *testing.B, n int) (addresses []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(b, err)
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

// quantile gives, in milliseconds, the time that this share of the samples stays within.
func quantile(samples []time.Duration, share float64) float64 {
	slices.Sort(samples)
	return samples[int(share*float64(len(samples)-1))].Seconds() * 1000
}
