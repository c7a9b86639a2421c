package datanode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

type listeners struct{ data, rpc, web net.Listener }

func listen(o Options) (listeners, error) {
	var failures error
	open := func(config net.ListenConfig, purpose, address string) net.Listener {
		listener, err := config.Listen(context.Background(), "tcp", address)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("the DataNode's %s port: %w", purpose, err))
		}
		return listener
	}
	// The time-outs find a dead peer, so keep-alive probes would only cost system calls.
	data := net.ListenConfig{KeepAlive: -1}
	data.SetMultipathTCP(false)
	l := listeners{
		data: open(data, "data", o.Address),
		rpc:  open(net.ListenConfig{}, "IPC", o.IPCAddress),
		web:  open(net.ListenConfig{}, "HTTP", o.HTTPAddress),
	}
	if failures != nil {
		return listeners{}, errors.Join(failures, l.close())
	}
	return l, nil
}

func (l listeners) close() (err error) {
	for _, listener := range []net.Listener{l.data, l.rpc, l.web} {
		if listener != nil {
			err = errors.Join(err, listener.Close())
		}
	}
	return err
}

func (l listeners) advertise(node edit.NodeID, o Options) (event.Address, error) {
	bound := func(listener net.Listener) *net.TCPAddr { return listener.Addr().(*net.TCPAddr) }
	ip := o.Advertise.IP
	if ip == "" {
		listening := bound(l.data).IP
		if listening.IsUnspecified() {
			var err error
			if listening, err = outwardIP(o.Bus); err != nil {
				return event.Address{}, fmt.Errorf("finding the DataNode's own address: %w", err)
			}
		}
		ip = listening.String()
	}
	return event.Address{
		ID: node, IP: ip, Hostname: cmp.Or(o.Advertise.Hostname, ip),
		TransferPort: cmp.Or(o.Advertise.TransferPort, bound(l.data).AddrPort().Port()),
		IPCPort:      cmp.Or(o.Advertise.IPCPort, bound(l.rpc).AddrPort().Port()),
		HTTPPort:     cmp.Or(o.Advertise.HTTPPort, bound(l.web).AddrPort().Port()),
	}, nil
}

// outwardIP is this host's address on the route to the bus. Connecting a UDP socket sends nothing.
func outwardIP(servers []string) (net.IP, error) {
	failures := errors.New("no bus server can be reached")
	for _, server := range servers {
		conn, err := new(net.Dialer).DialContext(context.Background(), "udp", server)
		if err == nil {
			return conn.LocalAddr().(*net.UDPAddr).IP, conn.Close()
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}
