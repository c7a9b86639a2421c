package node

import (
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

const (
	// authPatience is generous because the member's own connection must pass it on a busy machine.
	authPatience = 30 * time.Second
	// maxPendingBytes bounds what the server keeps for one slow client before it drops the connection.
	maxPendingBytes = 32 << 20
)

// startServer runs the embedded NATS server. It is not clustered.
func (n *Node) startServer() error {
	host, portText, err := net.SplitHostPort(n.options.Address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return fmt.Errorf("the address %q is not host:port", n.options.Address)
	}
	writer, reader := bus.ReadWrite(n.options.Secret), bus.ReadOnly(n.options.Secret)
	options := &server.Options{
		Host: host, Port: int(port), NoSigs: true, NoSystemAccount: true,
		MaxPayload: bus.MaxMessageBytes, MaxPending: maxPendingBytes, AuthTimeout: authPatience.Seconds(),
		// One frozen subscriber must not stall those who publish to it.
		NoFastProducerStall: true,
		Users: []*server.User{
			{Username: writer.User, Password: writer.Password},
			{Username: reader.User, Password: reader.Password, Permissions: &server.Permissions{
				Publish:   &server.SubjectPermission{Allow: []string{protocol.ChannelRead.Subject(">")}},
				Subscribe: &server.SubjectPermission{Allow: []string{reader.User + ".>"}},
			}},
		},
	}
	if port == 0 {
		options.Port = server.RANDOM_PORT
	}
	if n.server, err = server.NewServer(options); err != nil {
		return err
	}
	log := &serverLog{logger: n.options.Logger, fatal: make(chan error, 1)}
	n.server.SetLogger(log, false, false)
	n.server.Start() // It returns once it listens, or has failed to.
	select {
	case err := <-log.fatal:
		return err
	default:
		return nil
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
