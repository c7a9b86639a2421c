package bench

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// natsSettingsVariable turns this program into a NATS server, on the settings file that it names.
const natsSettingsVariable = "BENCH_NATS_SETTINGS"

func serveNATS(settings string) {
	options, err := server.ProcessConfigFile(settings)
	if err != nil {
		log.Fatal(err)
	}
	nats, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	nats.Start()
	select {}
}

// startJetStream makes a stream of three replicas, and connects to its leader.
func startJetStream(b *testing.B) replicatedLog {
	addresses := freeAddresses(b, 2*members)
	clients, routes := addresses[:members], addresses[members:]
	self, err := os.Executable()
	must(b, err)
	addressOf := map[string]string{}
	for i := range members {
		name, dir := fmt.Sprint("n", i), b.TempDir()
		addressOf[name] = clients[i]
		settings := filepath.Join(dir, "nats.conf")
		must(b, os.WriteFile(settings, fmt.Appendf(nil, `server_name: %s, listen: %q
			jetstream { store_dir: %q, sync_interval: always }
			cluster { name: bench, listen: %q, routes: ["nats://%s"] }`,
			name, clients[i], dir, routes[i], strings.Join(routes, `", "nats://`)), 0o600))
		command := exec.Command(self)
		command.Env = append(os.Environ(), natsSettingsVariable+"="+settings)
		testcluster.Spawn(b, command)
	}
	connect := func(address string) jetstream.JetStream {
		connection, err := nats.Connect(address, nats.RetryOnFailedConnect(true))
		must(b, err)
		b.Cleanup(connection.Close)
		streams, err := jetstream.New(connection)
		must(b, err)
		return streams
	}
	first, leader := connect(clients[0]), ""
	testcluster.Eventually(b, func() error {
		stream, err := first.CreateStream(b.Context(), jetstream.StreamConfig{Name: "bench", Replicas: members, Storage: jetstream.FileStorage})
		if err == nil {
			leader = stream.CachedInfo().Cluster.Leader
		}
		return err
	})
	return publisher(b, connect(addressOf[leader]))
}

func publisher(b *testing.B, streams jetstream.JetStream) replicatedLog {
	waits := make(chan func(), inFlight)
	b.Cleanup(func() { close(waits) })
	go func() {
		for wait := range waits {
			wait()
		}
	}()
	return replicatedLog{
		append: func() error {
			_, err := streams.Publish(context.Background(), "bench", record)
			return err
		},
		appendAsync: func(done func(error)) {
			future, err := streams.PublishAsync("bench", record)
			if err != nil {
				done(err)
				return
			}
			waits <- func() {
				select {
				case <-future.Ok():
					done(nil)
				case err := <-future.Err():
					done(err)
				}
			}
		},
	}
}
