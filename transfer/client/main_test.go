package client_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// The tests that need only a healthy cluster also run against another one, Apache's included. It must let blocks be
// as small as 1 KiB, and have this user as its superuser.
var confDir = flag.String("conf", "", "a client's configuration folder; by default the tests start their own cluster")

const blockSize = 128 << 10

var settings = map[string]string{
	"dfs.namenode.fs-limits.min-block-size": "1024",
	"dfs.heartbeat.interval":                "200ms",
	// Tiny pages make every listing take several.
	"dfs.ls.limit": "5",
	"dfs.namenode.list.openfiles.num.responses": "2",
}

// shared holds the settings of the cluster that the tests share.
var shared *config.Config

func TestMain(m *testing.M) {
	flag.Parse()
	if err := withSharedCluster(m.Run); err != nil {
		log.Fatal(err)
	}
}

func withSharedCluster(run func() int) (err error) {
	if *confDir != "" {
		if shared, err = config.Load(config.Sources{Dir: *confDir}); err == nil {
			run()
		}
		return err
	}
	dir, err := os.MkdirTemp("", "tuskfs-client-test")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	secret := filepath.Join(dir, "secret")
	if err := config.CreateSecret(secret); err != nil {
		return err
	}
	own := config.SecretFile(secret)
	maps.Copy(own, settings)
	cluster, err := minicluster.Start(context.Background(), minicluster.Options{Dir: dir, Settings: own})
	if err != nil {
		return err
	}
	shared = cluster.Config()
	run()
	return cluster.Close()
}

// connect gives a client of the shared cluster, and an empty folder.
func connect(t *testing.T, adjust ...func(*client.Options)) (context.Context, *client.Client, string) {
	t.Helper()
	t.Parallel()
	c := newClient(t, shared, adjust...)
	dir := "/" + strings.ReplaceAll(t.Name(), "/", "-") + "-" + uuid.NewString()
	check(t, c.Mkdir(t.Context(), dir, 0o755))
	return t.Context(), c, dir
}

func newClient(t testing.TB, settings *config.Config, adjust ...func(*client.Options)) *client.Client {
	t.Helper()
	options := must(settings.Client(""))(t)
	options.BlockSize = blockSize
	for _, change := range adjust {
		change(&options)
	}
	c := must(client.New(options))(t)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func wantContent(t testing.TB, c *client.Client, name string, want []byte) {
	t.Helper()
	if got := must(c.ReadFile(t.Context(), name))(t); !bytes.Equal(got, want) {
		t.Fatalf("%s has %d bytes that differ from the %d written", name, len(got), len(want))
	}
}

func randomBytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}
