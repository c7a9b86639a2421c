package testcluster

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// Up is a running `tuskfs up`.
type Up struct {
	*Process
	URI, HTTP, ConfDir string
	Feed               string // Empty without --feed.
}

// StartUp runs `tuskfs up` on free ports with its data in dir, and returns once it is ready.
func StartUp(t testing.TB, dir string, args ...string) *Up {
	t.Helper()
	return Ready(Spawn(t, Command(t, append([]string{"up", "--port", "0", "--dir", dir, "-D", config.KeyUndeleteMinFree + "=0"}, args...)...)))
}

// Ready waits for the line that `tuskfs up` prints.
func Ready(process *Process) *Up {
	process.t.Helper()
	addresses, confDir, _ := strings.Cut(process.Line("ready "), " HADOOP_CONF_DIR=")
	words := strings.Fields(addresses)
	return &Up{Process: process, URI: words[1], HTTP: words[2], Feed: strings.Join(words[3:], ""), ConfDir: filepath.Clean(confDir)}
}

// Run runs the binary as a client of this cluster.
func (u *Up) Run(args ...string) Result {
	u.t.Helper()
	return Run(u.t, clientCommand(u.t, u.ConfDir, args))
}

// Client returns a new client, which the test's end closes.
func (u *Up) Client() *client.Client {
	u.t.Helper()
	settings, err := config.Load(config.Sources{Dir: u.ConfDir})
	if err != nil {
		u.t.Fatal(err)
	}
	return newClient(u.t, settings)
}

func newClient(t testing.TB, settings *config.Config) *client.Client {
	t.Helper()
	c, err := layout.NewClient(settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}
