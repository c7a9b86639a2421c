// Package bus connects to the NATS server that each JournalNode embeds, and
// encodes the messages that daemons exchange over it.
//
// The servers are not clustered: a message reaches only those subscribed on
// the same server. A frozen server blocks Publish, so give each connection a
// goroutine of its own.
package bus

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// patience bounds a dial and a blocked write, and is the time between pings.
	patience      = time.Second
	maxPingsOut   = 3
	reconnectWait = 50 * time.Millisecond
)

// The bus's users. The reader may subscribe only below its own name.
const (
	WriterUser = "writer"
	ReaderUser = "reader"
)

// mismatch explains a connection's error that only a change of settings can mend. For any other it returns "".
func mismatch(err error) string {
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return "the bus refused our credentials: all hosts need the same secret file"
	case errors.Is(err, nats.ErrSecureConnWanted):
		return "the bus has no TLS: all hosts need the same tuskfs.bus.tls.enabled"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Sprintf("the bus's certificate is not trusted, by tuskfs.bus.tls.enabled and tuskfs.tls.ca.file: %v", err)
	}
	return ""
}

// Credentials are a NATS user and its password.
type Credentials struct {
	User     string
	Password string
	// TLS, if set, makes a connection insist on TLS, and says how to check the server's certificate.
	TLS *tls.Config
}

// Over returns c to be sent only over TLS, unless secure is nil.
func (c Credentials) Over(secure *tls.Config) Credentials {
	c.TLS = secure
	return c
}

// ReadWrite derives the credentials of daemons, which may use any subject.
func ReadWrite(secret []byte) Credentials { return derive(secret, WriterUser) }

// ReadOnly derives credentials that can only tail logs and ask for their status.
func ReadOnly(secret []byte) Credentials { return derive(secret, ReaderUser) }

func derive(secret []byte, user string) Credentials {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte("tuskfs bus " + user))
	return Credentials{User: user, Password: hex.EncodeToString(mac.Sum(nil))}
}

// Options configure a connection. Only Credentials is required.
type Options struct {
	Credentials Credentials
	Name        string       // Names this client to the server.
	Logger      *slog.Logger // Nil is silent.
	// OnUp is called when the connection is made or remade, and OnDown when it is lost.
	OnUp, OnDown func()
	// OnMismatch is called when an attempt fails because our secret or TLS settings do not fit the server's.
	OnMismatch func(why string)
}

// Dial connects to the server at address (host:port). It waits for one attempt
// of up to a second. A server that is away is no error: the connection keeps
// trying until it is closed. While it is down Publish fails and buffers
// nothing; subscriptions may be made at any time, and are renewed.
func Dial(address string, o Options, extra ...nats.Option) (*nats.Conn, error) {
	logger := o.Logger
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	report := reportChanges(logger, address)
	up := func(*nats.Conn) { call(o.OnUp) }
	if o.Credentials.TLS != nil {
		extra = append(extra, nats.Secure(o.Credentials.TLS))
	}
	conn, err := nats.Connect("nats://"+address, append([]nats.Option{
		nats.Name(o.Name),
		nats.UserInfo(o.Credentials.User, o.Credentials.Password),
		nats.IgnoreDiscoveredServers(),
		nats.IgnoreAuthErrorAbort(),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(reconnectWait),
		nats.ReconnectJitter(reconnectWait, reconnectWait),
		nats.ReconnectBufSize(-1),
		nats.ReconnectOnFlusherError(),
		nats.Timeout(patience),
		nats.FlusherTimeout(patience),
		nats.PingInterval(patience),
		nats.MaxPingsOutstanding(maxPingsOut),
		nats.NoCallbacksAfterClientClose(),
		nats.ConnectHandler(up),
		nats.ReconnectHandler(up),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			logger.Debug("lost a bus connection", "server", address, "error", err)
			call(o.OnDown)
		}),
		nats.ErrorHandler(report),
		nats.ReconnectErrHandler(func(conn *nats.Conn, err error) {
			if why := mismatch(err); why != "" { // A refusal of the first attempt comes only here.
				if o.OnMismatch != nil {
					o.OnMismatch(why)
				}
				report(conn, nil, err)
			}
		}),
	}, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to the bus at %s: %w", address, err)
	}
	return conn, nil
}

// reportChanges logs an error once, however often a retry repeats it.
func reportChanges(logger *slog.Logger, address string) nats.ErrHandler {
	var last string
	return func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if err.Error() == last {
			return
		}
		last = err.Error()
		if why := mismatch(err); why != "" {
			logger.Error(why, "server", address)
			return
		}
		logger.Warn("bus error", "server", address, "error", err)
	}
}

func call(f func()) {
	if f != nil {
		f()
	}
}
