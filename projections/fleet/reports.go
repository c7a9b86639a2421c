package fleet

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

// chunkTimeout bounds the wait for one chunk. For the first, the DataNode lists and sorts all its replicas.
const chunkTimeout = 15 * time.Second

var errSuperseded = errors.New("the DataNode restarted or died meanwhile")

// pull is a full report in progress. Every update that arrives meanwhile wins over it: if the updates have no gap,
// they end in the latest state whether the listing came before or after them.
type pull struct {
	newer map[edit.BlockID]struct{}
	gap   bool
	after edit.BlockID // Where the chunks so far have ended.
}

// needReport notes that the block map may have missed some of a node's news.
func (f *Fleet) needReport(m *member) {
	if m.inStep = false; m.pull != nil {
		m.pull.gap = true
	}
	f.confirm(m)
	f.queueReport(m)
}

// queueReport is called on every heartbeat too, so a report that failed is asked for until one is whole.
func (f *Fleet) queueReport(m *member) {
	if !m.inStep && !m.queued && m.pull == nil && !m.dead {
		m.queued = offer(f.reportsDue, m)
	}
}

func (f *Fleet) pull(ctx context.Context, m *member) {
	report := rand.Uint64()
	f.pullWith(m, func(to contact, index int) (chunk event.ReportChunk, err error) {
		err = to.server.request(ctx, chunkTimeout, f.subjects.Report(to.id), event.ReportRequest{Report: report, Chunk: index}, &chunk)
		return chunk, err
	})
}

func (f *Fleet) pullWith(m *member, fetch func(to contact, index int) (event.ReportChunk, error)) {
	p := &pull{newer: map[edit.BlockID]struct{}{}}
	f.mu.Lock()
	m.queued, m.pull = false, p
	f.mu.Unlock()

	err := f.takeChunks(m, p, fetch)
	if err != nil {
		f.log.Debug("a full report failed", "slot", m.slot, "error", err)
	}
	f.mu.Lock()
	if m.pull == p {
		m.pull, m.inStep = nil, err == nil && !p.gap && !m.dead
		if err == nil {
			m.reported = f.options.Clock.Now()
			f.describe(m)
			f.queueReport(m)
			f.wakeRepair()
		}
	}
	f.mu.Unlock()
	f.options.OnChange()
}

func (f *Fleet) takeChunks(m *member, p *pull, fetch func(contact, int) (event.ReportChunk, error)) error {
	for index := 0; ; index++ {
		f.mu.RLock()
		to := m.contact
		f.mu.RUnlock()
		chunk, err := fetch(to, index)
		switch {
		case err != nil:
			return err
		case chunk.Error != "":
			return errors.New(chunk.Error)
		case chunk.Incarnation != to.incarnation:
			return errSuperseded
		case !chunk.Last && len(chunk.Replicas) == 0:
			return errors.New("the report has an empty chunk")
		}
		if err := f.reconcile(m, p, &chunk); err != nil || chunk.Last {
			return err
		}
	}
}

func (f *Fleet) reconcile(m *member, p *pull, chunk *event.ReportChunk) (err error) {
	report := blocks.Report{Node: m.slot, After: p.after, Through: math.MaxUint64, Replicas: chunk.Replicas, Newer: p.newer}
	if !chunk.Last {
		report.Through = chunk.Replicas[len(chunk.Replicas)-1].ID
	}
	p.after = report.Through
	f.reconciling.Lock()
	defer f.reconciling.Unlock()
	inSlices(&f.mu, func() bool {
		if m.pull != p {
			err = errSuperseded
			return false
		}
		return f.blocks.Reconcile(&report)
	})
	f.mu.RLock()
	defer f.mu.RUnlock()
	for id := range f.waiters {
		f.notify(id)
	}
	return err
}
