// Package link carries the protocol's requests to members, and their replies back.
package link

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

// maxQueued bounds the requests that wait for one member. More are dropped:
// the protocol repeats whatever it still needs.
const maxQueued = 256

// Link is a connection to one member's server. A goroutine of its own dials
// and publishes, so a frozen member blocks no caller.
type Link struct {
	inbox  string
	logger *slog.Logger
	queue  chan outgoing
	buffer []byte // The sender's own.
	closed chan struct{}
	done   chan struct{}
	// mismatch says why the member cannot be used with these settings, until a connection is made.
	mismatch atomic.Pointer[string]

	mu     sync.RWMutex
	routes map[string]*Route
	lastID int
}

type outgoing struct {
	route   *Route
	request protocol.Request
}

// Dial returns at once. The connection is made, and remade, in the background.
func Dial(address string, credentials bus.Credentials, logger *slog.Logger) *Link {
	l := &Link{
		inbox: InboxPrefix(credentials) + rand.Text()[:16] + ".", logger: logger, routes: map[string]*Route{},
		queue: make(chan outgoing, maxQueued), closed: make(chan struct{}), done: make(chan struct{}),
	}
	go func() {
		defer close(l.done)
		if err := l.run(address, credentials); err != nil {
			logger.Error("cannot use a journal member", "member", address, "error", err)
		}
	}()
	return l
}

func (l *Link) run(address string, credentials bus.Credentials) error {
	conn, err := bus.Dial(address, bus.Options{
		Credentials: credentials, Name: "journal", Logger: l.logger,
		OnUp: func() { l.mismatch.Store(nil) }, OnMismatch: func(why string) { l.mismatch.Store(&why) },
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Subscribe(l.inbox+"*", l.deliver); err != nil {
		return err
	}
	for {
		select {
		case next := <-l.queue:
			l.publish(conn, &next)
		case <-l.closed:
			for range len(l.queue) { // A leaving writer's last words.
				next := <-l.queue
				l.publish(conn, &next)
			}
			return nil
		}
	}
}

func (l *Link) publish(conn *nats.Conn, out *outgoing) {
	data, err := bus.EncodeInto(l.buffer, &out.request)
	if err != nil {
		l.logger.Error("cannot encode a journal request", "error", err)
		return
	}
	l.buffer = data
	message := nats.Msg{Subject: out.route.subjects[out.request.Op.Channel()], Data: data}
	if out.request.Op != protocol.OpCommit {
		message.Reply = out.route.replyTo
	}
	// Any other failure is one more lost message.
	if conn.PublishMsg(&message) == nil {
		return
	}
	if why := l.mismatch.Load(); why != nil {
		go out.route.receive(&protocol.Reply{Op: out.request.Op, ID: out.request.ID, Refusal: protocol.Failed, Detail: *why})
	}
}

func (l *Link) deliver(message *nats.Msg) {
	l.mu.RLock()
	route := l.routes[message.Subject]
	l.mu.RUnlock()
	if route == nil || len(message.Data) == 0 { // The server sends an empty one when nobody listens.
		return
	}
	reply := new(protocol.Reply)
	if err := bus.Decode(message.Data, reply); err != nil {
		l.logger.Warn("bad reply from a journal member", "error", err)
		return
	}
	route.receive(reply)
}

// Close ends the connections together, each after what is queued. It must be called once.
func Close(links ...*Link) {
	for _, l := range links {
		close(l.closed)
	}
	for _, l := range links {
		<-l.done
	}
}

// Route is one conversation about one log.
type Route struct {
	link     *Link
	replyTo  string
	subjects map[protocol.Channel]string
	receive  func(*protocol.Reply)
}

// Route opens a conversation. While receive blocks, no reply arrives on the link.
func (l *Link) Route(log string, receive func(*protocol.Reply)) *Route {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	r := &Route{link: l, replyTo: l.inbox + strconv.Itoa(l.lastID), receive: receive, subjects: map[protocol.Channel]string{}}
	for _, c := range []protocol.Channel{protocol.ChannelCreate, protocol.ChannelLease, protocol.ChannelWrite, protocol.ChannelRead} {
		r.subjects[c] = c.Subject(log)
	}
	l.routes[r.replyTo] = r
	return r
}

// Send never blocks, and may drop the request.
func (r *Route) Send(request protocol.Request) {
	select {
	case r.link.queue <- outgoing{r, request}:
	default:
	}
}

// Close drops further replies.
func (r *Route) Close() {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	delete(r.link.routes, r.replyTo)
}

// InboxPrefix begins the reply subjects of those who hold the credentials, and nobody else can spell it. NATS does not
// say who sent a request, so this is how a member tells daemons from read-only clients.
func InboxPrefix(credentials bus.Credentials) string {
	digest := sha256.Sum256([]byte(credentials.Password))
	return credentials.User + "." + base64.RawURLEncoding.EncodeToString(digest[:9])
}

// IsInbox says whether a member may answer to subject. Answering anywhere would
// let a read-only client publish, through the member, on any subject.
func IsInbox(subject string) bool {
	user, _, _ := strings.Cut(subject, ".")
	return user == bus.ReaderUser || user == bus.WriterUser || user == "_INBOX"
}
