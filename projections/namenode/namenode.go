// Package namenode is the projection of the journal that answers for the file system, as the active, a standby or an
// observer. Every role builds its state by the same Apply. The active also decides requests, and appends their edits.
package namenode

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/meter"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

// Options configure a NameNode.
type Options struct {
	// These three are handed down to Storage and Fleet.
	Disk  disk.Disk
	Clock clock.Clock
	Log   *slog.Logger

	Storage   checkpoint.Options
	Fleet     fleet.Options
	Namespace namespace.Options
	SafeMode  SafeModeOptions
	Trash     TrashOptions
	Undelete  UndeleteOptions

	Peers []Peer
	// ManualFailover keeps a NameNode with peers out of elections until an operator makes it active.
	ManualFailover bool
	Observer       bool

	// Past the soft limit another client may take a silent writer's file. Past the hard limit it is closed.
	LeaseSoftLimit, LeaseHardLimit time.Duration
}

// HighlyAvailable tells whether there are other NameNodes.
func (o *Options) HighlyAvailable() bool { return len(o.Peers) > 0 }

// NameNode is safe for concurrent use.
type NameNode struct {
	options Options
	clock   clock.Clock
	log     *slog.Logger
	started time.Time

	storage     *checkpoint.Storage
	checkpoints *checkpoint.Service
	journal     *journal.Log
	fleet       *fleet.Fleet
	peers       *peers

	view       atomic.Pointer[namespace.View]
	term       atomic.Pointer[term] // Nil unless it serves as the active.
	holdsLease atomic.Bool          // From standing for election until the lease is released.
	caughtUp   atomic.Bool          // It has reached the journal's end since it loaded an image.
	candidacy  candidacy
	safeMode   safeMode
	leases     leases

	reads    atomic.Uint64
	applied  atomic.Int64 // When the view was published, in milliseconds.
	loadTime atomic.Int64
	commits  meter.Timer

	published signal // There is a new view.
	changed   signal // The role, the candidacy or safe mode has changed.
	reported  signal // A DataNode has joined or reported.

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	err     error
}

// Start opens the folders and the journal, and loads an image. It reads the edits after that in the background, and
// holds calls meanwhile.
func Start(ctx context.Context, o Options) (_ *NameNode, err error) {
	n := &NameNode{options: o, clock: o.Clock, log: o.Log, peers: newPeers(o.Peers, o.Namespace.Superuser)}
	n.ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	n.candidacy.automatic, n.candidacy.observer = !o.ManualFailover || !o.HighlyAvailable(), o.Observer
	n.leases.recoveries = map[edit.InodeID]chan struct{}{}
	defer func() {
		if err != nil {
			_ = n.Close()
		}
	}()

	o.Storage.Disk, o.Storage.Clock, o.Storage.Log = o.Disk, o.Clock, o.Log
	if n.storage, err = checkpoint.Open(ctx, o.Storage); err != nil {
		return nil, err
	}
	n.journal = n.storage.Journal()
	o.Fleet.Clock, o.Fleet.Logger, o.Fleet.OnChange = o.Clock, o.Log, n.reported.raise
	o.Fleet.Identity = event.Identity{Cluster: n.Identity().ClusterID, Pool: n.Identity().PoolID}
	if n.fleet, err = fleet.Start(o.Fleet); err != nil {
		return nil, err
	}
	if err := n.load(ctx); err != nil {
		return nil, err
	}
	n.started = n.clock.Now()
	n.checkpoints = n.storage.Start(checkpointed{n})
	n.running.Go(func() { n.watchSafeMode(n.ctx) })
	n.running.Go(func() {
		defer n.stop()
		n.err = n.run(n.ctx)
	})
	return n, nil
}

// Done is closed when the NameNode stops. It does so by itself only if its history cannot be read.
func (n *NameNode) Done() <-chan struct{} { return n.ctx.Done() }

// Err waits for the NameNode to stop, and says why it did. It is nil after Close.
func (n *NameNode) Err() error {
	n.running.Wait()
	return n.err
}

// Close commits what has been decided, and releases the lease and the folders.
func (n *NameNode) Close() (err error) {
	n.stop()
	n.running.Wait()
	n.peers.close()
	if n.checkpoints != nil {
		err = n.checkpoints.Close()
	}
	if n.fleet != nil {
		n.fleet.Close()
	}
	if n.storage != nil {
		err = errors.Join(err, n.storage.Close())
	}
	return err
}

// Identity names the file system.
func (n *NameNode) Identity() checkpoint.Identity { return n.storage.Identity() }

// Fleet is what this NameNode knows of the DataNodes.
func (n *NameNode) Fleet() *fleet.Fleet { return n.fleet }

// Journal is the log that this NameNode follows or writes. Others may only read it.
func (n *NameNode) Journal() *journal.Log { return n.journal }

// Checkpoints is the service that saves, ships and purges images.
func (n *NameNode) Checkpoints() *checkpoint.Service { return n.checkpoints }

// AutomaticFailover tells whether NameNodes elect the active by themselves.
func (n *NameNode) AutomaticFailover() bool { return n.candidacy.automatic }

// HighlyAvailable tells whether there are other NameNodes.
func (n *NameNode) HighlyAvailable() bool { return n.options.HighlyAvailable() }

// checkpointed is a NameNode as the checkpoint service sees it.
type checkpointed struct{ *NameNode }

func (c checkpointed) Role() checkpoint.Role { return checkpoint.Role(c.NameNode.Role()) }
