package embedded_test

import (
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tuskfs/tuskfs/journal/embedded"
	"github.com/tuskfs/tuskfs/journal/port"
)

// BenchmarkRoundTrip shows what the relay, which serves every address but loopback, adds to a commit.
func BenchmarkRoundTrip(b *testing.B) {
	guard := port.Guard{SharedSecret: true, Trusted: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	for name, address := range map[string]string{"direct": "127.0.0.1:0", "relayed": "0.0.0.0:0"} {
		b.Run(name, func(b *testing.B) {
			check := func(err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			s, err := embedded.Start(embedded.Port{Guard: guard, Address: address}, slog.New(slog.DiscardHandler), new(server.Options))
			check(err)
			defer s.Close()
			member, err := nats.Connect("", nats.InProcessServer(s))
			check(err)
			defer member.Close()
			_, err = member.Subscribe("append", func(m *nats.Msg) { _ = m.Respond(nil) })
			check(err)
			check(member.Flush())
			writer, err := nats.Connect(fmt.Sprint("127.0.0.1:", s.Addr().(*net.TCPAddr).Port))
			check(err)
			defer writer.Close()
			record := make([]byte, 200)
			for b.Loop() {
				_, err := writer.Request("append", record, time.Minute)
				check(err)
			}
		})
	}
}
