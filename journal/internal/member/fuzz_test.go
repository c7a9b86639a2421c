package member_test

import (
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/internal/member"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
	"github.com/tuskfs/tuskfs/tools/fuzzing"
)

// FuzzRequests puts any bus message at any place in a writer's conversation with a member, and then restarts the member.
func FuzzRequests(f *testing.F) {
	roster, span := &protocol.Roster{Members: []string{"a", "b", "c"}}, protocol.Span{First: 1, Last: 2, Epoch: 1}
	records := segment.Packed{}.Append(segment.Record{Marker: true}).Append(segment.Record{Data: []byte("data")})
	script := []protocol.Request{
		{Op: protocol.OpCreate, Meta: &protocol.Meta{ID: 7, Application: "test", First: 1, Members: 3}, Roster: roster},
		{Op: protocol.OpAsk},
		{Op: protocol.OpPromise, Claim: &protocol.Claim{Holder: "writer", Lease: time.Second}, Roster: roster},
		{Op: protocol.OpRenew},
		{Op: protocol.OpAppend, Segment: span, From: 1, Records: records},
		{Op: protocol.OpCommit, Segment: span, Committed: 2},
		{Op: protocol.OpRead, From: 1, WaitMillis: 10},
		{Op: protocol.OpAccept, Segment: span},
		{Op: protocol.OpFinalize, Segment: span},
		{Op: protocol.OpCursor, Cursors: protocol.Cursors{"tailer": {Next: 2, Version: 1}}},
		{Op: protocol.OpSurvey, From: 1},
		{Op: protocol.OpPurge, From: 3},
		{Op: protocol.OpRelease},
	}
	for place := range script {
		r := &script[place]
		r.Log, r.Epoch, r.Token, r.Application = 7, 1, 1, "test"
		message, err := bus.Encode(r)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(place), message)
	}
	f.Add(uint8(0), []byte("\x93\x01\xc0\x81\xa7records\xc6\x7f\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, place uint8, message []byte) {
		defer fuzzing.Frugal(t, fuzzing.Large, len(message))()
		var odd protocol.Request
		if _, err := bus.Decode(message, new(protocol.Reply)), bus.Decode(message, &odd); err != nil {
			return
		}
		config := member.Config{Disk: disk.NewMemory(1), Dir: "/", SyncInterval: time.Second, Random: rand.New(rand.NewPCG(1, 1)), Logger: slog.New(slog.DiscardHandler)}
		now := time.Unix(1e9, 0)
		for range 2 {
			host, err := member.Open(now, config)
			if err != nil {
				t.Fatal(err)
			}
			for i, request := range script {
				if i == int(place) {
					host.Handle(now, member.Call{Log: "log", ReplyTo: "odd", Request: new(odd)})
				}
				for _, answer := range host.Handle(now, member.Call{Log: "log", ReplyTo: "writer", Request: &request}).Answers {
					if first := now.Equal(time.Unix(1e9, 0)); first && i < int(place) && answer.Reply.Refusal != "" {
						t.Fatalf("the sound %s was refused: %v", request.Op, answer.Reply.Err())
					}
				}
			}
			now = now.Add(time.Minute)
			host.Tick(now)
			host.Close()
		}
	})
}
