package journal

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

// Verify has every member read every committed frame from its disk, and
// compares the copies. A member starts to repair the damage that this finds.
func (l *Log) Verify(ctx context.Context) (Verification, error) {
	status, newest, err := l.status(ctx, statusGrace)
	if err != nil {
		return Verification{}, l.wrap("verify", err)
	}
	v := Verification{First: status.First, Last: status.Committed}
	var present []int
	for i, member := range status.Members {
		switch {
		case member.Error != "":
			v.report(member.Address, "%s", member.Error)
			continue
		case !member.Voting:
			v.report(member.Address, "does not vote until a writer has taken it back")
		}
		present = append(present, i)
	}
	next := v.First
	for _, file := range status.Segments {
		if file.First > v.Last {
			break
		}
		if file.First > next {
			v.report("every member", "lacks txids %d to %d", next, file.First-1)
		}
		last := min(file.Last, v.Last)
		l.compare(ctx, &v, present, file.First, last, newest)
		next = last + 1
	}
	return v, l.wrap("verify", ctx.Err())
}

func (v *Verification) report(who, format string, args ...any) {
	v.Problems = append(v.Problems, who+": "+fmt.Sprintf(format, args...))
}

func (l *Log) compare(ctx context.Context, v *Verification, members []int, first, last Txid, known protocol.Span) {
	var model, modelHolder string
	for _, i := range members {
		address := l.uri.Members[i]
		switch digest, err := l.digest(ctx, i, first, last, known); {
		case err != nil:
			v.report(address, "txids %d to %d: %v", first, last, err)
		case model == "":
			model, modelHolder = digest, address
		case digest != model:
			v.report(address, "txids %d to %d differ from those of %s", first, last, modelHolder)
		}
	}
}

// digest hashes records and not files, since each member cuts its own frames.
func (l *Log) digest(ctx context.Context, member int, next, last Txid, known protocol.Span) (string, error) {
	hash := sha256.New()
	for next <= last {
		reply, err := l.call(ctx, member, protocol.Request{Op: protocol.OpRead, From: next, Segment: known, Stored: true})
		if err != nil {
			return "", err
		}
		if reply.Refusal != "" && reply.Refusal != protocol.Missing && reply.Refusal != protocol.Unsure {
			return "", reply.Err()
		}
		records := reply.Records.Between(next, next, last)
		count, _ := records.Count()
		if count == 0 {
			return "", fmt.Errorf("missing from txid %d", next)
		}
		hash.Write(records)
		next += count
	}
	return string(hash.Sum(nil)), nil
}
