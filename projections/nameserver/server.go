// Package nameserver puts a NameNode on the network.
package nameserver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/audit"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
	"github.com/tuskfs/tuskfs/projections/clientrpc"
	"github.com/tuskfs/tuskfs/projections/fsck"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/projections/users"
	"github.com/tuskfs/tuskfs/projections/web"
	"github.com/tuskfs/tuskfs/projections/webhdfs"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Options configure a Server.
type Options struct {
	namenode.Options
	Protocols clientrpc.Options // Its disk, clock and log are the NameNode's.
	AuditFile string            // Gets a line for each read and refusal, if set.
	WebHDFS   webhdfs.Options
	Page      web.Options

	// The addresses to listen on. Stock haadmin calls the ZKFC port for a failover; it is empty if there is no election.
	RPC, ZKFC string
	Web       port.Web
	Guard     port.Guard
}

// Server is a NameNode and its ports.
type Server struct {
	node        *namenode.NameNode
	audit       *audit.Log
	calls       map[string]*atomic.Uint64
	replication int
	listeners   []net.Listener
	rpc         []*ipc.Server
	site        *port.Site
}

// Start takes the ports first, so that a client who comes while the image loads waits instead of failing.
func Start(ctx context.Context, o Options) (_ *Server, err error) {
	s := new(Server)
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	o.Guard.Log = o.Log
	var rpcPort, zkfcPort net.Listener
	if rpcPort, err = s.listen(o.Guard, "RPC", o.RPC); err != nil {
		return nil, err
	}
	if s.site, err = o.Guard.OpenSite("the NameNode", o.Web); err != nil {
		return nil, err
	}
	if o.ZKFC != "" {
		if zkfcPort, err = s.listen(o.Guard, "failover", o.ZKFC); err != nil {
			return nil, err
		}
	}
	if o.AuditFile != "" {
		if s.audit, err = audit.OpenLog(o.AuditFile, o.Clock, o.Log); err != nil {
			return nil, err
		}
		o.Protocols.Audit = s.audit
	}
	if s.node, err = namenode.Start(ctx, o.Options); err != nil {
		return nil, err
	}
	o.Protocols.Disk, o.Protocols.Clock, o.Protocols.Log = o.Disk, o.Clock, o.Log
	routes, directory, err := clientrpc.Routes(s.node, o.Protocols)
	if err != nil {
		return nil, err
	}
	s.calls, s.replication = countCalls(routes), o.Protocols.Defaults.Replication
	s.rpc = append(s.rpc, ipc.Serve(rpcPort, routes, o.Log))
	if zkfcPort != nil {
		s.rpc = append(s.rpc, ipc.Serve(zkfcPort, ipc.Routes{wire.ZKFCProtocol: routes[wire.ZKFCProtocol]}, o.Log))
	}

	web.Mount(s.site, web.NameNode{NameNode: s.node, RPC: rpcPort.Addr().String(), Users: directory, Clock: o.Clock}, o.Page)
	webhdfs.Mount(s.site, webhdfs.NameNode{
		RPC: rpcPort.Addr().String(), Fleet: s.node.Fleet(), Users: directory, BlockSize: o.Protocols.Defaults.BlockSize,
	}, o.WebHDFS)
	s.site.Handle(checkpoint.Path, s.node.Checkpoints())
	s.site.Handle("/fsck", s.fsck(&o, directory, rpcPort.Addr()))
	s.site.Serve()
	return s, nil
}

func (s *Server) listen(guard port.Guard, use, address string) (net.Listener, error) {
	listener, err := guard.ListenRPC("the NameNode's "+use+" port", address)
	if err != nil {
		return nil, err
	}
	s.listeners = append(s.listeners, listener)
	return listener, nil
}

func (s *Server) fsck(o *Options, directory *users.Directory, rpc net.Addr) http.Handler {
	return fsck.Handler(fsck.Options{
		Fleet: s.node.Fleet(), Pool: s.node.Identity().PoolID, Clock: o.Clock,
		Replication: o.Protocols.Defaults.Replication, MinReplication: o.Namespace.MinReplication,
		View: func(ctx context.Context, user string) (*namespace.View, *namespace.Caller, error) {
			view, err := s.node.ActiveView(ctx)
			user = users.ShortName(user)
			return view, &namespace.Caller{User: user, Groups: directory.Groups(user)}, err
		},
		Connect: func(user string) (*client.Client, error) {
			return client.New(client.Options{NameNodes: []string{rpc.String()}, User: user})
		},
	})
}

// Node is the NameNode behind the ports.
func (s *Server) Node() *namenode.NameNode { return s.node }

// Site is the HTTP server.
func (s *Server) Site() *port.Site { return s.site }

// Done is closed when the NameNode stops.
func (s *Server) Done() <-chan struct{} { return s.node.Done() }

// Err says why the NameNode stopped by itself.
func (s *Server) Err() error { return s.node.Err() }

// Close drops the connections first. Their clients try again elsewhere, where a dropped call is recognised.
func (s *Server) Close() (err error) {
	if s.site != nil {
		err = s.site.Close()
	}
	for _, server := range s.rpc {
		err = errors.Join(err, server.Close())
	}
	for _, listener := range s.listeners {
		_ = listener.Close() // Its server has closed it, if it got one.
	}
	if s.node != nil {
		err = errors.Join(err, s.node.Close())
	}
	if s.audit != nil {
		s.audit.Flush()
	}
	return err
}
