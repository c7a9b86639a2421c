// Package minicluster runs a whole TuskFS cluster inside this process, on the code and sockets of a real one.
//
//	cluster := minicluster.New(t, minicluster.Options{})
//	err := cluster.Client().WriteFile(t.Context(), "/hello", []byte("hello\n"))
//
// Daemons are named jn1 to jn3 (JournalNodes), nn1 to nn3 (NameNodes; nn3 is the observer) and dn1 onwards (DataNodes).
package minicluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/daemon"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// slowStart is how often a wait for the cluster is explained in the log.
const slowStart = 10 * time.Second

// Options describe a cluster. The zero value has three JournalNodes, a NameNode and three DataNodes, on free loopback ports.
type Options struct {
	// Dir is formatted if it is new, and reopened otherwise. New defaults it to a folder of the test's.
	Dir string
	// Port and HTTPPort are the first NameNode's.
	Port, HTTPPort int
	// BasePort, if set, fixes all other ports, as `tuskfs up --base-port` does.
	BasePort int
	// Exposure opens the cluster to other hosts. Settings must then name a secret file and the trusted networks.
	Exposure  config.Exposure
	DataNodes int
	// HA adds a standby and an observer.
	HA bool
	// Racks are by DataNode, such as "/a".
	Racks []string
	// Settings, by Hadoop's names, apply to every daemon and client.
	Settings map[string]string
	// MemoryDisks gives each daemon a disk in memory, which LosePower can cut. Seed decides what a cut loses.
	MemoryDisks bool
	Seed        uint64
	// Log gets the daemons' logs. Without one, Start drops them and New writes them to the test's output.
	Log *slog.Logger
}

// Cluster is a running cluster. It is safe for concurrent use, as long as one daemon is not started or stopped twice at once.
type Cluster struct {
	options Options
	layout  *layout.Layout
	client  *client.Client
	failed  chan error

	mu      sync.Mutex
	running map[string]*daemon.Daemon
	disks   map[string]*disk.Memory
}

// Start returns once a write would succeed. It writes a client's site files to ConfDir.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if options.Dir == "" {
		return nil, errors.New("minicluster: Options.Dir is empty")
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	planned, err := layout.New(layout.Shape{
		Dir: options.Dir, Port: options.Port, HTTPPort: options.HTTPPort, BasePort: options.BasePort, Exposure: options.Exposure, HA: options.HA,
		DataNodes: cmp.Or(options.DataNodes, layout.DefaultDataNodes), Racks: options.Racks, Settings: options.Settings,
	})
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		options: options, layout: planned, failed: make(chan error, 1),
		running: map[string]*daemon.Daemon{}, disks: map[string]*disk.Memory{},
	}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.client, err = c.NewClient(); err != nil {
		return err
	}
	if err := c.layout.Up(ctx, launcher{c}); err != nil {
		return err
	}
	if err := c.Config().WriteSite(c.ConfDir()); err != nil {
		return err
	}
	return c.WaitReady(ctx)
}

// Close stops every daemon cleanly, each before those that it needs.
func (c *Cluster) Close() error {
	var errs []error
	if c.client != nil {
		errs = append(errs, c.client.Close())
	}
	for _, kind := range []layout.Kind{layout.DataNode, layout.NameNode, layout.JournalNode} {
		errs = append(errs, c.Stop(c.layout.Names(kind)...))
	}
	return errors.Join(append(errs, c.layout.Close())...)
}

// Client returns a client for the cluster's superuser. Close closes it.
func (c *Cluster) Client() *client.Client { return c.client }

// NewClient returns a further client, which holds leases of its own. The caller closes it.
func (c *Cluster) NewClient() (*client.Client, error) { return layout.NewClient(c.Config()) }

// URI returns the file system's hdfs:// address.
func (c *Cluster) URI() string { return c.layout.URI() }

// ConfDir returns the folder to give other clients as HADOOP_CONF_DIR.
func (c *Cluster) ConfDir() string { return c.layout.ConfDir() }

// Config returns the settings that are in ConfDir.
func (c *Cluster) Config() *config.Config { return c.layout.Config() }

// Endpoints returns a daemon's addresses.
func (c *Cluster) Endpoints(name string) config.Endpoints { return c.layout.Endpoints(name) }

// DataDir returns the folder where a daemon keeps its data, on its disk.
func (c *Cluster) DataDir(name string) string { return c.layout.DataDir(name) }

// Names returns every daemon's name.
func (c *Cluster) Names() []string {
	return c.layout.Names(layout.JournalNode, layout.NameNode, layout.DataNode)
}

// Failed yields an error when a daemon stops by itself.
func (c *Cluster) Failed() <-chan error { return c.failed }

// WaitReady waits for an active, and for each running NameNode to be out of safe mode and to know each running DataNode.
func (c *Cluster) WaitReady(ctx context.Context) error {
	return c.poll(ctx, func() error { return c.layout.Ready(ctx, c.runningNames()) })
}

// Active waits for a running NameNode to be active, and returns its name.
func (c *Cluster) Active(ctx context.Context) (name string, err error) {
	err = c.poll(ctx, func() (err error) {
		name, err = c.layout.Active(ctx, c.runningNames())
		return err
	})
	return name, err
}

// poll gives up if a daemon fails, and says in the log what a long wait is for.
func (c *Cluster) poll(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	warn := time.NewTicker(slowStart)
	defer warn.Stop()
	return layout.Poll(ctx, func() error {
		err := check()
		if err != nil {
			select {
			case failure := <-c.failed:
				cancel(failure)
			case <-warn.C:
				c.options.Log.Warn("still waiting for the cluster", "reason", err)
			default:
			}
		}
		return err
	})
}
