package minicluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/tools/daemon"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// Stop shuts daemons down cleanly. One that does not run is passed over.
func (c *Cluster) Stop(names ...string) error {
	return layout.Together(context.Background(), names, func(_ context.Context, name string) error {
		c.mu.Lock()
		running := c.running[name]
		delete(c.running, name)
		c.mu.Unlock()
		if running == nil {
			return nil
		}
		return running.Close()
	})
}

// Restart starts daemons on their old folders and ports, stopping any that still runs. It returns once they listen.
func (c *Cluster) Restart(ctx context.Context, names ...string) error {
	if err := c.Stop(names...); err != nil {
		return err
	}
	return layout.Together(ctx, names, launcher{c}.Launch)
}

// AddDataNode starts one more DataNode, and returns its name. The rack may be empty.
func (c *Cluster) AddDataNode(ctx context.Context, rack string) (string, error) {
	name, err := c.layout.AddDataNode(rack)
	if err != nil {
		return "", err
	}
	return name, c.Restart(ctx, name)
}

// LosePower cuts the power of the daemons' memory disks, which lose some of what was not synced, and stops the daemons.
func (c *Cluster) LosePower(names ...string) {
	for _, name := range names {
		c.Disk(name).LosePower()
	}
	_ = c.Stop(names...) // They cannot stop cleanly on dead disks.
	select {
	case <-c.failed: // Nor is it news that one noticed.
	default:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range names {
		c.disks[name] = c.disks[name].Reboot()
	}
}

// Disk returns a daemon's memory disk, to fill or to fail. LosePower replaces it. It panics without Options.MemoryDisks.
func (c *Cluster) Disk(name string) *disk.Memory {
	if !c.options.MemoryDisks {
		panic("minicluster: the daemons are on the real disk; set Options.MemoryDisks")
	}
	index := slices.Index(c.Names(), c.layout.Endpoints(name).Name)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disks[name] == nil {
		c.disks[name] = disk.NewMemory(c.options.Seed<<16 + uint64(index))
	}
	return c.disks[name]
}

// NameNode returns a running NameNode, for a look inside, or nil.
func (c *Cluster) NameNode(name string) *namenode.NameNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	if running := c.running[name]; running != nil {
		return running.NameNode
	}
	return nil
}

func (c *Cluster) runningNames() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.running))
}

// launcher runs each daemon in this process.
type launcher struct{ *Cluster }

func (l launcher) host(name string) daemon.Host {
	host := daemon.Host{Config: l.layout.DaemonConfig(name), Disk: disk.OS{}, Clock: clock.Real{}, Log: l.options.Log.With("daemon", name)}
	if l.options.MemoryDisks {
		host.Disk = l.Disk(name)
	}
	return host
}

func (l launcher) Prepare(ctx context.Context, name string, first bool) error {
	return l.host(name).PrepareNameNode(ctx, first)
}

func (l launcher) Launch(ctx context.Context, name string) (err error) {
	var started *daemon.Daemon
	switch host := l.host(name); layout.KindOf(name) {
	case layout.JournalNode:
		started, err = host.JournalNode()
	case layout.NameNode:
		started, err = host.NameNode(ctx, name == layout.Observer)
	case layout.DataNode:
		started, err = host.DataNode()
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[name] = started
	go l.watch(name, started)
	return nil
}

func (c *Cluster) watch(name string, started *daemon.Daemon) {
	err := started.Wait(context.Background())
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.running[name] == started {
		select {
		case c.failed <- fmt.Errorf("%s: %w", name, err):
		default: // The first failure is the one to read.
		}
	}
}
