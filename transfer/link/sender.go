package link

import (
	"context"
	"encoding/binary"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/clock"
)

const (
	// answerPatience is how long a heartbeat may go unanswered before the DataNode tries another server.
	answerPatience = 2 * time.Second
	// busyHeartbeat is the time between heartbeats while replicas change, so that a frozen server is left soon.
	busyHeartbeat = time.Second
	// redialPause is the wait after a whole round of servers has failed.
	redialPause = 100 * time.Millisecond
	// resentUpdates is how many updates are repeated on a new connection. That usually fills the gap that a
	// server's death leaves, and spares a full report.
	resentUpdates = 64
)

// sender is the one goroutine that publishes, so that a frozen server blocks nothing else.
type sender struct {
	*Link
	host     Host
	recent   [][]byte
	lastBeat time.Time
}

// run stays on one server while it works, then goes on to the next.
func (s *sender) run(ctx context.Context) {
	servers := s.options.Servers
	first := int(binary.BigEndian.Uint16(s.options.Node[:])) // Spreads the DataNodes over the servers.
	for ctx.Err() == nil {
		refusals := 0
		for turn := 0; turn < len(servers) && ctx.Err() == nil; turn++ {
			server := servers[(first+turn)%len(servers)]
			err := s.visit(ctx, server)
			s.options.Logger.Debug("left a bus server", "server", server, "reason", err)
			if errors.Is(err, nats.ErrAuthorization) {
				refusals++
			}
		}
		if refusals == len(servers) {
			s.orders.refuse(errors.New("the bus refused this DataNode's credentials: all hosts need the same secret file"))
		}
		_ = clock.Sleep(ctx, s.options.Clock, redialPause) // The loop's condition sees the error.
	}
}

// visit is one stay on one server.
type visit struct {
	conn     *nats.Conn
	down     chan struct{}
	answered atomic.Bool // A command has come since the answer timer was set.
}

func (s *sender) visit(ctx context.Context, server string) error {
	v := &visit{down: make(chan struct{})}
	conn, err := bus.Dial(server, bus.Options{Credentials: s.options.Credentials, Name: "datanode " + s.options.Node.String(), Logger: s.options.Logger},
		nats.RetryOnFailedConnect(false), nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(v.down) }))
	if err != nil {
		return err
	}
	defer conn.Close()
	v.conn = conn
	if err := s.subscribe(v); err != nil {
		return err
	}
	for _, message := range s.recent {
		if err := conn.Publish(s.subjects.Updates(), message); err != nil {
			return err
		}
	}
	s.outbox.beat()
	return s.publish(ctx, v)
}

func (s *sender) publish(ctx context.Context, v *visit) error {
	heartbeats := s.options.Clock.NewTicker(s.options.Heartbeat)
	defer heartbeats.Stop()
	patience := s.options.Clock.NewTimer(answerPatience)
	defer patience.Stop()
	awaiting := true
	for {
		select {
		case <-ctx.Done():
			return errors.Join(s.send(v.conn, s.heartbeat(true)), v.conn.FlushTimeout(time.Second))
		case <-v.down:
			return nats.ErrConnectionClosed
		case <-patience.C():
			if !v.answered.Load() && len(s.options.Servers) > 1 {
				return errors.New("no active NameNode answers there")
			}
			awaiting = false
			continue
		case <-heartbeats.C():
			s.outbox.beatDue.Store(true)
		case <-s.outbox.wake:
		}
		var heartbeat *event.Heartbeat
		if s.outbox.beatDue.Swap(false) || s.options.Clock.Now().Sub(s.lastBeat) >= busyHeartbeat {
			heartbeat = s.heartbeat(false)
			if !awaiting {
				awaiting = true
				v.answered.Store(false)
				patience.Reset(answerPatience)
			}
		}
		if err := s.send(v.conn, heartbeat); err != nil {
			return err
		}
	}
}

// heartbeat must be made before the outbox is emptied: it vouches for the deletions published so far.
func (s *sender) heartbeat(leaving bool) *event.Heartbeat {
	s.lastBeat = s.options.Clock.Now()
	heartbeat := s.orders.progress()
	heartbeat.Status, heartbeat.Leaving = s.host.Status(), leaving
	heartbeat.Status.Address.ID = s.options.Node
	return heartbeat
}

func (s *sender) send(conn *nats.Conn, heartbeat *event.Heartbeat) (err error) {
	for _, update := range s.outbox.take(heartbeat) {
		update.Node, update.Incarnation = s.options.Node, s.options.State.Incarnation
		message, encodeErr := bus.Encode(&update)
		if encodeErr != nil {
			s.options.Logger.Error("cannot publish an update", "error", encodeErr)
			continue
		}
		s.recent = append(s.recent[max(0, len(s.recent)+1-resentUpdates):], message)
		if err == nil {
			err = conn.Publish(s.subjects.Updates(), message)
		}
	}
	return err
}

func (s *sender) subscribe(v *visit) error {
	node := s.options.Node
	handlers := map[string]nats.MsgHandler{
		s.subjects.RollCall(): func(*nats.Msg) { s.outbox.beat() },
		s.subjects.Ping(node): func(m *nats.Msg) { _ = m.Respond(nil) }, // The asker times out.
		s.subjects.Command(node): decoding(s, func(_ *nats.Msg, command event.Command) {
			v.answered.Store(true)
			s.orders.enqueue(command)
		}),
		s.subjects.Report(node): decoding(s, func(m *nats.Msg, request event.ReportRequest) {
			s.orders.spawn(func(context.Context) { s.respond(m, s.reports.chunk(request)) })
		}),
		s.subjects.Recovery(node): decoding(s, func(m *nats.Msg, request event.RecoveryRequest) {
			s.orders.spawn(func(ctx context.Context) { s.respond(m, s.orders.recover(ctx, request)) })
		}),
	}
	for subject, handler := range handlers {
		if _, err := v.conn.Subscribe(subject, handler); err != nil {
			return err
		}
	}
	return nil
}

func decoding[T any](s *sender, handle func(*nats.Msg, T)) nats.MsgHandler {
	return func(m *nats.Msg) {
		var body T
		if err := bus.Decode(m.Data, &body); err != nil {
			s.options.Logger.Warn("dropped a message", "subject", m.Subject, "error", err)
			return
		}
		handle(m, body)
	}
}

func (s *sender) respond(m *nats.Msg, body any) {
	message, err := bus.Encode(body)
	if err == nil {
		err = m.Respond(message)
	}
	if err != nil {
		s.options.Logger.Debug("cannot answer a NameNode", "subject", m.Subject, "error", err)
	}
}
