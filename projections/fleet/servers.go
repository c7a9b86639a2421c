package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const (
	// maxQueuedCommands bounds the commands behind a frozen server. Dropped ones are planned again.
	maxQueuedCommands = 8192
	// maxQueuedRequests bounds the nodes waiting for a report or a probe. The rest are queued later.
	maxQueuedRequests = 8192
	// requestWorkers is how many full reports are pulled at once, and how many probes are out.
	requestWorkers = 8
)

// server is the connection to one bus server. Only its own goroutine publishes, as a frozen server blocks that.
type server struct {
	conn   *nats.Conn
	outbox chan outgoing
	up     atomic.Bool
}

// outgoing is a command for a node, or with no command a roll call.
type outgoing struct {
	node    edit.NodeID
	command *event.Command
}

func (f *Fleet) connect(ctx context.Context) error {
	if len(f.options.Servers) == 0 {
		return errors.New("a NameNode needs the address of at least one bus server")
	}
	for range f.options.Servers {
		f.servers = append(f.servers, &server{outbox: make(chan outgoing, maxQueuedCommands)})
	}
	var dials errgroup.Group
	for i, s := range f.servers {
		dials.Go(func() error { return f.dial(ctx, s, f.options.Servers[i]) })
	}
	return dials.Wait()
}

func (f *Fleet) dial(ctx context.Context, s *server, address string) (err error) {
	s.conn, err = bus.Dial(address, bus.Options{
		Credentials: f.options.Credentials, Name: "fleet", Logger: f.log,
		OnUp:   func() { s.up.Store(true); offer(s.outbox, outgoing{}) },
		OnDown: func() { s.up.Store(false) },
	})
	if err != nil {
		return err
	}
	_, err = s.conn.Subscribe(f.subjects.Updates(), func(m *nats.Msg) {
		var update event.Update
		if err := bus.Decode(m.Data, &update); err != nil {
			f.strangers.Do(func() { f.log.Warn("dropped a DataNode's update", "server", address, "error", err) })
			return
		}
		f.receive(s, &update)
	})
	if err != nil {
		return fmt.Errorf("subscribe to the DataNodes' updates on %s: %w", address, err)
	}
	f.running.Go(func() {
		work(ctx, s.outbox, func(_ context.Context, out outgoing) {
			if err := f.publish(s, out); err != nil {
				f.log.Debug("cannot reach the DataNodes", "server", address, "error", err)
			}
		})
	})
	return nil
}

func (f *Fleet) publish(s *server, out outgoing) error {
	if out.command == nil {
		return s.conn.Publish(f.subjects.RollCall(), nil)
	}
	message, err := bus.Encode(out.command)
	if err != nil {
		return err
	}
	return s.conn.Publish(f.subjects.Command(out.node), message)
}

func (s *server) close() {
	if s.conn != nil {
		s.conn.Close()
	}
}

func (f *Fleet) rollCall() {
	for _, s := range f.servers {
		offer(s.outbox, outgoing{})
	}
}

func (f *Fleet) onBus() bool {
	return slices.ContainsFunc(f.servers, func(s *server) bool { return s.up.Load() })
}

// contact is how to reach one incarnation of a DataNode.
type contact struct {
	id          edit.NodeID
	incarnation uint64
	server      *server // Where it was last heard.
}

func (f *Fleet) authority(to contact) event.Authority {
	return event.Authority{Identity: f.options.Identity, Epoch: f.epoch, Incarnation: to.incarnation}
}

// command queues a command, numbering it unless the planner has. It needs the lock and an active fleet.
func (f *Fleet) command(to contact, c event.Command) {
	if c.Authority = f.authority(to); c.Number == 0 {
		c.Number = f.planner.NextCommand()
	}
	offer(to.server.outbox, outgoing{to.id, &c})
}

func (s *server) request(ctx context.Context, timeout time.Duration, subject string, request, reply any) error {
	message, err := bus.Encode(request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := s.conn.RequestWithContext(ctx, subject, message)
	if err != nil || reply == nil {
		return err
	}
	return bus.Decode(answer.Data, reply)
}
