// Package embedded runs a NATS server inside this process.
package embedded

import (
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// authPatience is generous because the process's own connection must pass it on a busy machine.
const authPatience = 30 * time.Second

// Start returns once the server listens on address, where port 0 picks a free one. It is not clustered.
func Start(address string, logger *slog.Logger, options *server.Options) (*server.Server, error) {
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("the address %q is not host:port", address)
	}
	options.Host, options.Port, options.NoSigs, options.AuthTimeout = host, int(port), true, authPatience.Seconds()
	if port == 0 {
		options.Port = server.RANDOM_PORT
	}
	started, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	log := &serverLog{logger: logger, fatal: make(chan error, 1)}
	started.SetLogger(log, false, false)
	started.Start() // It returns once it listens, or has failed to.
	select {
	case err := <-log.fatal:
		started.Shutdown()
		return nil, err
	default:
		return started, nil
	}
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
