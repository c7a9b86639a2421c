package member

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

func TestLimitsOfAMember(t *testing.T) {
	now := time.Unix(1e9, 0)
	host, err := Open(now, Config{Disk: disk.NewMemory(1), Dir: "/", Random: rand.New(rand.NewPCG(1, 1)), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	want := func(refusal, name string, r protocol.Request) {
		t.Helper()
		r.Log = 7
		err := host.Handle(now, Call{Log: name, ReplyTo: "test", Request: &r}).Answers[0].Reply.Err()
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Fatalf("%s of %.20s: got %v, want %q", r.Op, name, err, refusal)
		}
	}
	create := func(members int) protocol.Request {
		roster := new(protocol.Roster)
		for i := range members {
			roster.Members = append(roster.Members, fmt.Sprint("member", i))
		}
		return protocol.Request{Op: protocol.OpCreate, Meta: &protocol.Meta{ID: 7, First: 1, Members: members}, Roster: roster}
	}
	want("malformed", "log", create(protocol.MaxMembers+1))
	want("malformed", strings.Repeat("n", 129), create(1))
	want("", "log", create(protocol.MaxMembers))

	cursors := protocol.Cursors{}
	for i := range maxCursors {
		cursors[fmt.Sprint("tailer", i)] = protocol.Cursor{Next: 1, Version: 1}
	}
	want("", "log", protocol.Request{Op: protocol.OpCursor, Cursors: cursors})
	want("at most 1024 names", "log", protocol.Request{Op: protocol.OpCursor, Cursors: protocol.Cursors{"more": {Next: 1, Version: 1}}})

	for i := 1; i < maxLogs; i++ {
		want("", fmt.Sprint("log", i), create(1))
	}
	want("at most 1024 logs", "more", create(1))
}
