package journal

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

// statusGrace is how long a status waits for the members beyond a majority.
const statusGrace = time.Second

// Status asks every member. Without a majority it gives [ErrNoQuorum], beside what the others said.
func (l *Log) Status(ctx context.Context) (Status, error) {
	status, _, err := l.status(ctx, statusGrace)
	return status, l.wrap("ask", err)
}

// status also returns what is known to be committed of the newest segment.
func (l *Log) status(ctx context.Context, grace time.Duration) (Status, protocol.Span, error) {
	votes := func(r *protocol.Reply) bool { return problem(r) == nil }
	replies, err := l.gather(ctx, grace, toAll(protocol.Request{Op: protocol.OpSurvey, From: 1}), func(replies []*protocol.Reply) bool {
		return count(replies, votes) >= l.majority || !slices.Contains(replies, nil)
	})
	if err == nil && count(replies, votes) < l.majority {
		err = l.noQuorum(replies)
	}
	status := Status{Application: l.meta.Application, Identity: l.meta.Identity, Cursors: map[string]Txid{}}
	for i, reply := range replies {
		var member MemberStatus
		replies[i], member = l.memberStatus(ctx, i, reply)
		status.Members = append(status.Members, member)
		status.First, status.Committed = max(status.First, member.First), max(status.Committed, member.Committed)
		status.Epoch = max(status.Epoch, member.PromisedEpoch)
	}
	newest := protocol.Summarize(replies).Newest
	status.Committed = max(status.Committed, newest.Last)
	status.Leased = count(replies, func(r *protocol.Reply) bool { return r.LeaseLeft > 0 }) > 0
	for name, cursor := range mergeCursors(replies) {
		if cursor.Next != 0 {
			status.Cursors[name] = cursor.Next
		}
	}
	status.addUp()
	return status, newest, err
}

func (l *Log) memberStatus(ctx context.Context, i int, reply *protocol.Reply) (*protocol.Reply, MemberStatus) {
	var err error
	var strain Strain
	if reply != nil && reply.State != nil && reply.State.Strain != nil {
		strain = *reply.State.Strain
	}
	switch {
	case reply == nil || reply.State == nil:
		err = problem(reply)
	case len(reply.State.Files) == protocol.MaxListedFiles:
		reply, err = protocol.ListFiles(func(r protocol.Request) (*protocol.Reply, error) { return l.call(ctx, i, r) })
	}
	if err != nil {
		return nil, MemberStatus{Address: l.uri.Members[i], Error: err.Error()}
	}
	return reply, MemberStatus{
		Address: l.uri.Members[i], Voting: reply.State.Voting, PromisedEpoch: reply.Promised, WriterEpoch: reply.State.WriterEpoch,
		First: reply.First, Last: max(reply.Segment.Last, reply.First-1), Committed: reply.Committed, Segments: reply.State.Files,
		Strain: strain,
	}
}

// addUp fills in the log's segments and each member's lag.
func (s *Status) addUp() {
	merit := func(f Segment) Txid {
		if f.Finalized {
			return ^Txid(0)
		}
		return f.Last
	}
	best := map[Txid]Segment{}
	for i := range s.Members {
		member := &s.Members[i]
		if member.Error == "" {
			member.Lag = uint64(s.Committed + 1 - s.First)
		}
		for _, file := range member.Segments {
			if file.First < s.First {
				continue
			}
			if !file.Damaged && file.First <= s.Committed {
				member.Lag -= min(member.Lag, uint64(min(file.Last, s.Committed)-file.First+1))
			}
			if old, seen := best[file.First]; !seen || merit(file) > merit(old) || file.Finalized && old.Damaged {
				best[file.First] = file
			}
		}
	}
	s.Segments = slices.SortedFunc(maps.Values(best), func(a, b Segment) int { return cmp.Compare(a.First, b.First) })
}

func mergeCursors(replies []*protocol.Reply) protocol.Cursors {
	cursors := protocol.Cursors{}
	for _, r := range replies {
		if r != nil {
			cursors.Merge(r.State.Cursors)
		}
	}
	return cursors
}

// SetCursor records the next txid that a named tailer needs, which holds
// [Log.Purge] back. [Status] lists the cursors. Each name should have one user.
func (l *Log) SetCursor(ctx context.Context, name string, next Txid) error {
	if next == 0 {
		return errors.New("a cursor's txid must be at least 1")
	}
	return l.wrap("set a cursor of", l.putCursor(ctx, name, next))
}

// DeleteCursor forgets a cursor. A missing one is no error.
func (l *Log) DeleteCursor(ctx context.Context, name string) error {
	return l.wrap("delete a cursor of", l.putCursor(ctx, name, 0))
}

func (l *Log) putCursor(ctx context.Context, name string, next Txid) error {
	if err := protocol.CheckName("cursor", name); err != nil {
		return err
	}
	replies, err := l.gatherMajority(ctx, 0, protocol.Request{Op: protocol.OpSurvey})
	old, exists := mergeCursors(replies)[name]
	if err != nil || !exists && next == 0 {
		return err
	}
	_, err = l.gatherMajority(ctx, 0, protocol.Request{Op: protocol.OpCursor, Cursors: protocol.Cursors{name: {Next: next, Version: old.Version + 1}}})
	return err
}

// Purge drops the finalized segments that lie wholly below before, but never
// the newest segment. Of those, it keeps up to cursorBytes that cursors still
// need. It returns the oldest txid that is kept.
func (l *Log) Purge(ctx context.Context, before Txid, cursorBytes int64) (Txid, error) {
	first, err := l.purge(ctx, before, cursorBytes)
	return first, l.wrap("purge", err)
}

func (l *Log) purge(ctx context.Context, before Txid, cursorBytes int64) (Txid, error) {
	if err := l.checkApplication(); err != nil {
		return 0, err
	}
	status, _, err := l.status(ctx, protocol.SurveyGrace)
	if err != nil {
		return 0, err
	}
	needed := slices.Min(slices.AppendSeq([]Txid{before}, maps.Values(status.Cursors)))
	for _, file := range slices.Backward(status.Segments) {
		if file.Last < before && file.Last >= needed {
			if cursorBytes -= file.Bytes; cursorBytes < 0 {
				break
			}
			before = file.First
		}
	}
	replies, err := l.gatherMajority(ctx, protocol.SurveyGrace, protocol.Request{Op: protocol.OpPurge, From: before, Application: l.options.Application})
	for _, r := range replies {
		if r != nil {
			status.First = max(status.First, r.First)
		}
	}
	return status.First, err
}
