// Package feed publishes the file system's committed changes to a JetStream stream, each once and in order. It follows
// the journal with a namespace of its own, and so adds no work to a NameNode. Package change describes the messages.
package feed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/embedded"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
	"github.com/tuskfs/tuskfs/projections/feed/change"
)

const (
	// DefaultStream also begins every subject.
	DefaultStream = "tuskfs"
	// DefaultMaxBytes is where a new stream starts to drop its oldest messages.
	DefaultMaxBytes = 1 << 30

	// startPatience lets a JetStream cluster elect a leader, and a NameNode start.
	startPatience = 30 * time.Second
	retryPause    = 500 * time.Millisecond
	// gatherPause is the longest that an edit waits for others, with which it is read and published.
	gatherPause = 10 * time.Millisecond
)

var validStream = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Options configure a Feed.
type Options struct {
	Journal   *journal.Log
	NameNodes checkpoint.NameNodes
	Dir       string // For the feed's own image, and the embedded server's store.
	// SaveAfter is how many edits that image may fall behind, which bounds both a restart and the journal held for it.
	SaveAfter uint64

	// URL names the servers of an existing JetStream, which NATS says how to reach. If it is empty, the feed runs a server
	// of its own on Address, with the credentials that derive from Secret.
	URL     string
	NATS    []nats.Option
	Address string
	Secret  []byte
	// Guard says who may reach that server, and TLS makes it demand TLS.
	Guard port.Guard
	TLS   bool

	Stream string
	Format change.Format
	// Replicas and MaxBytes apply when the stream is created.
	Replicas int
	MaxBytes int64

	Disk   disk.Disk // The embedded server always uses the real one.
	Clock  clock.Clock
	Logger *slog.Logger
}

// Feed is a running feed.
type Feed struct {
	options Options
	cursor  string
	lock    io.Closer
	server  *embedded.Server
	conn    *nats.Conn
	js      jetstream.JetStream
	warning rate.Sometimes

	txid, changes atomic.Uint64
	heldUp        atomic.Pointer[error]

	stop context.CancelFunc
	done chan struct{}
	err  error
}

// fatal marks what trying again cannot mend.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

func isFatal(err error) bool { return errors.As(err, new(fatal)) }

// Start returns once the stream exists. From then on the feed waits out any outage.
func Start(ctx context.Context, o Options) (_ *Feed, err error) {
	o.Stream, o.Format, o.MaxBytes = cmp.Or(o.Stream, DefaultStream), cmp.Or(o.Format, change.JSON), cmp.Or(o.MaxBytes, DefaultMaxBytes)
	o.Disk, o.Clock = cmp.Or[disk.Disk](o.Disk, disk.OS{}), cmp.Or[clock.Clock](o.Clock, clock.Real{})
	o.Logger, o.SaveAfter = cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), cmp.Or(o.SaveAfter, defaultSaveAfter)
	o.Guard.Log = o.Logger
	if !validStream.MatchString(o.Stream) {
		return nil, fmt.Errorf("the stream's name %q: want at most 64 letters, digits, dashes and underscores", o.Stream)
	}
	if o.Format != change.JSON && o.Format != change.Msgpack {
		return nil, fmt.Errorf("the format %q: want json or msgpack", o.Format)
	}
	host, _ := os.Hostname() // It only tells feeds apart.
	place := sha256.Sum256([]byte(host + o.Dir))
	f := &Feed{options: o, cursor: fmt.Sprintf("feed-%x", place[:4]), warning: rate.Sometimes{Interval: time.Minute}, done: make(chan struct{})}
	defer func() {
		if err != nil {
			_ = f.release()
		}
	}()
	if err := f.connect(); err != nil {
		return nil, err
	}
	first, err := f.open(ctx, o.Clock.Now().Add(startPatience))
	if err != nil {
		return nil, err
	}
	o.Logger.Info("the feed has started", "cursor", f.cursor)
	ctx, f.stop = context.WithCancel(context.WithoutCancel(ctx))
	go f.run(ctx, first)
	return f, nil
}

func (f *Feed) connect() (err error) {
	o := f.options
	if err := disk.MkdirAll(o.Disk, o.Dir); err != nil {
		return err
	}
	if f.lock, err = o.Disk.Lock(o.Dir); err != nil {
		return err
	}
	options := append([]nats.Option{nats.Name("tuskfs feed"), nats.CustomInboxPrefix("_FEED"), nats.MaxReconnects(-1), nats.ReconnectWait(conflictPause)}, o.NATS...)
	if o.URL == "" {
		if f.server, err = startServer(o); err != nil {
			return err
		}
		writer := bus.ReadWrite(o.Secret)
		options = append(options, nats.InProcessServer(f.server), nats.UserInfo(writer.User, writer.Password))
	}
	if f.conn, err = nats.Connect(o.URL, options...); err != nil {
		return fmt.Errorf("connect to JetStream: %w", err)
	}
	f.js, err = jetstream.New(f.conn)
	return err
}

// session is an unbroken run of publishing, from where the stream ended when it began.
type session struct {
	stream  *stream
	history string
	view    *namespace.View
}

// open tries until the deadline, or for ever if that is zero.
func (f *Feed) open(ctx context.Context, deadline time.Time) (*session, error) {
	for {
		s := &session{}
		log, err := f.options.Journal.Status(ctx)
		if err == nil {
			s.stream, err = f.openStream(ctx, log.Identity)
		}
		if err == nil {
			s.history = log.Identity
			s.view, err = f.startingView(ctx, s.stream, log)
		}
		if err == nil || isFatal(err) || ctx.Err() != nil || !deadline.IsZero() && f.options.Clock.Now().After(deadline) {
			return s, err
		}
		f.pause(ctx, err)
	}
}

func (f *Feed) run(ctx context.Context, s *session) {
	defer close(f.done)
	for {
		err := f.follow(ctx, s)
		if !isFatal(err) && ctx.Err() == nil {
			f.pause(ctx, err)
			s, err = f.open(ctx, time.Time{})
		}
		if ctx.Err() != nil {
			return
		}
		if f.err = err; err != nil {
			return
		}
	}
}

func (f *Feed) pause(ctx context.Context, reason error) {
	f.holdUp(reason)
	_ = clock.Sleep(ctx, f.options.Clock, retryPause) // The caller's next step sees the end of ctx.
}

func (f *Feed) holdUp(err error) {
	f.heldUp.Store(&err)
	f.warning.Do(func() { f.options.Logger.Warn("the feed is held up, and keeps trying", "error", err) })
}

func (f *Feed) follow(ctx context.Context, s *session) error {
	ctx, cancel := context.WithCancel(ctx)
	var saver sync.WaitGroup
	toSave, from := make(chan *namespace.View), s.view.Txid()
	saver.Go(func() { f.saveEach(ctx, s.history, toSave) })
	defer func() { cancel(); close(toSave); saver.Wait() }()

	m := newMirror(s.view, f.options.SaveAfter, func(c *change.Change) error { return s.stream.add(ctx, c) })
	f.txid.Store(from)
	f.heldUp.Store(nil)
	s.view = nil // The mirror's fork is all that needs it.
	if s.stream.sequence == 0 || s.stream.last.Op == change.Exists {
		if err := m.list(); err != nil {
			return err
		}
	}
	for batch, err := range f.options.Journal.FollowPaced(ctx, journal.Txid(from+1), gatherPause) {
		if errors.Is(err, journal.ErrPurged) {
			return err // The next session starts from a newer image if it can, and else says what is lost.
		} else if err != nil {
			return fatal{err}
		}
		for _, record := range batch.Records {
			if err := m.apply(record); err != nil {
				return err
			}
		}
		if err := s.stream.flush(ctx); err != nil {
			return err
		}
		if count := len(batch.Records); count > 0 {
			f.txid.Store(uint64(batch.Records[count-1].Txid))
		}
		if m.resumable != nil {
			select {
			case toSave <- m.resumable:
				m.resumable = nil
			default:
			}
		}
	}
	return ctx.Err()
}

// Addr is the host:port of the embedded server, if there is one.
func (f *Feed) Addr() string {
	if f.server == nil {
		return ""
	}
	return f.server.Addr().String()
}

// Done is closed when the feed stops. It does so by itself only if the stream cannot be continued without a gap.
func (f *Feed) Done() <-chan struct{} { return f.done }

// Err waits for the feed to stop, and says why it did. It is nil after Close.
func (f *Feed) Err() error {
	<-f.done
	return f.err
}

// Close stops the feed. It leaves the journal open.
func (f *Feed) Close() error {
	f.stop()
	<-f.done
	return f.release()
}

func (f *Feed) release() error {
	if f.conn != nil {
		f.conn.Close()
	}
	if f.server != nil {
		f.server.Close()
	}
	if f.lock == nil {
		return nil
	}
	return f.lock.Close()
}
