// Package node is the JournalNode: a member that holds many logs, with the
// NATS server that its clients and peers reach it through.
package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/embedded"
	"github.com/tuskfs/tuskfs/journal/internal/link"
	"github.com/tuskfs/tuskfs/journal/internal/member"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/journal/tracing"
)

const (
	tickEvery = 50 * time.Millisecond
	// A queue of requests drops those past these bounds; their senders repeat them.
	maxQueuedRequests = 8192
	maxQueuedBytes    = 16 << 20
)

// Options configure a JournalNode. Dir, Address and Secret are required.
type Options struct {
	// Dir holds a folder for each log. It is created if missing, and locked.
	Dir string
	// Address is the host:port of the bus. Port 0 picks a free one.
	Address string
	// Web serves status and finalized segments. The zero value means no HTTP.
	Web port.Web
	// Guard says who may reach the ports. The zero value allows only loopback.
	Guard port.Guard
	// TLS, if set, makes the bus demand TLS with the guard's certificate, and says how to check the peers' certificates.
	TLS *tls.Config
	// Secret is shared by all members and their clients.
	Secret []byte
	// DisableSync stops the copying of missing and damaged segments from peers.
	DisableSync bool
	// SyncInterval is the time between looks at the peers while nothing is known to be missing.
	SyncInterval time.Duration
	Disk         disk.Disk    // Nil is the real one.
	Clock        clock.Clock  // Nil is the real one.
	Logger       *slog.Logger // Nil is silent.
	Tracer       tracing.Tracer
}

// DefaultSyncInterval is the default of [Options.SyncInterval].
const DefaultSyncInterval = 5 * time.Second

// Node is a running JournalNode.
type Node struct {
	options  Options
	lock     io.Closer
	host     *member.Host
	server   *embedded.Server
	conn     *nats.Conn
	site     *port.Site
	stop     context.CancelFunc
	work     sync.WaitGroup
	closing  sync.Once
	closeErr error

	daemonsInbox string // Begins the reply subjects of those who have the secret.

	mu       sync.Mutex
	closed   bool
	listened map[string]*logMeter // The logs whose write channel has a subscription.
	peers    map[string]*peer
}

// Start locks the folder, loads its logs and listens.
func Start(o Options) (*Node, error) {
	if o.Dir == "" || o.Address == "" || len(o.Secret) == 0 {
		return nil, errors.New("a JournalNode needs a folder, an address and a secret")
	}
	o.Disk = cmp.Or[disk.Disk](o.Disk, disk.OS{})
	o.Clock = cmp.Or[clock.Clock](o.Clock, clock.Real{})
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.Guard.Log = o.Logger
	o.SyncInterval = cmp.Or(o.SyncInterval, DefaultSyncInterval)
	if o.DisableSync {
		o.SyncInterval = 0
	}
	ctx, stop := context.WithCancel(context.Background())
	n := &Node{options: o, stop: stop, listened: map[string]*logMeter{}, peers: map[string]*peer{}}
	n.daemonsInbox = link.InboxPrefix(bus.ReadWrite(o.Secret))
	for _, step := range []func() error{n.load, n.startServer, n.subscribe, n.startWeb} {
		if err := step(); err != nil {
			return nil, errors.Join(fmt.Errorf("start a JournalNode: %w", err), n.Close())
		}
	}
	n.work.Go(func() { clock.Every(ctx, o.Clock, tickEvery, n.tick) })
	return n, nil
}

// Addr is the host:port of the bus.
func (n *Node) Addr() string { return n.server.Addr().String() }

// Logs is how many logs it has held since it started. Each syncs by itself.
func (n *Node) Logs() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.listened)
}

// Site is the HTTP server.
func (n *Node) Site() *port.Site { return n.site }

func (n *Node) load() (err error) {
	o := n.options
	if err := disk.MkdirAll(o.Disk, o.Dir); err != nil {
		return err
	}
	if n.lock, err = o.Disk.Lock(o.Dir); err != nil {
		return err
	}
	n.host, err = member.Open(o.Clock.Now(), member.Config{
		Disk: o.Disk, Dir: o.Dir, SyncInterval: o.SyncInterval, Logger: o.Logger,
		Random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
	})
	return err
}

func (n *Node) subscribe() (err error) {
	options := bus.Options{Credentials: bus.ReadWrite(n.options.Secret), Name: "member", Logger: n.options.Logger}
	n.conn, err = bus.Dial(net.JoinHostPort("localhost", "0"), options, nats.InProcessServer(n.server))
	if err != nil {
		return err
	}
	for _, channel := range []protocol.Channel{protocol.ChannelCreate, protocol.ChannelLease, protocol.ChannelRead} {
		if err := n.listen(channel, ">", nil); err != nil {
			return err
		}
	}
	if err := n.listenToLogs(); err != nil {
		return err
	}
	return n.conn.Flush()
}

// listenToLogs gives each log's writes a queue of their own, so that logs sync side by side.
func (n *Node) listenToLogs() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range n.host.Logs() {
		if n.listened[name] == nil {
			writes := new(logMeter)
			if err := n.listen(protocol.ChannelWrite, name, writes); err != nil {
				return err
			}
			n.listened[name] = writes
		}
	}
	return nil
}

func (n *Node) listen(channel protocol.Channel, logs string, writes *logMeter) error {
	prefix := channel.Subject("")
	subscription, err := n.conn.Subscribe(prefix+logs, func(message *nats.Msg) {
		n.serve(channel, strings.TrimPrefix(message.Subject, prefix), message, writes)
	})
	if err != nil {
		return err
	}
	return subscription.SetPendingLimits(maxQueuedRequests, maxQueuedBytes)
}

func (n *Node) serve(channel protocol.Channel, log string, message *nats.Msg, writes *logMeter) {
	if !n.enter() {
		return
	}
	defer n.work.Done()
	call := member.Call{Log: log, Request: new(protocol.Request), Guest: !strings.HasPrefix(message.Reply, n.daemonsInbox)}
	if link.IsInbox(message.Reply) {
		call.ReplyTo = message.Reply
	}
	err := bus.Decode(message.Data, call.Request)
	if err == nil && call.Request.Op.Channel() != channel { // The subject is what credentials permit.
		err = fmt.Errorf("%q is no operation of the %s subject", call.Request.Op, channel)
	}
	if err != nil {
		n.answer(&member.Answer{To: call.ReplyTo, Reply: protocol.Reply{ID: call.Request.ID, Refusal: protocol.Failed, Detail: err.Error()}})
		return
	}
	now := n.options.Clock.Now()
	if writes != nil {
		n.send(n.write(now, call, writes))
		return
	}
	out := n.host.Handle(now, call)
	if call.Request.Op == protocol.OpSurvey && call.Request.From == 1 && len(out.Answers) > 0 && out.Answers[0].Reply.State != nil {
		out.Answers[0].Reply.State.Strain = n.strain(log)
	}
	if channel == protocol.ChannelCreate {
		if err := n.listenToLogs(); err != nil {
			n.options.Logger.Error("cannot listen for a log's writes", "log", log, "error", err)
		}
	}
	n.send(out)
}

// enter counts a piece of work that Close must wait for, unless Close has begun.
func (n *Node) enter() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.closed {
		n.work.Add(1)
	}
	return !n.closed
}

func (n *Node) tick() {
	n.send(n.host.Tick(n.options.Clock.Now()))
	n.closeIdlePeers()
}

func (n *Node) send(out member.Output) {
	for i := range out.Answers {
		n.answer(&out.Answers[i])
	}
	for _, r := range out.Requests {
		n.route(r.Address, r.Log).Send(r.Request)
	}
}

func (n *Node) answer(a *member.Answer) {
	data, err := bus.Encode(&a.Reply)
	if err != nil {
		n.options.Logger.Error("cannot encode a journal reply", "error", err)
		return
	}
	_ = n.conn.Publish(a.To, data) // A failure is one more lost message.
}

// Close stops the node and unlocks its folder.
func (n *Node) Close() error {
	n.closing.Do(func() {
		n.mu.Lock()
		n.closed = true
		n.mu.Unlock()
		n.stop()
		if n.site != nil {
			n.closeErr = n.site.Close()
		}
		if n.conn != nil {
			n.conn.Close()
		}
		if n.server != nil {
			n.server.Close()
		}
		n.work.Wait()
		for _, p := range n.peers {
			go link.Close(p.link) // A frozen peer must not delay our exit.
		}
		if n.host != nil {
			n.host.Close()
		}
		if n.lock != nil {
			n.closeErr = errors.Join(n.closeErr, n.lock.Close())
		}
	})
	return n.closeErr
}
