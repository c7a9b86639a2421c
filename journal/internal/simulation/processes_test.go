//go:build !race

package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/internal/member"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const syncInterval = time.Second

type memberProcess struct {
	process
	index int
	disk  *disk.Memory
	host  *member.Host // Nil while it is down.
	hurt  bool         // It has lost data, and is not known to be whole again.
}

func (w *world) fork() *rand.Rand { return rand.New(rand.NewPCG(w.random.Uint64(), 0)) }

func (w *world) newMember(i int) *memberProcess {
	m := &memberProcess{process: process{name: w.addresses[i]}, index: i, disk: disk.NewMemory(w.random.Uint64())}
	w.boot(m)
	roster := &protocol.Roster{Members: w.addresses, Self: i}
	if reply := w.ask(m, protocol.Request{Op: protocol.OpCreate, Meta: &w.meta, Roster: roster}); reply.Refusal != "" {
		w.violate("create: %v", reply.Err())
	}
	w.repliers[m.name] = func(_ int, reply *protocol.Reply) {
		if m.host != nil {
			w.emit(m, m.host.PeerReplied(w.now, logName, reply))
		}
	}
	w.every(&m.process, 100*time.Millisecond, func() {
		if m.host != nil {
			w.emit(m, m.host.Tick(w.now))
		}
	})
	return m
}

func (w *world) boot(m *memberProcess) {
	if m.host != nil {
		return
	}
	var err error
	if m.host, err = member.Open(w.now, member.Config{Disk: m.disk, Dir: "/", SyncInterval: syncInterval, Random: w.fork(), Logger: w.logger}); err != nil {
		w.after(lease, func() { w.boot(m) })
	}
	w.survived(m)
}

// survived crashes a member whose disk has just lost power.
func (w *world) survived(m *memberProcess) bool {
	if _, err := m.disk.Space("/"); !errors.Is(err, disk.ErrPowerLost) {
		return true
	}
	w.note(m.name, "power lost in the middle of a step")
	w.cutPower(m)
	return false
}

// ask is the oracle's own look at a member, past the network.
func (w *world) ask(m *memberProcess, r protocol.Request) protocol.Reply {
	if m.host == nil {
		return protocol.Reply{Refusal: protocol.Failed}
	}
	return m.host.Handle(w.now, member.Call{Log: logName, ReplyTo: "oracle", Request: &r}).Answers[0].Reply
}

// request sends r to a member. The reply goes to the replier at replyTo.
func (w *world) request(from *process, replyTo string, to int, r protocol.Request) {
	m := w.members[to]
	if r.Op == protocol.OpCommit {
		replyTo = ""
	}
	w.transmit(from, &m.process, &r, func() {
		// A node subscribes to the writes of its own logs only.
		if m.host == nil || r.Op.Channel() == protocol.ChannelWrite && len(m.host.Logs()) == 0 {
			return
		}
		if (r.Op == protocol.OpAccept || r.Op == protocol.OpFinalize) && w.storm && w.chance(w.crashRate/2) {
			w.note(m.name, "member crashed inside a recovery or roll")
			m.disk.LosePowerAt(m.disk.Steps() + w.random.IntN(6))
		}
		w.emit(m, m.host.Handle(w.now, member.Call{Log: logName, ReplyTo: replyTo, Request: &r}))
	})
}

func (w *world) emit(m *memberProcess, out member.Output) {
	if !w.survived(m) {
		return
	}
	for _, a := range out.Answers {
		if receive := w.repliers[a.To]; receive != nil {
			w.transmit(&m.process, w.processAt(a.To), &a.Reply, func() { receive(m.index, &a.Reply) })
		}
	}
	for _, r := range out.Requests {
		w.request(&m.process, m.name, slices.Index(w.addresses, r.Address), r.Request)
	}
}

func (w *world) processAt(address string) *process {
	switch i := int(address[1] - '0'); address[0] {
	case 'm':
		return &w.members[i].process
	case 'w':
		return &w.writers[i].process
	default:
		return &w.tailers[i].process
	}
}

type writerProcess struct {
	process
	machine *protocol.Writer // Nil while it is down.
	inbox   string
	serving bool
	alarmAt time.Time
	acked   segment.Txid
	staged  map[segment.Txid]string
}

func (w *world) newWriter(i int) *writerProcess {
	p := &writerProcess{process: process{name: fmt.Sprint("w", i)}}
	w.after(w.upTo(lease), func() { w.startWriter(p) })
	w.every(&p.process, lease/20, func() {
		if p.machine != nil {
			p.machine.Tick(w.now)
			w.settle(p)
		}
	})
	w.every(&p.process, pick[time.Duration](w, 15, 50, 150)*time.Millisecond, func() { w.work(p) })
	return p
}

func (w *world) startWriter(p *writerProcess) {
	if p.machine != nil {
		return
	}
	w.count("writer started")
	patience, holder := 4*lease, pick(w, "", p.name)
	if w.duel && w.storm {
		w.count("writer duelled without a lease")
		holder = "anybody"
	}
	machine := protocol.NewWriter(w.now, protocol.WriterConfig{
		Meta: w.meta, Members: w.addresses, Holder: holder, Lease: lease, Random: w.fork(), Logger: w.logger,
		SegmentBytes: pick[int64](w, 1<<10, 8<<10, 1<<20), SpareBytes: pick[int64](w, 0, 500, 1<<20),
		Timeouts: protocol.Timeouts{Write: patience, StartSegment: patience, FinalizeSegment: patience, NewEpoch: patience, AcceptRecovery: patience},
	})
	*p = writerProcess{process: p.process, machine: machine, inbox: fmt.Sprint(p.name, ".", w.counts["writer started"]), staged: map[segment.Txid]string{}}
	w.repliers[p.inbox] = func(from int, reply *protocol.Reply) {
		if p.machine == machine {
			machine.Receive(w.now, from, reply)
			w.settle(p)
		}
	}
	w.settle(p)
}

func (w *world) killWriter(p *writerProcess) {
	p.machine = nil
	w.after(w.upTo(pick(w, lease/10, lease, 2*lease)), func() { w.startWriter(p) })
}

// work appends a few records. A writer that has lost its lease tries too: epochs alone must stop it.
func (w *world) work(p *writerProcess) {
	if p.machine == nil || !p.serving || w.quiet {
		return
	}
	for range 1 + w.random.IntN(3) {
		w.count("record staged")
		data := fmt.Sprint(p.inbox, " ", w.counts["record staged"], strings.Repeat(".", pick(w, 0, 0, 30, 700)))
		if txid, err := p.machine.Stage([]byte(data)); err == nil {
			p.staged[txid] = data
			w.doomed[data] = p.machine.Epoch() < w.servingEpoch
		}
	}
	p.machine.Flush(w.now)
	w.settle(p)
}

// settle checks what a writer's step claims, and sends its requests.
func (w *world) settle(p *writerProcess) {
	w.checkWriter(p)
	if machine, at := p.machine, p.machine.WakeAt(); at.After(w.now) && !at.Equal(p.alarmAt) {
		w.count("batch held back from a spare member")
		p.alarmAt = at
		w.after(at.Sub(w.now), func() {
			if p.machine == machine && !w.now.Before(p.pausedUntil) {
				machine.Wake(w.now)
				w.settle(p)
			}
		})
	}
	for _, message := range p.machine.Outbox() {
		r := message.Request
		w.request(&p.process, p.inbox, message.To, r)
		if r.Op == protocol.OpRead {
			w.count("records relayed to a member that was behind")
		}
		if w.crashesAfter(p, message) {
			return
		}
	}
	switch err := p.machine.Err(); {
	case err == nil:
		return
	case errors.Is(err, protocol.ErrFenced):
		w.note(p.name, "writer fenced")
	case errors.Is(err, protocol.ErrNoQuorum):
		w.note(p.name, "writer gave up without a quorum")
	case errors.Is(err, protocol.ErrClosed):
		w.note(p.name, "writer released")
	default:
		w.violate("%s ended with %v", p.name, err)
	}
	w.killWriter(p)
}

type tailerProcess struct {
	process
	machine *protocol.Tailer
	inbox   string
	next    segment.Txid // 0 until the first delivery.
}

func (w *world) newTailer(i int) *tailerProcess {
	t := &tailerProcess{process: process{name: fmt.Sprint("t", i)}}
	w.startTailer(t)
	w.every(&t.process, 40*time.Millisecond, func() {
		delivery, delivered := t.machine.Tick(w.now)
		w.consume(t, delivery, delivered)
	})
	return t
}

func (w *world) startTailer(t *tailerProcess) {
	w.count("tailer started")
	machine := protocol.NewTailer(w.meta.ID, w.meta.Members, 0)
	t.machine, t.next, t.inbox = machine, 0, fmt.Sprint(t.name, ".", w.counts["tailer started"])
	w.repliers[t.inbox] = func(from int, reply *protocol.Reply) {
		if t.machine == machine {
			delivery, delivered := machine.Receive(w.now, from, reply)
			w.consume(t, delivery, delivered)
		}
	}
}

func (w *world) consume(t *tailerProcess, d protocol.Delivery, delivered bool) {
	if delivered {
		if t.next != 0 && d.From != t.next {
			w.violate("%s got txid %d, and wanted %d", t.name, d.From, t.next)
		}
		t.next = d.From
		for record := range d.Records.All(d.From) {
			w.witness(t.name, record.Txid, text(record))
			t.next++
		}
	}
	for _, message := range t.machine.Outbox() {
		w.request(&t.process, t.inbox, message.To, message.Request)
	}
	switch err := t.machine.Err(); {
	case err == nil:
	case errors.Is(err, protocol.ErrPurged) && t.next < w.purgedBelow:
		w.note(t.name, "tailer fell behind a purge")
		w.startTailer(t)
	default:
		w.violate("%s ended with %v", t.name, err)
	}
}
