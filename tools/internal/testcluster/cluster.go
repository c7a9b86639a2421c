// Package testcluster runs the real binary for tests: single commands, and clusters with a process for each daemon.
// Daemons are named jn1 to jn3, nn1 to nn3 and dn1 onwards; nn3 is the observer.
package testcluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// Options describe a cluster. The zero value has three JournalNodes, a NameNode and three DataNodes.
type Options struct {
	DataNodes   int
	HA          bool              // Adds a standby and an observer.
	JournalOnly bool              // Starts the JournalNodes alone.
	Racks       []string          // By DataNode, such as "/a".
	Settings    map[string]string // For every daemon and client.
}

// Cluster is a set of processes that end with the test.
type Cluster struct {
	*layout.Layout
	t   testing.TB
	dir string

	mu        sync.Mutex
	processes map[string]*Process // The latest of each daemon.
	away      map[string]bool     // Killed, stopped or frozen on purpose.
	own       map[string]map[string]string
}

// Start formats and starts a cluster, and returns once a write would succeed.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	Binary(t)
	c := &Cluster{t: t, dir: t.TempDir(), processes: map[string]*Process{}, away: map[string]bool{}, own: map[string]map[string]string{}}
	secret := filepath.Join(c.dir, "secret")
	c.must(config.CreateSecret(secret))
	settings := config.ForTests(secret)
	maps.Copy(settings, options.Settings)
	var err error
	c.Layout, err = layout.New(layout.Shape{
		Dir: c.dir, DataNodes: cmp.Or(options.DataNodes, layout.DefaultDataNodes), HA: options.HA, Racks: options.Racks, Settings: settings,
	})
	c.must(err)
	t.Cleanup(func() { c.must(c.Close()) })
	c.must(c.Config().WriteSite(c.ConfDir()))
	if options.JournalOnly {
		c.Restart(c.Names(layout.JournalNode)...)
		return c
	}
	c.patiently(func(ctx context.Context) error { return c.Up(ctx, launcher{c}) })
	c.WaitReady()
	return c
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) patiently(step func(context.Context) error) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), Patience)
	defer cancel()
	c.must(step(ctx))
}

// Command prepares a run of the binary as a client of this cluster.
func (c *Cluster) Command(args ...string) *exec.Cmd { return clientCommand(c.t, c.ConfDir(), args) }

func clientCommand(t testing.TB, confDir string, args []string) *exec.Cmd {
	command := Command(t, args...)
	command.Env = append(command.Env, "HADOOP_CONF_DIR="+confDir)
	return command
}

// Client returns a new client, with the given settings over the cluster's. The test's end closes it.
func (c *Cluster) Client(settings ...map[string]string) *client.Client {
	c.t.Helper()
	own := c.Config()
	for _, more := range settings {
		own = own.With(more)
	}
	return newClient(c.t, own)
}

// Run runs the binary as a client of this cluster.
func (c *Cluster) Run(args ...string) Result {
	c.t.Helper()
	return Run(c.t, c.Command(args...))
}

// DaemonCommand prepares a run of the binary with one daemon's settings, such as `namenode -format`.
func (c *Cluster) DaemonCommand(name string, args ...string) *exec.Cmd {
	c.mu.Lock()
	settings := c.DaemonConfig(name).With(c.own[name])
	c.mu.Unlock()
	dir := filepath.Join(c.dir, name+"-conf")
	if err := settings.WriteSite(dir); err != nil {
		c.t.Error(err)
	}
	return Command(c.t, append([]string{args[0], "--config", dir}, args[1:]...)...)
}

// Configure gives one daemon settings of its own, from its next start.
func (c *Cluster) Configure(name string, settings map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.own[name] = settings
}

// Process returns a daemon's latest process, for its id and its log.
func (c *Cluster) Process(name string) *Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.processes[name]
}

func (c *Cluster) each(names []string, away bool, act func(*Process)) {
	for _, name := range names {
		c.mu.Lock()
		c.away[name] = away
		c.mu.Unlock()
		act(c.Process(name))
	}
}

// Kill is kill -9.
func (c *Cluster) Kill(names ...string) { c.each(names, true, (*Process).Kill) }

// Stop shuts daemons down cleanly.
func (c *Cluster) Stop(names ...string) { c.each(names, true, func(p *Process) { p.Stop().Must(c.t) }) }

// Freeze is SIGSTOP.
func (c *Cluster) Freeze(names ...string) { c.each(names, true, (*Process).Freeze) }

// Thaw is SIGCONT.
func (c *Cluster) Thaw(names ...string) { c.each(names, false, (*Process).Thaw) }

// Restart starts daemons on their old folders and ports, killing any that still runs. It returns once they listen.
func (c *Cluster) Restart(names ...string) {
	c.t.Helper()
	c.patiently(func(ctx context.Context) error { return layout.Together(ctx, names, launcher{c}.Launch) })
}

// AddDataNode starts one more DataNode, and returns its name. The rack may be empty.
func (c *Cluster) AddDataNode(rack string) string {
	c.t.Helper()
	name, err := c.Layout.AddDataNode(rack)
	c.must(err)
	c.Restart(name)
	return name
}

// running returns the daemons that should answer, and fails the test if one has ended by itself.
func (c *Cluster) running() []string {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.processes)), func(name string) bool { return c.away[name] })
	for _, name := range names {
		if c.processes[name].Exited() {
			c.t.Fatalf("%s has ended by itself", name)
		}
	}
	return names
}

// WaitReady waits for an active, and for each running NameNode to be out of safe mode and to know each running DataNode.
func (c *Cluster) WaitReady() {
	c.t.Helper()
	Eventually(c.t, func() error { return c.Ready(c.t.Context(), c.running()) })
}

// Active waits for a running NameNode to be active, and returns its name.
func (c *Cluster) Active() (name string) {
	c.t.Helper()
	Eventually(c.t, func() (err error) {
		name, err = c.Layout.Active(c.t.Context(), c.running())
		return err
	})
	return name
}

// launcher runs each daemon as a process.
type launcher struct{ *Cluster }

func (l launcher) Prepare(ctx context.Context, name string, first bool) error {
	task := "-bootstrapStandby"
	if first {
		task = "-format"
	}
	p, err := spawn(l.t, l.DaemonCommand(name, "namenode", task, "-nonInteractive"))
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	if <-p.exited; p.result().Status != 0 {
		return fmt.Errorf("namenode %s: %s", task, p.result())
	}
	return nil
}

func (l launcher) Launch(ctx context.Context, name string) error {
	if old := l.Process(name); old != nil {
		old.Kill()
	}
	args := map[layout.Kind][]string{
		layout.JournalNode: {"journalnode"}, layout.NameNode: {"namenode"}, layout.DataNode: {"datanode"},
	}[layout.KindOf(name)]
	if name == layout.Observer {
		args = append(args, "-observer")
	}
	p, err := spawn(l.t, l.DaemonCommand(name, args...))
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.processes[name], l.away[name] = p, false
	l.mu.Unlock()
	err = layout.Poll(ctx, func() error {
		connection, err := net.Dial("tcp", l.Endpoints(name).RPC)
		if err == nil {
			return connection.Close()
		}
		if p.Exited() {
			return nil
		}
		return err
	})
	if p.Exited() {
		return fmt.Errorf("it ended: %s", p.result())
	}
	return err
}
