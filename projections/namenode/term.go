package namenode

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

const (
	// maxBatchBytes is how much may gather behind a slow commit before writers are held.
	maxBatchBytes = 4 << 20

	// stampsPerEpoch ties generation stamps to epochs, which start from the clock after a restore. So a new block never
	// has the stamp of an abandoned one, whose DataNode may be away now and would later serve the wrong bytes for it.
	stampsPerEpoch = 16
)

// term is the write path of one spell as the active. One batch is on its way to the journal while the next gathers.
type term struct {
	n      *NameNode
	writer *journal.Writer
	ctx    context.Context
	end    context.CancelCauseFunc

	// publishing is held while a batch takes effect, so that the term cannot be abandoned halfway through one.
	publishing sync.Mutex

	mu        sync.Mutex
	tree      *namespace.Tree // It holds the edits of both batches.
	txid      uint64          // The tree's.
	encoded   []byte
	gathering batch
	flying    *batch
	opened    bool // It has decided something.
	closed    bool // It decides no more.
	// expected is how many requests the gathering batch waits for, until linger fires.
	expected int
	crowd    crowd
	linger   clock.Timer
}

// batch is edits that are committed together, and the requests that wait for them.
type batch struct {
	requests []*request
	changes  []edit.BlockChange
	bytes    int
	view     *namespace.View // As of its last edit.
	sent     time.Time
}

// decide takes the request, unless it returns an obstacle.
func (t *term) decide(r *request) *obstacle {
	defer endOnPanic()
	t.mu.Lock()
	if blocked := t.obstacleFor(r); blocked != nil {
		t.mu.Unlock()
		return blocked
	}
	r.Caller.Time = t.n.clock.Now().UnixMilli()
	if r.outcome.Result, r.outcome.Changed = t.tree.Retried(r.Caller.Call); !r.outcome.Changed {
		if !t.opened {
			t.open(r.Caller.Time)
		}
		var e *edit.Edit
		if e, r.err = t.decision(r.Decide); r.err == nil && e != nil {
			if r.err = t.stage(r, e); r.err == nil {
				t.trace(r)
			}
		}
	}
	// An error or a no-op waits too, for the uncommitted edits that it saw.
	var idle bool
	switch {
	case t.gathering.bytes > 0:
		t.gathering.requests = append(t.gathering.requests, r)
	case t.flying != nil:
		t.flying.requests = append(t.flying.requests, r)
	default:
		idle = true
	}
	view, sealed := t.n.View(), t.seal()
	t.mu.Unlock()
	if sealed {
		t.writer.Flush(t.committed)
	}
	if idle {
		t.n.finish(r, view)
	}
	return nil
}

// open raises the stamps. It waits for the first write, since until then they show which replicas are from the future.
func (t *term) open(now int64) {
	t.opened = true
	caller := t.n.ownCaller()
	caller.Time = now
	if e := t.tree.RaiseFloors(caller, 0, edit.Stamp(t.writer.Epoch())*stampsPerEpoch); e != nil {
		_ = t.stage(new(request), e) // Only an oversized edit fails.
	}
}

// decided tells whether txid has been given out, be it committed or not.
func (t *term) decided(txid uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return txid <= t.txid
}

func (t *term) obstacleFor(r *request) *obstacle {
	switch {
	case t.closed || !t.writer.Leased():
		return t.n.notActive("WRITE")
	case !r.despiteSafeMode && t.n.InSafeMode():
		if _, done := t.tree.Retried(r.Caller.Call); !done { // A refusal would tell the client that its change was not made.
			return t.n.safeModeObstacle(r.Refusal, r.Path)
		}
	case t.gathering.bytes > maxBatchBytes:
		return &obstacle{err: refuse(ErrBusy, "the journal is not keeping up"), patience: electionPatience, wake: &t.n.published}
	}
	return nil
}

// stage applies an edit before the journal has it, so that one that cannot be applied never reaches the log.
func (t *term) stage(r *request, e *edit.Edit) error {
	if t.encoded = e.Encode(t.encoded[:0]); len(t.encoded) > journal.MaxRecordBytes {
		return fmt.Errorf("the request makes an edit of %d bytes, and the limit is %d", len(t.encoded), journal.MaxRecordBytes)
	}
	t.txid++
	result, changes, err := t.tree.Apply(t.txid, e)
	if err != nil {
		panic(fmt.Sprintf("cannot apply the %s just decided for %q: %v", e.Op.Kind(), e.Path, err))
	}
	r.outcome.Result, r.outcome.Changed = result, true
	t.gathering.changes = append(t.gathering.changes, changes...)
	t.gathering.bytes += len(t.encoded)
	if txid, err := t.writer.Stage(t.encoded); err != nil {
		t.closed = true
		t.end(err)
	} else if uint64(txid) != t.txid {
		panic(fmt.Sprintf("the journal gave txid %d to the namespace's %d", txid, t.txid))
	}
	return nil
}

// seal makes what has gathered the flying batch, if the way is clear. The caller must then flush the writer.
func (t *term) seal() bool {
	if t.flying != nil || t.gathering.bytes == 0 || len(t.gathering.requests) < t.expected || t.ctx.Err() != nil {
		return false
	}
	if t.expected > 0 {
		t.expected = 0
		t.linger.Stop()
	}
	sealed := t.gathering
	sealed.view, sealed.sent = t.tree.View(), t.n.clock.Now()
	t.flying, t.gathering = &sealed, batch{}
	return true
}

func (t *term) committed(err error) {
	if err != nil {
		t.end(err)
		return
	}
	landed, sealed := t.publish()
	if sealed {
		t.writer.Flush(t.committed)
	}
	if landed != nil {
		for _, r := range landed.requests {
			t.n.finish(r, landed.view)
		}
	}
}

func (t *term) publish() (landed *batch, sealed bool) {
	t.publishing.Lock()
	defer t.publishing.Unlock()
	t.mu.Lock()
	landed = t.flying
	t.mu.Unlock()
	if landed == nil {
		return nil, false // It was abandoned, and the tail will bring it.
	}
	now := t.n.clock.Now()
	t.n.commits.Observe(landed.sent, now)
	t.n.publish(landed.view, landed.changes)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flying = nil
	if t.expected = t.crowd.expect(now, len(landed.requests), len(t.gathering.requests)); t.expected > 0 {
		t.linger.Reset(longestLinger)
	}
	return landed, t.seal()
}

func (t *term) stopLingering() {
	t.mu.Lock()
	if t.expected > 0 {
		t.crowd.came(len(t.gathering.requests))
	}
	t.expected = 0
	sealed := t.seal()
	t.mu.Unlock()
	if sealed {
		t.writer.Flush(t.committed)
	}
}

// drain stops deciding, and waits until what was decided is committed, or cannot be.
func (t *term) drain(ctx context.Context) {
	t.mu.Lock()
	t.closed = true
	last := t.txid
	t.mu.Unlock()
	for published := t.n.published.next(); t.n.View().Txid() < last; published = t.n.published.next() {
		select {
		case <-published:
		case <-t.ctx.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

// abandon ends the term, and returns the requests that it leaves unanswered.
func (t *term) abandon() []*request {
	t.end(ErrStandby)
	t.publishing.Lock()
	defer t.publishing.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	requests := t.gathering.requests
	if t.flying != nil {
		requests = append(t.flying.requests, requests...)
	}
	t.closed, t.tree, t.flying, t.gathering = true, nil, nil, batch{}
	return requests
}
