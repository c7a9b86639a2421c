package testcluster

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
)

// A Forwarder passes a port on, as a container engine publishes one.
type Forwarder struct {
	Addr        string
	Connections atomic.Int64
	// Cut closes the port and every connection. The test's end does too.
	Cut func()
}

// Forward listens on from, whose port may be 0.
func Forward(t testing.TB, from, to string) *Forwarder {
	t.Helper()
	listener, err := net.Listen("tcp", from)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cut := context.WithCancel(context.Background())
	t.Cleanup(cut)
	context.AfterFunc(ctx, func() { listener.Close() })
	f := &Forwarder{Addr: listener.Addr().String(), Cut: cut}
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			go f.pass(ctx, caller, to)
		}
	}()
	return f
}

func (f *Forwarder) pass(ctx context.Context, caller net.Conn, to string) {
	defer caller.Close()
	defer context.AfterFunc(ctx, func() { caller.Close() })()
	server, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	f.Connections.Add(1)
	go func() {
		_, _ = io.Copy(server, caller)
		server.Close()
	}()
	_, _ = io.Copy(caller, server)
}
