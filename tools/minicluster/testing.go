package minicluster

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"time"

	"github.com/tuskfs/tuskfs/tools/config"
)

// startTimeout is how long New waits. It is generous, since only a failure waits it out.
const startTimeout = 3 * time.Minute

// T is the part of testing.TB that New uses.
type T interface {
	Cleanup(func())
	Context() context.Context
	Error(...any)
	Fatal(...any)
	Helper()
	Output() io.Writer
	TempDir() string
}

// New starts a cluster that ends with the test, and writes nothing outside the test's folders.
func New(t T, options Options) *Cluster {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	if options.Log == nil {
		options.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	secret := filepath.Join(options.Dir, "secret")
	if err := config.CreateSecret(secret); err != nil {
		t.Fatal(err)
	}
	settings := config.ForTests(secret)
	maps.Copy(settings, options.Settings)
	options.Settings = settings

	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	cluster, err := Start(ctx, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}
