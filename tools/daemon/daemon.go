// Package daemon starts each kind of daemon from Hadoop's settings, as a command or inside another program.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/node"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/projections/nameserver"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/telemetry"
	"github.com/tuskfs/tuskfs/transfer/datanode"
	"github.com/tuskfs/tuskfs/transfer/webhdfs"
)

// Host is what a daemon runs on.
type Host struct {
	Config *config.Config
	Disk   disk.Disk
	Clock  clock.Clock
	Log    *slog.Logger
}

// Daemon is a running daemon of any kind.
type Daemon struct {
	// NameNode is nil for the other kinds.
	NameNode *namenode.NameNode
	// Site is its HTTP server.
	Site *port.Site

	failing failing // Nil for a kind that never gives up.
	closed  chan struct{}
	close   func() error
}

// failing is a daemon that stops by itself when it must not go on, as on meeting another cluster's id.
type failing interface {
	Done() <-chan struct{}
	Err() error
}

func newDaemon(site *port.Site, failing failing, measure func() load, stop func() error) *Daemon {
	d := &Daemon{Site: site, failing: failing, closed: make(chan struct{})}
	loads.Store(d, measure)
	d.close = sync.OnceValue(func() error {
		loads.Delete(d)
		close(d.closed)
		return stop()
	})
	return d
}

// Close stops the daemon cleanly.
func (d *Daemon) Close() error { return d.close() }

// Wait returns why the daemon gave up, or nil once it is closed or ctx ends.
func (d *Daemon) Wait(ctx context.Context) error {
	var done <-chan struct{}
	if d.failing != nil {
		done = d.failing.Done()
	}
	select {
	case <-ctx.Done():
	case <-d.closed:
	case <-done:
		return d.failing.Err()
	}
	return nil
}

// JournalNode starts one.
func (h Host) JournalNode() (*Daemon, error) {
	options, err := h.Config.JournalNode()
	if err := errors.Join(err, h.Config.CheckServed()); err != nil {
		return nil, err
	}
	return h.startMember(options)
}

func (h Host) startMember(options node.Options) (*Daemon, error) {
	return h.watched("journalnode", func(watcher *telemetry.Telemetry) (*Daemon, error) {
		options.Disk, options.Clock, options.Logger, options.Tracer = h.Disk, h.Clock, h.Log, watcher.Tracer
		member, err := node.Start(options)
		if err != nil {
			return nil, err
		}
		watcher.WatchJournalNode(member)
		return newDaemon(member.Site(), nil, func() load { return load{diskUsers: member.Logs()} }, member.Close), nil
	})
}

// DataNode starts one.
func (h Host) DataNode() (*Daemon, error) { return h.watched("datanode", h.startDataNode) }

func (h Host) startDataNode(watcher *telemetry.Telemetry) (*Daemon, error) {
	options, err := h.Config.DataNode()
	web, webErr := h.Config.DataNodeWebHDFS()
	if err := errors.Join(err, webErr, h.Config.CheckServed()); err != nil {
		return nil, err
	}
	options.Disk, options.Clock, options.Log, options.Tracer = h.Disk, h.Clock, h.Log, watcher.Tracer
	started, err := datanode.Start(options)
	if err != nil {
		return nil, err
	}
	web.Client.Log = h.Log
	web.Client.Local.UUID, web.Client.Local.Read = started.Address().ID.String(), started.ReadLocal
	webhdfs.MountData(started.Site().Handle, web)
	watcher.WatchDataNode(started)
	return newDaemon(started.Site(), started, func() load { return load{diskUsers: started.Transfers()} }, started.Close), nil
}

// NameNode starts one on folders that are formatted, and a one-member journal too if the settings name no other.
func (h Host) NameNode(ctx context.Context, observer bool) (*Daemon, error) {
	return h.watched("namenode", func(watcher *telemetry.Telemetry) (*Daemon, error) { return h.startNameNode(ctx, observer, watcher) })
}

func (h Host) startNameNode(ctx context.Context, observer bool, watcher *telemetry.Telemetry) (_ *Daemon, err error) {
	if h.Config, err = h.Config.ForNameNode(); err != nil {
		return nil, err
	}
	options, err := h.Config.NameNode()
	if err := errors.Join(err, h.Config.CheckServed()); err != nil {
		return nil, err
	}
	options.Disk, options.Clock, options.Log, options.Observer = h.Disk, h.Clock, h.Log, observer
	options.Protocols.Tracer = watcher.Tracer
	stopJournal, err := h.innerJournal()
	if err != nil {
		return nil, err
	}
	server, err := nameserver.Start(ctx, options)
	if err != nil {
		return nil, errors.Join(err, stopJournal())
	}
	watcher.WatchNameNode(server)
	measure := func() load { return load{queuedCalls: server.QueuedCalls()} }
	d := newDaemon(server.Site(), server, measure, func() error { return errors.Join(server.Close(), stopJournal()) })
	d.NameNode = server.Node()
	return d, nil
}

func (h Host) innerJournal() (stop func() error, err error) {
	options, inUse, err := h.Config.InnerJournalNode()
	if err != nil || !inUse {
		return func() error { return nil }, err
	}
	member, err := h.startMember(options)
	if err != nil {
		return nil, fmt.Errorf("the inner journal: %w", err)
	}
	return member.Close, nil
}

// PrepareNameNode fills a NameNode's folders if they are empty: the first NameNode formats, and the others copy from it.
func (h Host) PrepareNameNode(ctx context.Context, first bool) (err error) {
	if h.Config, err = h.Config.ForNameNode(); err != nil {
		return err
	}
	options, err := h.Config.Checkpoint()
	if err != nil {
		return err
	}
	options.Disk, options.Clock, options.Log = h.Disk, h.Clock, h.Log
	if formatted, err := checkpoint.Formatted(options); formatted || err != nil {
		return err
	}
	if !first {
		_, err := checkpoint.Bootstrap(ctx, options, false)
		return err
	}
	format, err := h.Config.Format()
	if err == nil {
		_, err = checkpoint.Format(ctx, options, format)
	}
	return err
}
