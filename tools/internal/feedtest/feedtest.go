// Package feedtest is a random workload, and a consumer that checks the feed against the NameNode.
package feedtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/projections/feed/change"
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

// tree describes each file and folder by its path.
type tree map[string]string

func describe(folder bool, length int64, owner string, mode uint16) string {
	return fmt.Sprintf("folder %v, %d bytes, %s, %o", folder, length, owner, mode)
}

func (tr tree) move(from, to string) {
	for at, entry := range maps.Clone(tr) {
		if rest, below := strings.CutPrefix(at+"/", from+"/"); below {
			if delete(tr, at); to != "" {
				tr[path.Join(to, rest)] = entry
			}
		}
	}
}

// apply refuses a change that does not fit, so that a lost one shows even if a later one would hide it.
func (tr tree) apply(c *change.Change) error {
	_, exists := tr[c.Path]
	_, parentExists := tr[path.Dir(c.Path)]
	isNew := c.Op == change.Exists || c.Op == "mkdir" || c.Op == "undelete" || c.Op == "create" && !c.Replaced
	switch {
	case c.Side == change.To:
	case exists == isNew || !parentExists && c.Path != "/":
		return fmt.Errorf("it does not fit the tree: %+v", *c)
	case c.Op == "delete" || c.Op == "rename":
		tr.move(c.Path, c.Dest)
	default:
		tr[c.Path] = describe(c.Folder, c.Length, c.Owner, c.Mode)
	}
	return nil
}

func (tr tree) list(t testing.TB, c *client.Client, at string) {
	status, err := c.Stat(t.Context(), at)
	must(t, err)
	if tr[at] = describe(status.IsDir, status.Size, status.Owner, uint16(status.Perm)); !status.IsDir {
		return
	}
	for child, err := range c.List(t.Context(), at) {
		must(t, err)
		tr.list(t, c, child.Path)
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
	got, want, ops, next := tree{}, tree{}, map[string]int{}, Consume(t, conn)
	for last := (change.Change{}); last.Path != end; {
		now := next()
		if len(ops) > 0 && (!now.After(&last) || now.Index != 0 && (now.Txid != last.Txid || now.Index != last.Index+1)) {
			t.Fatalf("%d.%d follows %d.%d", now.Txid, now.Index, last.Txid, last.Index)
		}
		must(t, got.apply(&now))
		ops[now.Op]++
		last = now
	}
	want.list(t, c, "/")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("the NameNode's tree (-) and the consumer's (+):\n%s", diff)
	}
	return ops
}
