package journal

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

// Tail yields the committed records from txid from (0 for the oldest kept), in
// order and without gaps. It ends, with a batch that is CaughtUp, once it has
// yielded what was committed when it began. An error ends it too.
func (l *Log) Tail(ctx context.Context, from Txid) iter.Seq2[Batch, error] {
	return l.tail(ctx, from, false, 0)
}

// Follow is [Log.Tail] without an end: it yields each record as soon as it is
// committed, and waits out any outage. It stops with ctx's error, [ErrPurged],
// [ErrCorrupt], or because the log is closed or replaced.
func (l *Log) Follow(ctx context.Context, from Txid) iter.Seq2[Batch, error] {
	return l.tail(ctx, from, true, 0)
}

// FollowPaced is [Log.Follow] for a reader that can wait. Once it has caught up it lets records gather for the pause,
// since a read for every commit costs a member about as much as the commit.
func (l *Log) FollowPaced(ctx context.Context, from Txid, pause time.Duration) iter.Seq2[Batch, error] {
	return l.tail(ctx, from, true, pause)
}

func (l *Log) tail(ctx context.Context, from Txid, follow bool, pause time.Duration) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		if err := l.runTailer(ctx, protocol.NewTailer(l.meta.ID, len(l.links), from).Paced(pause), follow, yield); err != nil {
			yield(Batch{}, l.wrap("tail", err))
		}
	}
}

func (l *Log) runTailer(ctx context.Context, tailer *protocol.Tailer, follow bool, yield func(Batch, error) bool) error {
	s, incoming := l.converseByChannel()
	defer s.close()
	now := l.options.Clock.Now
	timer := l.options.Clock.NewTimer(0)
	defer timer.Stop()
	for progress := now(); tailer.Err() == nil && ctx.Err() == nil; {
		var delivery protocol.Delivery
		var delivered bool
		select {
		case r := <-incoming:
			delivery, delivered = tailer.Receive(now(), r.from, r.reply)
		case <-timer.C():
			if len(incoming) == 0 { // Else the reader was slow, and not the member.
				delivery, delivered = tailer.Tick(now())
			}
		case <-ctx.Done():
		case <-l.closed:
			return ErrClosed
		}
		s.send(tailer.Outbox()) // The next batch travels while this one is used.
		if delivered {
			last := !follow && tailer.Passed()
			count, _ := delivery.Records.Count()
			records := slices.AppendSeq(make([]Record, 0, count), delivery.Records.All(delivery.From))
			if !yield(Batch{records, delivery.CaughtUp || last}, nil) || last {
				return nil
			}
			progress = now()
		}
		if limit := l.options.Timeouts.Read; !follow && now().Sub(progress) > limit {
			return fmt.Errorf("%w: neither records nor the log's end came in %v", ErrNoQuorum, limit)
		}
		timer.Reset(tailer.Deadline().Sub(now()))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return tailer.Err()
}
