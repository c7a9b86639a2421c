// Package feedtest is a random workload, and a consumer that checks the feed against the NameNode.
package feedtest

import (
	"fmt"
	"math/rand/v2"
	"path"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/projections/feed/change"
	"github.com/tuskfs/tuskfs/tools/internal/feedtree"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const patience = 2 * time.Minute

// Work makes random calls. Most names are taken or missing at random too, so that many calls fail, which is no matter.
func Work(t testing.TB, c *client.Client, random *rand.Rand, calls int) {
	ctx := t.Context()
	name := func() (at string) {
		for range 1 + random.IntN(3) {
			at += "/" + []string{"a", "b.c", "d *>", "größe"}[random.IntN(4)]
		}
		return at
	}
	write := func(w *client.Writer, err error) error {
		if err != nil {
			return err
		}
		_, _ = w.Write(make([]byte, random.IntN(3000))) // Close reports it.
		return w.Close()
	}
	steps := []func(at string) error{
		func(at string) error { return c.MkdirAll(ctx, at, 0o755) },
		func(at string) error {
			return write(c.Create(ctx, at, client.CreateOptions{Overwrite: true, BlockSize: 1024}))
		},
		func(at string) error { return write(c.Append(ctx, at, client.AppendOptions{})) },
		func(at string) error { return c.Rename(ctx, at, name()) },
		func(at string) error { return c.RemoveAll(ctx, at) },
		func(at string) error { return c.Undelete(ctx, at, client.UndeleteOptions{}) },
		func(at string) error { return c.Chmod(ctx, at, client.Perm(random.IntN(0o1000))) },
		func(at string) error { return c.Chown(ctx, at, fmt.Sprint("user", random.IntN(9)), "") },
		func(at string) error { return c.Concat(ctx, at, path.Dir(at)+"/a") },
		func(at string) error {
			if _, err := c.Truncate(ctx, at, random.Int64N(1500)); err != nil {
				return err
			}
			return c.WaitClosed(ctx, at)
		},
	}
	at := name()
	for range calls {
		if random.IntN(3) == 0 {
			at = name()
		}
		_ = steps[random.IntN(len(steps))](at)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Consume returns a function that gives the stream's next change on the subjects, or on all.
func Consume(t testing.TB, conn *nats.Conn, subjects ...string) func() change.Change {
	js, err := jetstream.New(conn)
	must(t, err)
	consumer, err := js.OrderedConsumer(t.Context(), feed.DefaultStream, jetstream.OrderedConsumerConfig{FilterSubjects: subjects})
	must(t, err)
	messages, err := consumer.Messages()
	must(t, err)
	t.Cleanup(messages.Stop)
	return func() change.Change {
		t.Helper()
		message, err := messages.Next(jetstream.NextMaxWait(patience))
		must(t, err)
		c, err := change.Decode(message.Data())
		must(t, err)
		return c
	}
}

// Check applies the whole stream to an empty tree, which must end as the NameNode's. It returns the count of each operation.
func Check(t testing.TB, conn *nats.Conn, c *client.Client) map[string]int {
	t.Helper()
	end := fmt.Sprint("/end-", rand.Uint64())
	must(t, c.Mkdir(t.Context(), end, 0o755))
	got, ops, next := feedtree.Tree{}, map[string]int{}, Consume(t, conn)
	for now := (change.Change{}); now.Path != end; {
		now = next()
		must(t, got.Apply(&now))
		ops[now.Op]++
	}
	want, err := feedtree.ListAll(t.Context(), c)
	must(t, err)
	must(t, got.Compare(want))
	return ops
}
