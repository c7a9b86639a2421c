// Package cluster runs the cluster of a fault campaign. Each daemon is a process on a machine of its own, whose disk,
// clock, network and power can be broken from outside, so the product holds no switches for faults.
//
// The processes are this program again: its main must begin with RunIfDaemon.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/chaos/network"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// Feed is the kind of the daemon that publishes changes. Its RPC endpoint is its JetStream's.
const Feed layout.Kind = "feed"

// Kinds lists the kinds of daemon, each after those that it needs.
var Kinds = []layout.Kind{layout.JournalNode, layout.NameNode, layout.DataNode, Feed}

// Five DataNodes leave a replacement for a pipeline that has lost two.
var counts = map[layout.Kind]int{layout.JournalNode: 3, layout.NameNode: 3, layout.DataNode: 5, Feed: 1}

// Clients is the address of this process and of those that it starts by itself.
var Clients = network.Address(1)

// Options describe a cluster.
type Options struct {
	// Dir gets the settings, the logs and the feed's stream. All else is on memory disks.
	Dir string
	// Seed decides what a power cut loses.
	Seed uint64
	// Settings, by Hadoop's names, apply to every daemon and client.
	Settings map[string]string
}

// Cluster is safe for concurrent use.
type Cluster struct {
	// Network joins the machines and the clients.
	Network *network.Network

	dir      string
	settings *config.Config
	secret   []byte
	nodes    []*Node
	failures chan error
}

// Start formats and starts a cluster. This process must be one that network.Isolate started.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	c := &Cluster{Network: network.New(), dir: o.Dir, failures: make(chan error, 1)}
	if err := c.start(ctx, o); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, o Options) error {
	if err := c.Network.Join(Clients); err != nil {
		return err
	}
	for _, kind := range Kinds {
		for number := range counts[kind] {
			index := len(c.nodes)
			c.nodes = append(c.nodes, &Node{
				Name: kind.Name(number + 1), Address: network.Address(index + 2), cluster: c, disk: disk.NewMemory(o.Seed<<8 + uint64(index)),
			})
		}
	}
	if err := c.configure(o.Settings); err != nil {
		return err
	}
	first := c.Node(layout.NameNode.Name(1))
	first.formats = true
	for _, wave := range [][]*Node{c.Nodes(layout.JournalNode), {first}, c.nodes} {
		for _, node := range wave {
			node.Start()
		}
		if err := c.await(ctx, wave); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) configure(more map[string]string) (err error) {
	of := func(kind layout.Kind) (all []config.Endpoints) {
		for _, name := range c.Names(kind) {
			all = append(all, c.Endpoints(name))
		}
		return all
	}
	secret := filepath.Join(c.dir, "secret")
	if err := config.CreateSecret(secret); err != nil {
		return err
	}
	settings := config.LocalCluster(of(layout.JournalNode), of(layout.NameNode), counts[layout.DataNode])
	for _, layer := range []map[string]string{config.SecretFile(secret), hurried, more} {
		maps.Copy(settings, layer)
	}
	c.settings = config.New(settings)
	c.secret, err = c.settings.Secret()
	errs := []error{err, c.settings.WriteSite(c.ConfDir())}
	for _, node := range c.nodes {
		errs = append(errs, c.settings.With(node.settings()).WriteSite(node.confDir()))
	}
	return errors.Join(errs...)
}

// Close kills every daemon.
func (c *Cluster) Close() { LosePower(c.nodes...) }

// Failures yields an error when a daemon crashes, or ends by itself with no cause.
func (c *Cluster) Failures() <-chan error { return c.failures }

func (c *Cluster) fail(err error) {
	select {
	case c.failures <- err:
	default: // The first is the one to read.
	}
}

// AwaitRunning returns once every daemon has finished starting.
func (c *Cluster) AwaitRunning(ctx context.Context) error { return c.await(ctx, c.nodes) }

func (c *Cluster) await(ctx context.Context, nodes []*Node) error {
	for _, node := range nodes {
		if err := node.AwaitRunning(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Active returns a NameNode that says it is active, or nil if none does so at once.
func (c *Cluster) Active(ctx context.Context) *Node {
	const patience = 200 * time.Millisecond
	for _, node := range c.Nodes(layout.NameNode) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		active, err := ask[bool](ctx, node, "IsActive", none{})
		if cancel(); err == nil && active {
			return node
		}
	}
	return nil
}

// Nodes returns those of the given kinds, in order.
func (c *Cluster) Nodes(kinds ...layout.Kind) []*Node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *Node) bool { return !slices.Contains(kinds, n.Kind()) })
}

// Names returns the daemons of the given kinds, in order.
func (c *Cluster) Names(kinds ...layout.Kind) (names []string) {
	for _, node := range c.Nodes(kinds...) {
		names = append(names, node.Name)
	}
	return names
}

// Addresses returns those of every machine and of the clients.
func (c *Cluster) Addresses() []netip.Addr {
	all := []netip.Addr{Clients}
	for _, node := range c.nodes {
		all = append(all, node.Address)
	}
	return all
}

// Node panics if there is no daemon of that name.
func (c *Cluster) Node(name string) *Node {
	index := slices.IndexFunc(c.nodes, func(n *Node) bool { return n.Name == name })
	if index < 0 {
		panic(fmt.Sprintf("the cluster has no daemon named %q", name))
	}
	return c.nodes[index]
}

// Config returns a client's settings.
func (c *Cluster) Config() *config.Config { return c.settings }

// ConfDir holds the same as site files.
func (c *Cluster) ConfDir() string { return filepath.Join(c.dir, "conf") }

// Secret is the one that the daemons share.
func (c *Cluster) Secret() []byte { return c.secret }

// Endpoints returns a daemon's addresses.
func (c *Cluster) Endpoints(name string) config.Endpoints {
	return endpoints(name, c.Node(name).Address)
}

// Disk returns a daemon's disk. A power cut or a wipe replaces it.
func (c *Cluster) Disk(name string) *disk.Memory { return c.Node(name).Disk() }

// DataDir returns the folder where a daemon keeps its data, on its disk.
func (c *Cluster) DataDir(name string) string { return filepath.Join(c.dir, "data", name) }
