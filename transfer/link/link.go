// Package link is a DataNode's end of the bus. It publishes heartbeats and replica changes to every NameNode,
// serves full reports, and passes on the orders of the active NameNode, refusing those of a deposed one.
package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// Options configure a Link. Node, Servers and Credentials are required.
type Options struct {
	Node        edit.NodeID
	State       State    // As last saved; zero on a new DataNode.
	Servers     []string // The bus servers, as host:port.
	Journal     string   // The name of the file system's log, which scopes the subjects.
	Credentials bus.Credentials
	Heartbeat   time.Duration // The time between heartbeats; 3 s if zero.
	Clock       clock.Clock
	Logger      *slog.Logger
}

// Link connects one DataNode to the NameNodes.
type Link struct {
	options  Options
	subjects event.Subjects
	outbox   *outbox
	orders   *orders
	reports  *reports
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// New returns a Link that takes Publish at once, and connects on Start.
func New(o Options) *Link {
	o.Heartbeat = cmp.Or(o.Heartbeat, 3*time.Second)
	o.Clock = cmp.Or[clock.Clock](o.Clock, clock.Real{})
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	// The time keeps the incarnation rising even if the volume that held the last one is gone.
	o.State.Incarnation = max(o.State.Incarnation+1, uint64(max(o.Clock.Now().UnixMilli(), 0)))
	box := newOutbox()
	return &Link{options: o, subjects: event.SubjectsOf(o.Journal), outbox: box, orders: newOrders(o, box), stop: func() {}}
}

// Start saves the new incarnation and begins to connect. It does not wait for a NameNode.
func (l *Link) Start(host Host) error {
	if len(l.options.Servers) == 0 {
		return errors.New("a DataNode needs the address of at least one bus server")
	}
	if err := host.Save(l.options.State); err != nil {
		return fmt.Errorf("save the DataNode's incarnation: %w", err)
	}
	l.orders.host = host
	l.reports = &reports{host: host, incarnation: l.options.State.Incarnation, clock: l.options.Clock}
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	l.running.Go(func() { l.orders.run(ctx) })
	l.running.Go(func() { (&sender{Link: l, host: host}).run(ctx) })
	return nil
}

// Publish tells the NameNodes of a change to a replica. It never blocks. Call it once Host.Replicas shows the
// change, and in the order of each block's changes: under the replica's lock is right.
func (l *Link) Publish(change event.Replica) { l.outbox.add(change) }

// Beat sends a heartbeat now, for news that should not wait.
func (l *Link) Beat() { l.outbox.beat() }

// Admitted waits for the first word from an active NameNode. It returns the file system's identity, or why the
// DataNode may not be part of it.
func (l *Link) Admitted(ctx context.Context) (event.Identity, error) { return l.orders.admitted(ctx) }

// Close tells the NameNodes that the DataNode is leaving, and waits for the calls to the Host to end.
func (l *Link) Close() {
	l.stop()
	l.running.Wait()
}
