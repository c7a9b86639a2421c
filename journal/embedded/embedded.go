// Package embedded runs a NATS server inside this process.
package embedded

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tuskfs/tuskfs/journal/port"
)

// authPatience is generous because the process's own connection must pass it on a busy machine.
const authPatience = 30 * time.Second

// Server is a NATS server and its port.
type Server struct {
	*server.Server
	listener net.Listener // Nil if the server listens by itself.
	closing  context.Context
	close    context.CancelFunc
	relays   sync.WaitGroup
}

// Port says where and how a server is reached.
type Port struct {
	Guard   port.Guard
	Use     string // Names the port in errors.
	Address string // Port 0 picks a free one.
	// TLS makes every client use TLS, with the guard's certificate.
	TLS bool
}

// Start returns once the server listens. It is not clustered.
func Start(p Port, logger *slog.Logger, options *server.Options) (*Server, error) {
	local, err := p.Guard.Resolve(p.Use, p.Address)
	if err != nil {
		return nil, err
	}
	var secure *tls.Config
	if p.TLS {
		if secure = p.Guard.TLS; secure == nil {
			return nil, fmt.Errorf("%s needs a certificate: set tuskfs.tls.certificate.file and tuskfs.tls.key.file", p.Use)
		}
	}
	options.Host, options.Port = local.IP.String(), cmp.Or(local.Port, server.RANDOM_PORT)
	options.NoSigs, options.AuthTimeout, options.MaxConn = true, authPatience.Seconds(), port.MaxConnections
	// On loopback and without TLS a relay would have nothing to do, and would only delay each commit.
	options.DontListen = p.TLS || !local.IP.IsLoopback()
	s := new(Server)
	if s.Server, err = server.NewServer(options); err != nil {
		return nil, err
	}
	s.closing, s.close = context.WithCancel(context.Background())
	log := &serverLog{logger: logger, fatal: make(chan error, 1)}
	s.SetLogger(log, false, false)
	s.Start() // It returns once it listens, or has failed to.
	select {
	case err = <-log.fatal:
	default:
		if options.DontListen {
			err = s.listen(p, secure)
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) listen(p Port, secure *tls.Config) (err error) {
	if s.listener, err = p.Guard.Listen(p.Use, p.Address); err == nil {
		s.relays.Go(func() { s.accept(secure) })
	}
	return err
}

// Addr is where clients reach the server.
func (s *Server) Addr() net.Addr {
	if s.listener != nil {
		return s.listener.Addr()
	}
	return s.Server.Addr()
}

// Close drops every client, and returns once the server has stopped.
func (s *Server) Close() {
	if s.listener != nil {
		_ = s.listener.Close()
	}
	s.close()
	s.Shutdown()
	s.WaitForShutdown()
	s.relays.Wait()
}

// serverLog keeps the server quiet, and catches the reason why it cannot start.
type serverLog struct {
	logger *slog.Logger
	fatal  chan error
}

func (l *serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}

func (l *serverLog) Errorf(format string, args ...any) {
	l.logger.Debug("bus server", "error", fmt.Sprintf(format, args...))
}

func (l *serverLog) Warnf(format string, args ...any) { l.Errorf(format, args...) }
func (*serverLog) Noticef(string, ...any)             {}
func (*serverLog) Debugf(string, ...any)              {}
func (*serverLog) Tracef(string, ...any)              {}
