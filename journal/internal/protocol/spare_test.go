package protocol_test

import (
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/internal/member"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

func TestASpareMemberIsFedSeldomButSoonWhenAnotherStalls(t *testing.T) {
	const log, spare = "log", 2
	now, random, logger := time.Unix(1000, 0), rand.New(rand.NewPCG(1, 2)), slog.New(slog.DiscardHandler)
	meta, addresses := protocol.Meta{ID: 1, First: 1, Members: 3}, []string{"a", "b", "c"}
	var hosts []*member.Host
	for i := range addresses {
		host, err := member.Open(now, member.Config{Disk: disk.NewMemory(1), Dir: "/", Random: random, Logger: logger})
		if err != nil {
			t.Fatal(err)
		}
		host.Handle(now, member.Call{Log: log, Request: &protocol.Request{Op: protocol.OpCreate, Meta: &meta, Roster: &protocol.Roster{Members: addresses, Self: i}}})
		hosts = append(hosts, host)
	}
	w := protocol.NewWriter(now, protocol.WriterConfig{
		Meta: meta, Members: addresses, Lease: time.Second, SegmentBytes: 1 << 20, SpareBytes: 1 << 20, Random: random, Logger: logger,
		Timeouts: protocol.Timeouts{Write: time.Hour, StartSegment: time.Hour, FinalizeSegment: time.Hour, NewEpoch: time.Hour, AcceptRecovery: time.Hour},
	})
	stalled, fed := -1, 0
	pass := func(d time.Duration) {
		now = now.Add(d)
		w.Wake(now)
		for queue := append([]protocol.Message(nil), w.Outbox()...); len(queue) > 0; queue = append(queue[1:], w.Outbox()...) {
			m := queue[0]
			if m.To == spare && len(m.Request.Records) > 0 {
				fed++
			}
			if m.To != stalled {
				for _, answer := range hosts[m.To].Handle(now, member.Call{Log: log, ReplyTo: "writer", Request: &m.Request}).Answers {
					w.Receive(now, m.To, &answer.Reply)
				}
			}
		}
	}
	write := func() (committed func() bool) {
		txid, err := w.Stage([]byte("record"))
		if err != nil {
			t.Fatal(err)
		}
		w.Flush(now)
		pass(0)
		return func() bool { return w.Committed() == txid }
	}
	for !w.Serving() {
		if pass(time.Millisecond); w.Err() != nil {
			t.Fatal(w.Err())
		}
	}

	fed = 0
	for range 100 {
		if pass(time.Millisecond); !write()() {
			t.Fatal("a majority did not commit at once")
		}
	}
	if fed != 5 {
		t.Fatalf("the spare got %d batches in 100 ms", fed)
	}
	stalled = 0
	committed := write()
	if at := w.WakeAt(); committed() || !at.Equal(now.Add(4*time.Millisecond)) {
		t.Fatalf("with a member stalled, the writer wakes after %v", at.Sub(now))
	}
	if pass(4 * time.Millisecond); !committed() {
		t.Fatal("the spare did not step in")
	}
}
