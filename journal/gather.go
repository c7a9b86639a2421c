package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/link"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

const (
	resendEvery = 200 * time.Millisecond
	// repliesPerMember bounds the replies that wait for their reader; more are dropped.
	repliesPerMember = 8
)

// A session is one conversation with every member.
type session []*link.Route

func (l *Log) converse(receive func(from int, reply *protocol.Reply)) session {
	s := make(session, len(l.links))
	for i, to := range l.links {
		s[i] = to.Route(l.uri.Name, func(reply *protocol.Reply) { receive(i, reply) })
	}
	return s
}

type received struct {
	from  int
	reply *protocol.Reply
}

// converseByChannel is for a caller that waits for the replies itself.
func (l *Log) converseByChannel() (session, <-chan received) {
	replies := make(chan received, repliesPerMember*len(l.links))
	return l.converse(func(from int, reply *protocol.Reply) {
		select {
		case replies <- received{from, reply}:
		default:
		}
	}), replies
}

func (s session) send(messages []protocol.Message) {
	for i := range messages {
		s[messages[i].To].Send(messages[i].Request)
	}
}

func (s session) close() {
	for _, route := range s {
		route.Close()
	}
}

func toAll(r protocol.Request) func(int) protocol.Request {
	return func(int) protocol.Request { return r }
}

// gather sends each member its request (none, if that has no Op), again and
// again, until the replies are enough. Then it waits up to grace for the rest.
func (l *Log) gather(
	ctx context.Context, grace time.Duration, request func(member int) protocol.Request, enough func([]*protocol.Reply) bool,
) ([]*protocol.Reply, error) {
	s, incoming := l.converseByChannel()
	defer s.close()
	replies := make([]*protocol.Reply, len(s))
	send := func() {
		for i, route := range s {
			if r := request(i); r.Op != "" && (replies[i] == nil || replies[i].Refusal != "") {
				r.Log = l.meta.ID
				route.Send(r)
			}
		}
	}
	resend := l.options.Clock.NewTicker(resendEvery)
	defer resend.Stop()
	deadline := l.options.Clock.NewTimer(l.options.Timeouts.Request)
	defer deadline.Stop()
	satisfied := false
	for send(); !satisfied || grace > 0 && slices.Contains(replies, nil); {
		select {
		case r := <-incoming:
			if replies[r.from] == nil || r.reply.Refusal == "" {
				replies[r.from] = r.reply
			}
			if enough(replies) && !satisfied {
				satisfied = true
				deadline.Reset(grace)
			}
		case <-resend.C():
			send()
		case <-deadline.C():
			if satisfied {
				return replies, nil
			}
			return replies, l.noQuorum(replies)
		case <-ctx.Done():
			return replies, errors.Join(ctx.Err(), l.noQuorum(replies))
		case <-l.closed:
			return replies, ErrClosed
		}
	}
	return replies, nil
}

// gatherMajority returns the replies of a majority that did as asked, and nil for the others.
func (l *Log) gatherMajority(ctx context.Context, grace time.Duration, r protocol.Request) ([]*protocol.Reply, error) {
	agrees := func(r *protocol.Reply) bool { return r.Refusal == "" && (r.State == nil || r.State.Voting) }
	replies, err := l.gather(ctx, grace, toAll(r), func(replies []*protocol.Reply) bool {
		return count(replies, agrees) >= l.majority || !slices.Contains(replies, nil)
	})
	if err == nil && count(replies, agrees) < l.majority {
		err = l.noQuorum(replies)
	}
	for i, reply := range replies {
		if reply != nil && !agrees(reply) {
			replies[i] = nil
		}
	}
	return replies, err
}

// call asks one member.
func (l *Log) call(ctx context.Context, member int, r protocol.Request) (*protocol.Reply, error) {
	replies, err := l.gather(ctx, 0, func(i int) protocol.Request {
		if i != member {
			return protocol.Request{}
		}
		return r
	}, func([]*protocol.Reply) bool { return true })
	if errors.Is(err, ErrNoQuorum) && ctx.Err() == nil {
		err = errNoAnswer
	}
	return replies[member], err
}

var errNoAnswer = errors.New("no answer")

func problem(r *protocol.Reply) error {
	switch {
	case r == nil:
		return errNoAnswer
	case r.State != nil && !r.State.Voting:
		return errors.New("does not vote yet")
	}
	return r.Err()
}

func (l *Log) noQuorum(replies []*protocol.Reply) error {
	var formats []string
	args := []any{ErrNoQuorum}
	for i, r := range replies {
		if err := problem(r); err != nil {
			formats, args = append(formats, "%s: %w"), append(args, l.uri.Members[i], err)
		}
	}
	if len(formats) == 0 {
		return fmt.Errorf("%w: they hold different logs of this name", ErrNoQuorum)
	}
	return fmt.Errorf("%w ("+strings.Join(formats, "; ")+")", args...)
}

func count(replies []*protocol.Reply, match func(*protocol.Reply) bool) (n int) {
	for _, r := range replies {
		if r != nil && match(r) {
			n++
		}
	}
	return n
}
