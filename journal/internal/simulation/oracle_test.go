//go:build !race

package simulation

import (
	"fmt"

	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const markerText = "a marker"

// The oracle knows all that anyone was told is committed.
type oracle struct {
	history      map[segment.Txid]string
	newest       segment.Txid
	doomed       map[string]bool // Records staged after a later writer began.
	servingEpoch segment.Epoch
	purgedBelow  segment.Txid
	healedAt     segment.Txid
	quiet        bool // Writers have shown progress, and rest.
}

func text(r segment.Record) string {
	if r.Marker {
		return markerText
	}
	return string(r.Data)
}

// witness holds everybody to one history.
func (w *world) witness(who string, txid segment.Txid, record string) {
	if known, seen := w.history[txid]; seen && known != record {
		w.violate("history changed: %s has %.20q at txid %d, which was committed as %.20q", who, record, txid, known)
	}
	if w.doomed[record] {
		w.violate("a fenced writer committed %.20q at txid %d", record, txid)
	}
	w.history[txid], w.newest = record, max(w.newest, txid)
}

func (w *world) checkWriter(p *writerProcess) {
	m := p.machine
	if !m.Serving() {
		return
	}
	if !p.serving {
		w.note(p.name, "writer elected")
		p.serving, p.acked, p.staged[m.Marker()] = true, m.Marker()-1, markerText
		w.servingEpoch = max(w.servingEpoch, m.Epoch())
	}
	for ; p.acked < m.Committed(); p.acked++ {
		w.count("record acknowledged")
		w.witness(p.name, p.acked+1, p.staged[p.acked+1])
	}
	for _, other := range w.writers {
		if o := other.machine; o != nil && !w.duel && o.Epoch() < w.servingEpoch && o.LeaseUntil().After(w.now) {
			w.violate("two leases: %s holds one in epoch %d, and epoch %d has begun", other.name, o.Epoch(), w.servingEpoch)
		}
	}
}

// unwell says what has yet to recover, now that the faults are over.
func (w *world) unwell() string {
	if w.quiet = w.newest > w.healedAt+10; !w.quiet {
		return "nothing more is committed"
	}
	for _, t := range w.tailers {
		if t.next <= w.newest {
			return fmt.Sprintf("%s is at txid %d of %d", t.name, t.next, w.newest)
		}
	}
	for _, m := range w.members {
		if flaw := w.flaw(m, w.newest); flaw != "" {
			return flaw
		}
	}
	return ""
}

// flaw says why a member is not a voter whose disk is sound, has no hole, and reaches txid through.
// It reads the disk itself, so that the member must find its damage unaided.
func (w *world) flaw(m *memberProcess, through segment.Txid) string {
	reply := w.ask(m, protocol.Request{Op: protocol.OpSurvey, From: 1})
	if reply.State == nil || !reply.State.Voting {
		return m.name + " does not vote"
	}
	next := reply.First
	for _, file := range reply.State.Files {
		if _, err := stored(m, file); err != nil || file.First != next {
			return fmt.Sprintf("%s lacks txid %d: %v", m.name, next, err)
		}
		next = file.Last + 1
	}
	if reply.Committed < through {
		return fmt.Sprintf("%s is at txid %d of %d", m.name, reply.Committed, through)
	}
	return ""
}

func stored(m *memberProcess, file protocol.File) (segment.Packed, error) {
	name := segment.OpenName(file.First)
	if file.Finalized {
		name = segment.FinalName(file.First, file.Last)
	}
	r, err := segment.Open(m.disk, segmentDir+"/"+name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	records, err := r.Read(file.First, file.Last, 1<<30)
	if count, _ := records.Count(); err == nil && file.First+count <= file.Last {
		err = segment.ErrCorrupt
	}
	return records, err
}

// audit holds every member's disk to the history.
func (w *world) audit() {
	for _, m := range w.members {
		reply := w.ask(m, protocol.Request{Op: protocol.OpSurvey, From: 1})
		if reply.First > max(w.purgedBelow, w.meta.First) {
			w.violate("records lost: %s starts at txid %d", m.name, reply.First)
		}
		for _, file := range reply.State.Files {
			records, _ := stored(m, file) // flaw has found it sound.
			for record := range records.Between(file.First, file.First, reply.Committed).All(file.First) {
				w.witness(m.name, record.Txid, text(record))
			}
		}
	}
}
