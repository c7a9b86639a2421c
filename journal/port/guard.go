// Package port opens every port of a daemon, and serves its HTTP. Like the disk and the clock, a [Guard] is handed to
// each daemon, so that one set of rules says who may reach it.
package port

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// A Guard says who may reach a daemon's ports. The zero Guard listens only on loopback, without TLS.
type Guard struct {
	// Trusted are the networks that may connect. The daemon's own host always may.
	Trusted []netip.Prefix
	// SharedSecret is set if an operator gave the daemon its secret. One that it made for itself suits only loopback.
	SharedSecret bool
	// Names are what plain HTTP requests may call this host, besides an IP address, localhost and its own host name.
	Names []string
	// TLS holds the daemon's certificate.
	TLS *tls.Config
	// Log hears of refusals. Nil is silent.
	Log *slog.Logger
}

// Listen opens a port for HTTP or the bus. An error begins with use, such as "the NameNode's HTTP port".
func (g Guard) Listen(use, address string) (net.Listener, error) {
	return g.listenCapped(use, address, MaxConnections, stallTimeout)
}

// ListenRPC opens a port with room for more connections, whose server sets its own deadlines.
func (g Guard) ListenRPC(use, address string) (net.Listener, error) {
	return g.listenCapped(use, address, MaxRPCConnections, 0)
}

// ListenRaw opens a port whose server counts its connections itself. They are *net.TCPConn, so sendfile works on them.
func (g Guard) ListenRaw(config net.ListenConfig, use, address string) (net.Listener, error) {
	local, err := g.Resolve(use, address)
	if err != nil {
		return nil, err
	}
	listener, err := config.Listen(context.Background(), "tcp", local.String())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", use, err)
	}
	return &trusting{Listener: listener, guard: g, warning: rate.Sometimes{Interval: time.Minute}}, nil
}

// Resolve returns where address would listen, or why the daemon must not listen there.
func (g Guard) Resolve(use, address string) (*net.TCPAddr, error) {
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", use, err)
	}
	var missing []string
	if !g.SharedSecret {
		missing = append(missing, "tuskfs.secret.file to a private file of random bytes, the same on every daemon's host")
	}
	if len(g.Trusted) == 0 {
		missing = append(missing, "tuskfs.trusted.networks to the networks that may connect, such as 10.1.0.0/16 (a caller there can act as any user)")
	}
	if len(missing) > 0 && !local.IP.IsLoopback() {
		return nil, fmt.Errorf("%s: %s is not on loopback, so set %s", use, address, strings.Join(missing, ", and "))
	}
	return local, nil
}

func (g Guard) log() *slog.Logger {
	if g.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return g.Log
}

func sameHost(remote, local netip.Addr) bool { return remote.IsLoopback() || remote == local }

func (g Guard) admits(caller, local netip.Addr) bool {
	return sameHost(caller, local) || slices.ContainsFunc(g.Trusted, func(network netip.Prefix) bool { return network.Contains(caller) })
}

// trusting drops a stranger's connection before a byte is read from it or sent.
type trusting struct {
	net.Listener
	guard   Guard
	warning rate.Sometimes
}

func (l *trusting) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.guard.admits(ipOf(conn.RemoteAddr()), ipOf(conn.LocalAddr())) {
			Unpace(conn)
			return conn, err
		}
		l.warning.Do(func() {
			l.guard.log().Warn("refused a caller outside tuskfs.trusted.networks", "caller", conn.RemoteAddr(), "port", l.Addr())
		})
		_ = conn.Close()
	}
}

// ipOf drops what would keep a prefix from matching: an IPv6 zone, and the IPv6 form of an IPv4 address.
func ipOf(address net.Addr) netip.Addr {
	tcp, _ := address.(*net.TCPAddr)
	return tcp.AddrPort().Addr().Unmap().WithZone("")
}
