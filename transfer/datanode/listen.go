package datanode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

type listeners struct {
	data, rpc net.Listener
	site      *port.Site
}

func listen(o Options) (l listeners, err error) {
	// The time-outs find a dead peer, so keep-alive probes would only cost system calls.
	data := net.ListenConfig{KeepAlive: -1}
	data.SetMultipathTCP(false)
	if l.data, err = o.Guard.ListenRaw(data, "the DataNode's data port", o.Address); err != nil {
		return l, err
	}
	if l.rpc, err = o.Guard.ListenRPC("the DataNode's IPC port", o.IPCAddress); err != nil {
		return l, errors.Join(err, l.data.Close())
	}
	if l.site, err = o.Guard.OpenSite("the DataNode", o.Web); err != nil {
		return l, errors.Join(err, l.data.Close(), l.rpc.Close())
	}
	return l, nil
}

func (l listeners) close() error { return errors.Join(l.data.Close(), l.rpc.Close(), l.site.Close()) }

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
		HTTPPort:     cmp.Or(o.Advertise.HTTPPort, portOf(l.site.Addr().HTTP)),
		HTTPSPort:    cmp.Or(o.Advertise.HTTPSPort, portOf(l.site.Addr().HTTPS)),
	}, nil
}

// portOf is 0 for an address that is not served.
func portOf(address string) uint16 {
	parsed, _ := netip.ParseAddrPort(address)
	return parsed.Port()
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
