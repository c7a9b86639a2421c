package node

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/journal/internal/member"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/meter"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	recentEpochWindow = time.Hour
	maxRecentEpochs   = 1000
)

// Stats are a JournalNode's figures. Counts run from its start.
type Stats struct {
	Logs map[string]LogStats `json:"logs"`
}

// LogStats describe this member's copy of one log.
type LogStats struct {
	Error         string        `json:"error,omitempty"` // Why the last batch was not written, or the copy cannot be read.
	Voting        bool          `json:"voting"`
	PromisedEpoch segment.Epoch `json:"promisedEpoch"`
	WriterEpoch   segment.Epoch `json:"writerEpoch"`
	RecentEpochs  int           `json:"recentEpochs"` // New ones in the last hour.
	Last          segment.Txid  `json:"last"`
	Committed     segment.Txid  `json:"committed"`

	Records uint64        `json:"records"` // Written, as are Bytes.
	Bytes   uint64        `json:"bytes"`
	Syncs   meter.Latency `json:"syncs"` // Each writes and syncs one batch.
}

// logMeter watches one log's write channel.
type logMeter struct {
	syncs          meter.Timer
	records, bytes atomic.Uint64
	failure        atomic.Pointer[string] // Of the last batch.

	mu     sync.Mutex
	epoch  segment.Epoch
	raised []time.Time
}

// note takes a request that the member has answered.
func (n *Node) note(m *logMeter, r *protocol.Request, reply *protocol.Reply, began time.Time) {
	writes := r.Op == protocol.OpAppend && len(r.Records) > 0
	switch {
	case writes && reply.Refusal == protocol.Failed:
		m.failure.Store(new(reply.Detail))
	case reply.Refusal != "":
	case writes:
		m.failure.Store(nil)
		m.syncs.Observe(began, n.options.Clock.Now())
		count, _ := r.Records.Count()
		m.records.Add(uint64(count))
		m.bytes.Add(uint64(len(r.Records)))
	case r.Op == protocol.OpPromise || r.Op == protocol.OpFollow:
		m.mu.Lock()
		defer m.mu.Unlock()
		if r.Epoch > m.epoch {
			m.epoch, m.raised = r.Epoch, append(m.raised[max(0, len(m.raised)-maxRecentEpochs+1):], began)
		}
	}
}

func (m *logMeter) stats(now time.Time) LogStats {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.raised = slices.DeleteFunc(m.raised, func(at time.Time) bool { return now.Sub(at) > recentEpochWindow })
	stats := LogStats{RecentEpochs: len(m.raised), Records: m.records.Load(), Bytes: m.bytes.Load(), Syncs: m.syncs.Latency(now)}
	if failure := m.failure.Load(); failure != nil {
		stats.Error = *failure
	}
	return stats
}

func (n *Node) measured(log string) LogStats {
	n.mu.Lock()
	m := n.listened[log]
	n.mu.Unlock()
	if m == nil {
		return LogStats{}
	}
	return m.stats(n.options.Clock.Now())
}

func (n *Node) strain(log string) *protocol.Strain {
	s := n.measured(log)
	return &protocol.Strain{Syncs: s.Syncs.FiveMinutes.Count, SyncP95: s.Syncs.FiveMinutes.P95, Epochs: s.RecentEpochs}
}

// Stats waits for the syncs that are under way.
func (n *Node) Stats() Stats {
	stats := Stats{Logs: map[string]LogStats{}}
	for _, name := range n.host.Logs() {
		log, now := n.measured(name), n.options.Clock.Now()
		reply := &n.host.Handle(now, member.Call{Log: name, ReplyTo: "stats", Request: &protocol.Request{Op: protocol.OpSurvey}}).Answers[0].Reply
		if err := reply.Err(); err != nil {
			log.Error = err.Error()
		} else {
			log.Voting, log.PromisedEpoch, log.WriterEpoch = reply.State.Voting, reply.Promised, reply.State.WriterEpoch
			log.Last, log.Committed = max(reply.Segment.Last, reply.First-1), reply.Committed
		}
		stats.Logs[name] = log
	}
	return stats
}
