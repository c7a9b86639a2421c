// Package datanode is the daemon that stores blocks. It joins a store, the transfers of package pipeline and a link to
// the NameNodes, and listens on three ports: block data, Hadoop RPC and HTTP.
package datanode

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/link"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/pipeline"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// volumeCheckPeriod is the time between checks of the volumes.
const volumeCheckPeriod = 3 * time.Second

// A DataNode runs until Close.
type DataNode struct {
	address   event.Address
	store     *store.Store
	host      *host
	admitted  atomic.Bool
	link      *link.Link
	transfers *transferServer
	rpc       *ipc.Server
	site      *port.Site

	cancel     context.CancelFunc
	background sync.WaitGroup
	failed     context.Context
	fail       context.CancelCauseFunc
	close      func() error
}

// Start loads the volumes and begins to serve. It does not wait for a NameNode.
func Start(options Options) (*DataNode, error) {
	o := options.withDefaults()
	d := new(DataNode)
	keys, err := token.NewKeys(o.Secret)
	if err != nil {
		return nil, err
	}
	d.store, err = store.Open(store.Options{
		Disk: o.Disk, Clock: o.Clock, Log: o.Log,
		Volumes: o.Volumes, FailuresTolerated: o.FailuresTolerated, Reserved: o.Reserved, Balance: o.Balance,
		BlockSize: o.BlockSize, SkipSyncOnClose: o.SkipSyncOnClose, CacheWrites: o.CacheWrites, SlowIO: o.SlowIO, StopTimeout: o.Timeout,
		Publish: func(change event.Replica) { d.link.Publish(change) }, // Opening publishes nothing.
	})
	if err != nil {
		return nil, err
	}
	identity := d.store.Identity()
	ports, err := listen(o)
	if err != nil {
		return nil, errors.Join(err, d.store.Close())
	}
	if d.address, err = ports.advertise(identity.Node, o); err != nil {
		return nil, errors.Join(err, ports.close(), d.store.Close())
	}
	d.link = link.New(link.Options{
		Node:    identity.Node,
		State:   link.State{Identity: identity.FileSystem, Incarnation: identity.Incarnation, Epoch: identity.Epoch},
		Servers: o.Bus, Journal: o.Journal, Credentials: o.Credentials, Heartbeat: o.Heartbeat, Clock: o.Clock, Logger: o.Log,
	})
	service := pipeline.New(pipeline.Options{
		Store: d.store, Keys: keys, Clock: o.Clock, Log: o.Log,
		Timeout: o.Timeout, TimeoutStep: o.TimeoutStep, WriteTimeout: o.WriteTimeout, SlowIO: o.SlowIO, UseHostname: o.UseHostname,
	})
	d.transfers = &transferServer{
		options: o, listener: ports.data, store: d.store, keys: keys, service: service,
		limits: newLimits(int64(o.MaxTransfers)), warnings: rate.NewLimiter(warningsPerSecond, freeWarnings),
	}
	d.host = &host{Store: d.store, options: o, address: d.address, transfers: d.transfers}
	if err := d.link.Start(d.host); err != nil {
		return nil, errors.Join(err, ports.close(), d.store.Close())
	}
	d.serve(o, ports)
	return d, nil
}

func (d *DataNode) serve(o Options, ports listeners) {
	ctx, cancel := context.WithCancel(context.Background())
	d.cancel, d.close = cancel, sync.OnceValue(d.shutDown)
	d.failed, d.fail = context.WithCancelCause(context.Background())
	d.rpc = ipc.Serve(ports.rpc, routes(d.store, o.Clock), o.Log)
	d.site = ports.site
	d.site.Serve()
	d.background.Go(func() { d.transfers.serve(ctx) })
	d.background.Go(func() { d.store.VerifySuspects(ctx) })
	if o.ScanPeriod > 0 && o.ScanRate > 0 {
		d.background.Go(func() { d.store.Scan(ctx, o.ScanPeriod, o.ScanRate) })
	}
	d.background.Go(func() { d.watchVolumes(ctx, o.Clock) })
	d.background.Go(func() {
		if _, err := d.link.Admitted(ctx); err == nil {
			d.admitted.Store(true)
		} else if ctx.Err() == nil {
			d.fail(err)
		}
	})
}

func (d *DataNode) watchVolumes(ctx context.Context, c clock.Clock) {
	known := d.store.FailedVolumes()
	clock.Every(ctx, c, volumeCheckPeriod, func() {
		if err := d.store.CheckVolumes(); err != nil {
			d.fail(err)
		}
		if failed := d.store.FailedVolumes(); failed > known {
			known = failed
			d.link.Beat()
		}
	})
}

// Site is the HTTP server.
func (d *DataNode) Site() *port.Site { return d.site }

// ReadLocal serves a client in this process as the data port would, but hands over each packet in memory.
func (d *DataNode) ReadLocal(request *wire.OpReadBlock, deliver func(checksum.Scheme, packet.Packet) bool) error {
	t, transfers := d.transfers, d.transfers.limits.transfers.Of(inProcess)
	if err := t.enter(transfers, request); err != nil {
		return err
	}
	defer transfers.Give(1)
	return t.service.Contain(func() error { return t.service.ReadLocal(request, deliver) })
}

// Transfers is how many reads and writes are in progress.
func (d *DataNode) Transfers() int { return d.transfers.active() }

// Address is the DataNode's id, and where others reach it.
func (d *DataNode) Address() event.Address { return d.address }

// Addr is where it listens for block data.
func (d *DataNode) Addr() net.Addr { return d.transfers.listener.Addr() }

// Done is closed when the DataNode should be closed: the cluster refused it, or too many volumes failed.
func (d *DataNode) Done() <-chan struct{} { return d.failed.Done() }

// Err is why Done is closed, or nil.
func (d *DataNode) Err() error { return context.Cause(d.failed) }

// Close tells the NameNodes and the writers, ends all transfers, and unlocks the volumes.
func (d *DataNode) Close() error { return d.close() }

func (d *DataNode) shutDown() error {
	err := d.transfers.listener.Close()
	d.link.Close()
	d.transfers.service.Dismiss()
	d.cancel()
	err = errors.Join(err, d.rpc.Close(), d.site.Close())
	d.background.Wait()
	return errors.Join(err, d.store.Close())
}
