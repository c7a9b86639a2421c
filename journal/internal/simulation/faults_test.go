//go:build !race

package simulation

import (
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	roomy = 1 << 40
	// Every segment has this many bytes of headers before its first record.
	headersBytes = 80
)

var segmentDir = filepath.Join("/", logName, "current")

// A fault says whether it could strike.
var faults = []struct {
	name   string
	strike func(*world, *memberProcess, *writerProcess) bool
}{
	{"one-way partition", func(w *world, m *memberProcess, _ *writerProcess) bool {
		other := pick(w, &pick(w, w.writers...).process, &pick(w, w.tailers...).process, &pick(w, w.members...).process)
		w.cutUntil[pick(w, path{other, &m.process}, path{&m.process, other})] = w.later()
		return true
	}},
	{"writer cut off with a minority", func(w *world, m *memberProcess, p *writerProcess) bool {
		until := w.later()
		for _, other := range w.members {
			if other != m {
				w.cutUntil[path{&p.process, &other.process}] = until
			}
		}
		return true
	}},
	{"member cut off", func(w *world, m *memberProcess, _ *writerProcess) bool {
		until := w.later()
		for _, p := range w.writers {
			w.cutUntil[path{&p.process, &m.process}] = until
		}
		return true
	}},
	{"writer paused", func(w *world, _ *memberProcess, p *writerProcess) bool {
		p.pausedUntil = w.later()
		return true
	}},
	{"member paused", func(w *world, m *memberProcess, _ *writerProcess) bool {
		m.pausedUntil = w.later()
		return true
	}},
	{"writer killed", func(w *world, _ *memberProcess, p *writerProcess) bool {
		w.killWriter(p)
		return true
	}},
	{"member killed", func(w *world, m *memberProcess, _ *writerProcess) bool {
		w.stop(m)
		return true
	}},
	{"power loss with torn writes", func(w *world, m *memberProcess, _ *writerProcess) bool {
		m.disk.LosePowerAt(m.disk.Steps() + w.random.IntN(12))
		return true
	}},
	{"power loss on all members", func(w *world, _ *memberProcess, _ *writerProcess) bool {
		for _, m := range w.members {
			w.cutPower(m)
		}
		return true
	}},
	{"disk full", func(w *world, m *memberProcess, _ *writerProcess) bool {
		space, err := m.disk.Space("/")
		m.disk.SetCapacity(space.Total - space.Free + w.random.Int64N(100))
		w.after(w.later().Sub(w.now), func() { m.disk.SetCapacity(roomy) })
		return err == nil
	}},
	{"disk errors", func(w *world, m *memberProcess, _ *writerProcess) bool {
		until := w.later()
		m.disk.SetFault(func(op disk.Op, _ string) error {
			if w.storm && w.now.Before(until) && op != disk.OpStat && w.chance(0.2) {
				return syscall.EIO
			}
			return nil
		})
		return true
	}},
	{"member wiped", func(w *world, m *memberProcess, _ *writerProcess) bool {
		if !w.mayHurt(m) {
			return false
		}
		m.disk, m.hurt = disk.NewMemory(w.random.Uint64()), true
		w.stop(m)
		return true
	}},
	{"byte flipped", func(w *world, m *memberProcess, _ *writerProcess) bool {
		flipped := w.mayHurt(m) && w.flipByte(m)
		m.hurt = m.hurt || flipped
		return flipped
	}},
	{"roll", func(w *world, _ *memberProcess, p *writerProcess) bool {
		return w.command(p, func() { p.machine.Roll(w.now) })
	}},
	{"release", func(w *world, _ *memberProcess, p *writerProcess) bool {
		return w.command(p, func() { p.machine.Release(w.now) })
	}},
	{"purge", func(w *world, m *memberProcess, p *writerProcess) bool {
		before := w.newest - min(w.newest, segment.Txid(w.random.IntN(300)))
		w.purgedBelow = max(w.purgedBelow, before)
		w.request(&p.process, "", m.index, protocol.Request{Op: protocol.OpPurge, Log: w.meta.ID, From: before, Application: w.meta.Application})
		return true
	}},
	{"tailer restarted", func(w *world, _ *memberProcess, _ *writerProcess) bool {
		w.startTailer(pick(w, w.tailers...))
		return true
	}},
}

// strike picks a few kinds of fault for the run, which reaches deeper states than all at once.
func (w *world) strike() {
	pace := pick(w, lease/5, lease/2, lease)
	kinds := w.random.Perm(len(faults))[:3+w.random.IntN(len(faults)-2)]
	w.every(&process{}, pace, func() {
		if !w.storm {
			return
		}
		fault, m, p := faults[pick(w, kinds...)], pick(w, w.members...), pick(w, w.writers...)
		for _, other := range w.writers {
			if other.machine != nil && other.serving && w.chance(0.7) {
				p = other
			}
		}
		if fault.strike(w, m, p) {
			w.note(m.name+" or "+p.name, fault.name)
		}
	})
}

// crashesAfter may kill a writer between two sends. It often hides the member
// that got the last one from the next election, so that recoveries disagree.
func (w *world) crashesAfter(p *writerProcess, sent protocol.Message) bool {
	what, odds := "writer crashed inside a recovery", w.crashRate
	switch r := sent.Request; {
	case p.serving && len(r.Records) > 0:
		what, odds = "writer crashed between two sends", odds/10
	case r.Op != protocol.OpAccept && r.Op != protocol.OpFinalize && len(r.Records) == 0:
		return false
	}
	if !w.storm || !w.chance(odds) {
		return false
	}
	w.note(p.name, what)
	w.killWriter(p)
	if w.chance(0.7) {
		for _, other := range w.writers {
			for i, m := range w.members {
				delete(w.cutUntil, path{&m.process, &other.process})
				if i == sent.To {
					w.cutUntil[path{&m.process, &other.process}] = w.now.Add(3 * lease)
				}
			}
		}
	}
	return true
}

func (w *world) later() time.Time {
	return w.now.Add(w.upTo(pick(w, lease/2, lease, 2*lease, 6*lease)))
}

func (w *world) command(p *writerProcess, do func()) bool {
	if p.machine == nil || !p.serving || w.now.Before(p.pausedUntil) {
		return false
	}
	do()
	w.settle(p)
	return true
}

func (w *world) stop(m *memberProcess) {
	m.host = nil
	w.after(w.upTo(pick(w, lease/20, lease, 3*lease)), func() { w.boot(m) })
}

func (w *world) cutPower(m *memberProcess) {
	m.disk = m.disk.Reboot()
	w.stop(m)
}

// mayHurt keeps the loss of data to a minority, which is all that a quorum can promise to survive.
func (w *world) mayHurt(victim *memberProcess) bool {
	hurt := 1
	for _, m := range w.members {
		if m.hurt = m.hurt && w.flaw(m, 0) != ""; m.hurt && m != victim {
			hurt++
		}
	}
	return hurt <= len(w.members)-protocol.Majority(len(w.members))
}

// flipByte spares an open segment's last frame, where damage looks like a torn tail.
func (w *world) flipByte(m *memberProcess) bool {
	state := w.ask(m, protocol.Request{Op: protocol.OpSurvey, From: 1}).State
	if state == nil || len(state.Files) == 0 {
		return false
	}
	file := pick(w, state.Files...)
	name, span := segment.FinalName(file.First, file.Last), file.Bytes
	if !file.Finalized {
		name, span = segment.OpenName(file.First), headersBytes
	}
	name = filepath.Join(segmentDir, name)
	if r, err := segment.Open(m.disk, name); err != nil {
		return false
	} else if _, records, err := r.Next(); err != nil || headersBytes+int64(len(records)) == file.Bytes && !file.Finalized {
		return false
	}
	f, err := m.disk.OpenFile(name, os.O_RDWR)
	if err != nil {
		return false
	}
	b, at := []byte{0}, w.random.Int64N(span)
	if _, err := f.ReadAt(b, at); err != nil {
		return false
	}
	b[0] ^= 1 << w.random.IntN(8)
	_, err = f.WriteAt(b, at)
	_ = f.Sync() // If it fails, the damage may heal by a power loss.
	return err == nil
}

func (w *world) heal() {
	w.tracef("all is healed")
	w.storm, w.healedAt = false, w.newest
	clear(w.cutUntil)
	for _, m := range w.members {
		m.disk.SetCapacity(roomy)
		m.disk.LosePowerAt(-1)
	}
}
