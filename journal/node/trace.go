package node

import (
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/member"
	"github.com/tuskfs/tuskfs/journal/tracing"
)

// write serves a request of a log's write channel. One sync joins the trace of each record in its batch.
func (n *Node) write(now time.Time, call member.Call, writes *logMeter) member.Output {
	var spans []tracing.Span
	for _, parent := range call.Request.Traces {
		spans = append(spans, n.options.Tracer.Continue([]byte(parent), "sync"))
	}
	out := n.host.Handle(now, call)
	var err error
	if len(out.Answers) > 0 {
		reply := &out.Answers[0].Reply
		err = reply.Err()
		n.note(writes, call.Request, reply, now)
	}
	for _, span := range spans {
		span.Note("tuskfs.batch.bytes", int64(len(call.Request.Records)))
		span.End(err)
	}
	return out
}
