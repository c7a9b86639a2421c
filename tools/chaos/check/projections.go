package check

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/projections/feed/change"
	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/internal/feedtree"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// messagePatience is how long a message that the stream holds may take to arrive.
const messagePatience = 5 * time.Second

// checkDigests waits until the NameNodes are at one txid, where their namespaces and their counts of blocks must agree.
func (c *Checker) checkDigests(ctx context.Context) error {
	var first cluster.Inspection
	names := c.cluster.Names(layout.NameNode)
	for i, name := range names {
		found, err := c.cluster.Inspect(ctx, name)
		if err != nil {
			return err
		}
		if i == 0 {
			first = found
		}
		switch s := found.Status; {
		case s.Txid != first.Status.Txid:
			return fmt.Errorf("%s is at txid %d, and %s at %d", name, s.Txid, names[0], first.Status.Txid)
		case found.Digest != first.Digest:
			return violated("%s and %s have different digests at txid %d", name, names[0], s.Txid)
		case s.Blocks != first.Status.Blocks:
			return fmt.Errorf("%s knows %d blocks, and %s %d", name, s.Blocks, names[0], first.Status.Blocks)
		case s.SafeMode != "" || s.UnderReplicated+s.Missing > 0 || s.DeadDataNodes > 0 || len(s.FailedFolders) > 0:
			return fmt.Errorf("%s is not well: %+v", name, *s)
		}
	}
	return nil
}

// A consumer follows one feed from round to round.
type consumer struct {
	created  time.Time // The stream's. A feed that lost its disk makes a new one.
	sequence uint64
	tree     feedtree.Tree
}

func (c *Checker) checkFeeds(ctx context.Context) error {
	listed, err := feedtree.ListAll(ctx, c.client)
	if err != nil {
		return err
	}
	for _, name := range c.cluster.Names(cluster.Feed) {
		if c.feeds[name] == nil {
			c.feeds[name] = new(consumer)
		}
		if err := c.feeds[name].catchUp(ctx, c.cluster.Endpoints(name).RPC, bus.ReadOnly(c.cluster.Secret())); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := c.feeds[name].tree.Compare(listed); err != nil {
			return err
		}
	}
	return nil
}

func (c *consumer) catchUp(ctx context.Context, address string, as bus.Credentials) error {
	conn, err := nats.Connect(address, nats.UserInfo(as.User, as.Password))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	stream, err := js.Stream(ctx, feed.DefaultStream)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	if !info.Created.Equal(c.created) {
		*c = consumer{created: info.Created}
	}
	if info.State.LastSeq <= c.sequence {
		return nil
	}
	return c.consume(ctx, stream, info.State.LastSeq)
}

func (c *consumer) consume(ctx context.Context, stream jetstream.Stream, last uint64) error {
	source, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: c.sequence + 1, InactiveThreshold: messagePatience,
	})
	if err != nil {
		return err
	}
	messages, err := source.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for c.sequence < last {
		message, err := messages.Next(jetstream.NextMaxWait(messagePatience))
		if err != nil {
			return err
		}
		where, err := message.Metadata()
		if err != nil {
			return err
		}
		next, err := change.Decode(message.Data())
		if err == nil {
			err = c.tree.Apply(&next)
		}
		if c.sequence = where.Sequence.Stream; err != nil {
			return violated("message %d: %w", c.sequence, err)
		}
	}
	return nil
}
