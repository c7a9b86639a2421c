package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/internal/link"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

const (
	minLease = 10 * time.Millisecond
)

// Log is a connection to a log's members. It is safe for concurrent use.
type Log struct {
	uri      URI
	options  Options
	majority int
	links    []*link.Link
	meta     protocol.Meta

	mu      sync.Mutex
	closed  chan struct{}
	writers sync.WaitGroup
}

func connect(text string, o Options) (*Log, error) {
	uri, err := ParseURI(text)
	if err != nil {
		return nil, err
	}
	o.Lease = cmp.Or(o.Lease, DefaultLease)
	o.SegmentBytes = cmp.Or(o.SegmentBytes, DefaultSegmentBytes)
	o.Timeouts = o.Timeouts.WithDefaults()
	o.Clock = cmp.Or[clock.Clock](o.Clock, clock.Real{})
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if len(o.Secret) == 0 {
		return nil, errors.New("a journal needs its members' secret")
	}
	if o.Lease < minLease || o.Lease > protocol.MaxLease {
		return nil, fmt.Errorf("a journal's lease must be from %v to %v, not %v", minLease, protocol.MaxLease, o.Lease)
	}
	l := &Log{uri: uri, options: o, majority: protocol.Majority(len(uri.Members)), closed: make(chan struct{})}
	for _, address := range uri.Members {
		l.links = append(l.links, link.Dial(address, bus.ReadWrite(o.Secret).Over(o.TLS), o.Logger))
	}
	return l, nil
}

// Create makes an empty log, and needs every member for it. It may be repeated
// with the same options until the log has had a writer; after that it gives [ErrExists].
func Create(ctx context.Context, uri string, o Options, c CreateOptions) error {
	l, err := connect(uri, o)
	if err != nil {
		return err
	}
	defer l.Close()
	if err = l.create(ctx, c); errors.Is(err, errOvertaken) {
		err = l.create(ctx, c) // It finishes the rival's log, if that is the same.
	}
	return l.wrap("create", err)
}

// errOvertaken means that a log appeared between the survey and the creation.
var errOvertaken = fmt.Errorf("%w", ErrExists)

func (l *Log) create(ctx context.Context, c CreateOptions) error {
	everyone := func(replies []*protocol.Reply) bool { return !slices.Contains(replies, nil) }
	replies, err := l.gather(ctx, 0, toAll(protocol.Request{Op: protocol.OpSurvey}), everyone)
	if err != nil {
		return fmt.Errorf("every member must be up: %w", err)
	}
	meta := protocol.Meta{
		ID: rand.Uint64() | 1, Application: l.options.Application, Identity: l.options.Identity,
		First: max(c.FirstTxid, 1), EpochFloor: c.EpochFloor, Members: len(l.links),
	}
	for i, reply := range replies {
		switch {
		case reply.LeaseLeft > 0 && c.Force:
			return ErrLeaseHeld
		case reply.Refusal == protocol.NoLog || c.Force:
		case reply.State == nil:
			return fmt.Errorf("%w on %s, and cannot be read: %w", ErrExists, l.uri.Members[i], reply.Err())
		default:
			if meta.ID = reply.State.Meta.ID; meta != reply.State.Meta || reply.Promised > meta.EpochFloor || !reply.State.Voting {
				return fmt.Errorf("%w on %s", ErrExists, l.uri.Members[i])
			}
		}
	}
	// In order, so that the first member decides between rivals, and they cannot split the members.
	for i, address := range l.uri.Members {
		reply, err := l.call(ctx, i, protocol.Request{Op: protocol.OpCreate, Meta: &meta, Force: c.Force, Roster: &protocol.Roster{Members: l.uri.Members, Self: i}})
		switch {
		case errors.Is(err, errNoAnswer):
			return fmt.Errorf("%w (%s: %w)", ErrNoQuorum, address, err)
		case err != nil:
			return err
		case reply.Refusal == protocol.Exists && reply.Detail == "":
			return fmt.Errorf("%s: %w", address, errOvertaken)
		case reply.Refusal != "":
			return fmt.Errorf("%s: %w", address, reply.Err())
		}
	}
	// One member under two names would count twice toward a majority.
	replies, err = l.gather(ctx, 0, toAll(protocol.Request{Op: protocol.OpSurvey}), everyone)
	return cmp.Or(err, l.checkDistinct(replies))
}

// Open connects to a log. It waits for a majority, up to Timeouts.Request.
func Open(ctx context.Context, uri string, o Options) (*Log, error) {
	l, err := connect(uri, o)
	if err != nil {
		return nil, err
	}
	if err := l.identify(ctx); err != nil {
		return nil, errors.Join(l.wrap("open", err), l.Close())
	}
	return l, nil
}

// identify learns which log a majority holds under the name.
func (l *Log) identify(ctx context.Context) error {
	var meta *protocol.Meta
	absent := func(r *protocol.Reply) bool { return r.Refusal == protocol.NoLog }
	replies, err := l.gather(ctx, protocol.SurveyGrace, toAll(protocol.Request{Op: protocol.OpSurvey}), func(replies []*protocol.Reply) bool {
		for _, r := range replies {
			if r != nil && r.State != nil &&
				count(replies, func(o *protocol.Reply) bool { return o.State != nil && o.State.Meta.ID == r.State.Meta.ID }) >= l.majority {
				meta = &r.State.Meta
			}
		}
		return meta != nil || count(replies, absent) >= l.majority || !slices.Contains(replies, nil)
	})
	switch {
	case err != nil:
		return err
	case meta == nil && count(replies, absent) >= l.majority:
		return ErrNotFound
	case meta == nil:
		return l.noQuorum(replies)
	case meta.Members != len(l.links):
		return fmt.Errorf("%w: it has %d members, and the address lists %d", ErrWrongLog, meta.Members, len(l.links))
	case l.options.Identity != "" && meta.Identity != l.options.Identity:
		return fmt.Errorf("%w: its identity is %q, and ours is %q", ErrWrongLog, meta.Identity, l.options.Identity)
	}
	l.meta = *meta
	return l.checkDistinct(replies)
}

func (l *Log) checkDistinct(replies []*protocol.Reply) error {
	seen := map[uint64]string{}
	for i, r := range replies {
		if r == nil || r.State == nil {
			continue
		}
		if other, twice := seen[r.Disk]; twice {
			return fmt.Errorf("%w: %s and %s are one member, or copies of one folder", ErrWrongLog, other, l.uri.Members[i])
		}
		seen[r.Disk] = l.uri.Members[i]
	}
	return nil
}

func (l *Log) checkApplication() error {
	if l.options.Application != l.meta.Application {
		return fmt.Errorf("%w: it belongs to the application %q, not %q", ErrWrongLog, l.meta.Application, l.options.Application)
	}
	return nil
}

// Close stops the log's writer and tails with [ErrClosed], and disconnects.
// Records that are not committed yet are in doubt; see [Writer.Release].
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isClosed() {
		close(l.closed)
		l.writers.Wait()
		link.Close(l.links...)
	}
	return nil
}

func (l *Log) isClosed() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}

func (l *Log) wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", op, l.uri, err)
}
