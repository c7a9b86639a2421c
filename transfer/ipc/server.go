package ipc

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// acceptPause is the wait after a failed accept, which mostly means that descriptors ran out.
	acceptPause = 50 * time.Millisecond
	// freeComplaints is how many bad calls and connections are logged before only one a second is.
	freeComplaints = 100
)

// A Handler serves one call. It runs on the connection's reader, so it must not wait: it ends the call now, or
// decodes the request and leaves the call for another goroutine to end.
type Handler func(*Call)

// Routes holds the handlers by protocol and method. A call to anything else is refused as unsupported.
type Routes map[string]map[string]Handler

// Server answers Hadoop RPC on one listener.
type Server struct {
	listener net.Listener
	routes   Routes
	log      *slog.Logger
	cancel   context.CancelFunc
	running  sync.WaitGroup
	budget   budget
	inFlight atomic.Int64
	queued   atomic.Uint64
	complain rate.Sometimes // It keeps a client from filling the log.
}

// Serve starts answering calls, and takes over the listener.
func Serve(listener net.Listener, routes Routes, log *slog.Logger) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{listener: listener, routes: routes, log: log, cancel: cancel}
	s.budget.limit, s.complain.First, s.complain.Interval = MaxHeldBytes, freeComplaints, time.Second
	s.running.Go(func() { s.accept(ctx) })
	return s
}

// CallsInFlight is how many calls await their answer.
func (s *Server) CallsInFlight() int64 { return s.inFlight.Load() }

// QueuedCalls is how many calls have so far waited behind another of their connection.
func (s *Server) QueuedCalls() uint64 { return s.queued.Load() }

// Addr is where the server listens.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close drops every connection, and returns once no handler runs.
func (s *Server) Close() error {
	err := s.listener.Close()
	s.cancel()
	s.running.Wait()
	return err
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Warn("cannot accept an RPC connection", "err", err)
			time.Sleep(acceptPause)
			continue
		}
		s.running.Go(func() { s.converse(ctx, conn) })
	}
}
