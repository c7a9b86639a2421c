package feed

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/projections/feed/change"
)

const (
	// maxUnacknowledged is how many messages are sent before an acknowledgement is awaited.
	maxUnacknowledged = 512
	// ackTimeout is how long JetStream has to answer, as while it elects a leader.
	ackTimeout = 2 * time.Second
	// conflictPause lets another feed that is ahead stay ahead, and is the wait between attempts during an outage.
	conflictPause = 100 * time.Millisecond

	// The stream's metadata says whose changes it holds, and in what form. Two feeds must agree on every message.
	historyKey, formatKey, versionKey = "tuskfs.history", "tuskfs.format", "tuskfs.version"
	version                           = "1"
)

// errDiverged says that the stream is not where this feed's messages would continue it.
var errDiverged = errors.New("the stream was begun by another feed, or has lost messages")

// stream appends to JetStream. Each message names the sequence that it must follow, so none is stored twice or out
// of order, whoever else is sending the same.
type stream struct {
	*Feed
	handle   jetstream.Stream
	sequence uint64        // Of the last message known to be stored, or 0.
	last     change.Change // That message.
	waiting  []change.Change
}

// openStream creates the stream if it is missing. It leaves the limits of one that exists as they are.
func (f *Feed) openStream(ctx context.Context, history string) (*stream, error) {
	o := f.options
	metadata := map[string]string{historyKey: history, formatKey: string(o.Format), versionKey: version}
	handle, err := f.js.Stream(ctx, o.Stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		config := jetstream.StreamConfig{
			Name: o.Stream, Subjects: []string{o.Stream + ".>"}, Metadata: metadata,
			Storage: jetstream.FileStorage, Replicas: o.Replicas, MaxBytes: o.MaxBytes, DenyDelete: true, DenyPurge: true,
		}
		if f.server != nil {
			config.PersistMode = jetstream.AsyncPersistMode // One write for many messages. What a crash takes is published again.
		}
		handle, err = f.js.CreateStream(ctx, config)
	}
	if err != nil {
		return nil, fmt.Errorf("open the stream %s: %w", o.Stream, err)
	}
	for key, want := range metadata {
		if got := handle.CachedInfo().Config.Metadata[key]; got != want {
			return nil, fatal{fmt.Errorf("the stream %s has %s %q, and this feed %q: name another stream, or delete that one", o.Stream, key, got, want)}
		}
	}
	s := &stream{Feed: f, handle: handle}
	s.sequence, s.last, err = s.end(ctx)
	return s, err
}

// end reads the stream's last message from its leader.
func (s *stream) end(ctx context.Context) (sequence uint64, last change.Change, err error) {
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	info, err := s.handle.Info(ctx)
	if err == nil && info.Cluster != nil && info.Cluster.Leader == "" {
		err = errors.New("the stream has no leader") // A follower has answered, and it may be behind.
	}
	if err != nil || info.State.LastSeq == 0 {
		return 0, last, err
	}
	if info.State.Msgs == 0 {
		return 0, last, fatal{fmt.Errorf("the stream %s has been emptied, so nothing says where to resume: delete it to begin anew", s.options.Stream)}
	}
	// The store syncs its files one by one, so a power cut can take the end of one and leave the next.
	if lost := info.State.LastSeq - info.State.FirstSeq + 1 - info.State.Msgs; lost > 0 && s.server != nil {
		return 0, last, fatal{fmt.Errorf("the stream %s has lost %d messages from its middle: empty %s to begin anew", s.options.Stream, lost, s.options.Dir)}
	}
	message, err := s.handle.GetMsg(ctx, info.State.LastSeq)
	if err != nil {
		return 0, last, err
	}
	if last, err = change.Decode(message.Data); err != nil {
		return 0, last, fatal{fmt.Errorf("the last message of the stream %s: %w", s.options.Stream, err)}
	}
	return message.Sequence, last, nil
}

// add queues a change, unless the stream has it. The first of all goes alone: it settles whose listing begins the stream.
func (s *stream) add(ctx context.Context, c *change.Change) error {
	if s.sequence > 0 && !c.After(&s.last) {
		return nil
	}
	if s.waiting = append(s.waiting, *c); s.sequence == 0 || len(s.waiting) == maxUnacknowledged {
		return s.flush(ctx)
	}
	return nil
}

// flush returns once the stream has every change that was added.
func (s *stream) flush(ctx context.Context) error {
	for len(s.waiting) > 0 {
		err := s.send(ctx)
		if err == nil {
			break
		}
		before := s.sequence
		if before == 0 {
			return errors.Join(errDiverged, err)
		}
		if err := s.catchUp(ctx); err != nil {
			return err
		}
		if s.sequence == before { // Else another feed was merely quicker.
			s.holdUp(fmt.Errorf("the stream takes no message: %w", err))
		}
	}
	s.heldUp.Store(nil)
	return nil
}

// send asks for an acknowledgement of the last message alone: the stream takes that one only after all the others.
func (s *stream) send(ctx context.Context) (err error) {
	var expected [1]string
	message := nats.Msg{Header: nats.Header{jetstream.ExpectedLastSeqHeader: expected[:]}}
	for i := 0; i < len(s.waiting) && err == nil; i++ {
		c := &s.waiting[i]
		message.Subject, expected[0] = c.Subject(s.options.Stream), strconv.FormatUint(s.sequence+uint64(i), 10)
		if message.Data, err = s.options.Format.Encode(c); err == nil && i < len(s.waiting)-1 {
			err = s.conn.PublishMsg(&message)
		}
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	if _, err := s.js.PublishMsg(ctx, &message, jetstream.WithRetryAttempts(0)); err != nil {
		return err
	}
	s.changes.Add(uint64(len(s.waiting)))
	s.sequence, s.last, s.waiting = s.sequence+uint64(len(s.waiting)), s.waiting[len(s.waiting)-1], s.waiting[:0]
	return nil
}

// catchUp waits out an outage, and drops the waiting changes that the stream turns out to have.
func (s *stream) catchUp(ctx context.Context) error {
	for {
		if err := clock.Sleep(ctx, s.options.Clock, conflictPause); err != nil {
			return err
		}
		sequence, last, err := s.end(ctx)
		switch {
		case isFatal(err) || errors.Is(err, jetstream.ErrStreamNotFound):
			return err
		case err != nil:
			s.holdUp(err)
			continue
		case sequence < s.sequence || s.last.After(&last) || last.Op == change.Exists && last.Txid != s.last.Txid:
			return errDiverged
		}
		s.sequence, s.last = sequence, last
		for len(s.waiting) > 0 && !s.waiting[0].After(&last) {
			s.waiting = s.waiting[1:]
		}
		return nil
	}
}
