package journal_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/node"
)

const patience = 2 * time.Minute

var secret = []byte("secret of the tests")

// A cluster is real nodes on real sockets, with one log.
type cluster struct {
	t       testing.TB
	ctx     context.Context
	uri     string
	options journal.Options
	nodes   []*node.Node
	configs []node.Options
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startMembers gives each member a memory disk, unless adjust changes that.
func startMembers(t testing.TB, members int, adjust ...func(*node.Options)) *cluster {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	c := &cluster{t: t, ctx: ctx, nodes: make([]*node.Node, members)}
	c.options = journal.Options{Secret: secret, Application: "test", Timeouts: journal.Timeouts{Request: patience, Read: patience, Write: patience}}
	var addresses []string
	for i := range members {
		o := node.Options{
			Dir: "/jn", Address: "127.0.0.1:0", Secret: secret, Disk: disk.NewMemory(uint64(i)),
			SyncInterval: 100 * time.Millisecond, Logger: logger.With("member", i),
		}
		for _, f := range adjust {
			f(&o)
		}
		c.configs = append(c.configs, o)
		c.start(i)
		c.configs[i].Address = c.nodes[i].Addr()
		addresses = append(addresses, c.nodes[i].Addr())
	}
	t.Cleanup(func() {
		for _, n := range c.nodes {
			check(t, n.Close())
		}
	})
	c.uri = "qjournal://" + strings.Join(addresses, ";") + "/log"
	return c
}

func newCluster(t testing.TB, members int, adjust ...func(*node.Options)) *cluster {
	c := startMembers(t, members, adjust...)
	check(t, journal.Create(c.ctx, c.uri, c.options, journal.CreateOptions{}))
	return c
}

func (c *cluster) start(i int) {
	c.t.Helper()
	c.eventually("a member's start", func() (err error) {
		n, err := node.Start(c.configs[i]) // Another test may have the port for a moment.
		if err == nil {
			c.nodes[i] = n
		}
		return err
	})
}

func (c *cluster) disk(i int) *disk.Memory { return c.configs[i].Disk.(*disk.Memory) }

// cutPower stops a member, and leaves its disk as a power loss would.
func (c *cluster) cutPower(i int) {
	c.configs[i].Disk = c.disk(i).Reboot()
	check(c.t, c.nodes[i].Close())
}

// freeze replaces a member by a port that accepts and never answers.
func (c *cluster) freeze(i int) {
	c.cutPower(i)
	c.eventually("the member's port", func() error {
		listener, err := net.Listen("tcp", c.configs[i].Address)
		if err == nil {
			c.t.Cleanup(func() { listener.Close() })
		}
		return err
	})
}

func (c *cluster) open() *journal.Log {
	c.t.Helper()
	log, err := journal.Open(c.ctx, c.uri, c.options)
	check(c.t, err)
	c.t.Cleanup(func() { check(c.t, log.Close()) })
	return log
}

func (c *cluster) acquire(log *journal.Log) *journal.Writer {
	c.t.Helper()
	w, err := log.Acquire(c.ctx)
	check(c.t, err)
	return w
}

func payload(txid journal.Txid) string { return fmt.Sprint("record ", txid) }

// write commits n records, each in a frame of its own, and returns the last txid.
func (c *cluster) write(w *journal.Writer, n int) journal.Txid {
	c.t.Helper()
	last, err := w.Append(c.ctx, nil)
	for range n - 1 {
		check(c.t, err)
		last, err = w.Append(c.ctx, []byte(payload(last+1)))
	}
	check(c.t, err)
	return last
}

// expect tails the log, which must hold just what write wrote at first..last.
func (c *cluster) expect(log *journal.Log, first, last journal.Txid) {
	c.t.Helper()
	next := first
	for batch, err := range log.Tail(c.ctx, first) {
		check(c.t, err)
		for _, r := range batch.Records {
			if r.Txid != next || len(r.Data) > 0 && string(r.Data) != payload(next) {
				c.t.Fatalf("got %q at txid %d, want txid %d", r.Data, r.Txid, next)
			}
			next++
		}
	}
	if next != last+1 {
		c.t.Fatalf("the tail ended at txid %d, want %d", next-1, last)
	}
}

func (c *cluster) eventually(what string, try func() error) {
	c.t.Helper()
	for err := try(); err != nil; err = try() {
		select {
		case <-c.ctx.Done():
			c.t.Fatalf("gave up waiting for %s: %v", what, err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (c *cluster) awaitHealth(log *journal.Log) {
	c.t.Helper()
	c.eventually("all members to be whole", func() error {
		v, err := log.Verify(c.ctx)
		if err == nil && len(v.Problems) > 0 {
			err = fmt.Errorf("%q", v.Problems)
		}
		return err
	})
}
