package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/rpc"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/tools/chaos/remotedisk"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/daemon"
	"github.com/tuskfs/tuskfs/tools/feedcmd"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

const (
	orderVariable  = "TUSKFS_CHAOS_DAEMON"
	controlService = "Control"

	diskDescriptors, controlDescriptors = 3, 5
	// feedSavesAfter is in edits. The journal is purged only below the feed's image.
	feedSavesAfter = 200
)

// A daemon's exit status.
const (
	statusGaveUp = iota + 1
	statusPanic  // The Go runtime's.
	statusNotStarted
)

// order tells a process which daemon to be.
type order struct {
	Name, ConfDir, DataDir, Address string
	Formats                         bool
	ClockOffset                     time.Duration
}

type none = struct{}

// control is what the campaign may ask of a daemon's process.
type control struct {
	clock   settableClock
	started chan struct{}
	// nameNode is set before started is closed, and stays nil for the other kinds.
	nameNode *namenode.NameNode
}

func (c *control) SetClock(offset time.Duration, _ *none) error {
	c.clock.offset.Store(int64(offset))
	return nil
}

func (c *control) AwaitStart(none, *none) error {
	<-c.started
	return nil
}

func (c *control) IsActive(_ none, active *bool) error {
	<-c.started
	*active = c.nameNode.Role() == namenode.Active
	return nil
}

// RunIfDaemon returns at once, unless a Cluster started this process. Then it runs a daemon and exits.
func RunIfDaemon() {
	text, isDaemon := os.LookupEnv(orderVariable)
	if !isDaemon {
		return
	}
	daemon.RelaxTimers()
	daemon.PaceCollector()
	daemon.FitScheduler()
	var o order
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		panic(err)
	}
	os.Exit(o.run())
}

func (o order) run() (status int) {
	ctx, restore := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer restore()
	c := &control{started: make(chan struct{})}
	c.clock.offset.Store(int64(o.ClockOffset))
	calls := rpc.NewServer()
	settings, err := config.Load(config.Sources{Dir: o.ConfDir})
	if err := errors.Join(err, calls.RegisterName(controlService, c)); err != nil {
		panic(err)
	}
	go calls.ServeConn(inheritedPipes(controlDescriptors))
	log, err := daemon.NewLog(settings, os.Stderr, slog.LevelInfo)
	if err != nil {
		panic(err)
	}
	log.Info("the process begins", "pid", os.Getpid())
	host := daemon.Host{Config: settings, Disk: remotedisk.Open(inheritedPipes(diskDescriptors)), Clock: &c.clock, Log: log}
	serve, err := o.start(ctx, host, c)
	if err != nil {
		log.Error("the daemon did not start", "error", err)
		return statusNotStarted
	}
	close(c.started)
	if err := serve(); err != nil {
		log.Error("the daemon ended", "error", err)
		return statusGaveUp
	}
	return 0
}

// start returns a function that waits for the daemon to give up or ctx to end, and closes it.
func (o order) start(ctx context.Context, host daemon.Host, c *control) (serve func() error, err error) {
	var started *daemon.Daemon
	switch layout.KindOf(o.Name) {
	case layout.JournalNode:
		started, err = host.JournalNode()
	case layout.DataNode:
		started, err = host.DataNode()
	case layout.NameNode:
		if err = host.PrepareNameNode(ctx, o.Formats); err == nil {
			started, err = host.NameNode(ctx, o.Name == layout.Observer)
		}
	case Feed:
		return o.startFeed(ctx, host)
	}
	if err != nil {
		return nil, err
	}
	c.nameNode = started.NameNode
	return func() error { return errors.Join(started.Wait(ctx), started.Close()) }, nil
}

func (o order) startFeed(ctx context.Context, host daemon.Host) (serve func() error, err error) {
	running, err := feedcmd.Start(ctx, host.Config, feed.Options{
		Dir: o.DataDir, Address: o.Address, SaveAfter: feedSavesAfter, Disk: host.Disk, Clock: host.Clock, Logger: host.Log,
	})
	return func() error {
		select {
		case <-ctx.Done():
		case <-running.Done():
		}
		return running.Close()
	}, err
}
