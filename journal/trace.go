package journal

import (
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

// A member that lags by more than these gets a record without its trace.
const (
	maxTraced     = 256
	traceLifetime = 5 * time.Second
)

type tracedRecord struct {
	txid   Txid
	parent string
	staged time.Time
}

// Trace sends a W3C traceparent with a record that is staged and not yet flushed, so that each member's sync joins that trace.
func (w *Writer) Trace(txid Txid, parent []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.traced = append(w.traced[max(0, len(w.traced)-maxTraced+1):], tracedRecord{txid, string(parent), w.log.options.Clock.Now()})
}

func (w *Writer) attachTraces(now time.Time, messages []protocol.Message) []protocol.Message {
	if len(w.traced) == 0 {
		return messages
	}
	w.traced = slices.DeleteFunc(w.traced, func(r tracedRecord) bool { return now.Sub(r.staged) > traceLifetime })
	for i := range messages {
		request := &messages[i].Request
		count, _ := request.Records.Count()
		for _, record := range w.traced {
			if request.From <= record.txid && record.txid < request.From+count {
				request.Traces = append(request.Traces, record.parent)
			}
		}
	}
	return messages
}
