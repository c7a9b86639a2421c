// Package member is a JournalNode's side of the protocol, as step functions:
// they take the time and a message, work on the disk that they were given, and
// return the messages to send. They start no goroutine and use no network.
package member

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

const (
	maxLogs = 1024
	// maxLabelBytes bounds a log's application and identity.
	maxLabelBytes = 1024
	// maxStart bounds a log's first txid and epoch, leaving room in a file name and in an int64.
	maxStart = 1 << 62
)

// Config configures a [Host]. Dir must exist.
type Config struct {
	Disk disk.Disk
	Dir  string
	// SyncInterval is the time between looks at the peers. With 0 nothing is copied from them.
	SyncInterval time.Duration
	Random       *rand.Rand
	Logger       *slog.Logger
}

// Call is a request for the named log. Its answer goes to ReplyTo, unless that is empty.
type Call struct {
	Log     string
	ReplyTo string
	Request *protocol.Request
	// Guest marks a caller that may have only the read-only credentials.
	Guest bool
}

// Answer is a reply to send.
type Answer struct {
	To    string
	Reply protocol.Reply
}

// PeerRequest is a request to send to another member. Its reply goes to [Host.PeerReplied].
type PeerRequest struct {
	Address string
	Log     string
	Request protocol.Request
}

// Output is what a step wants sent.
type Output struct {
	Answers  []Answer
	Requests []PeerRequest
}

func (o *Output) answer(call Call, reply protocol.Reply) {
	if call.ReplyTo != "" {
		reply.Op, reply.ID = call.Request.Op, call.Request.ID
		o.Answers = append(o.Answers, Answer{call.ReplyTo, reply})
	}
}

// Host holds the logs of one member. It is safe for concurrent use.
type Host struct {
	config   Config
	creating sync.Mutex // Held while a log appears or goes.

	mu   sync.Mutex // Never held during I/O.
	logs map[string]*log
}

// Open loads every log in the folder. One that cannot be loaded refuses its requests, and says why.
func Open(now time.Time, config Config) (*Host, error) {
	h := &Host{config: config, logs: map[string]*log{}}
	entries, err := config.Disk.ReadDir(config.Dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && protocol.CheckName("log", name) == nil {
			if _, err := config.Disk.Stat(h.folder(name).path(versionFile)); !errors.Is(err, fs.ErrNotExist) {
				h.add(now, name)
			}
		}
	}
	return h, nil
}

func (h *Host) folder(name string) folder {
	return folder{h.config.Disk, filepath.Join(h.config.Dir, name, currentDir)}
}

// random is never 0.
func (h *Host) random() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.config.Random.Uint64() | 1
}

func (h *Host) add(now time.Time, name string) {
	l := &log{host: h, name: name, logger: h.config.Logger.With("log", name), failure: errNotLoaded}
	l.store = store{folder: h.folder(name), salt: func() uint32 { return uint32(h.random() >> 32) }}
	_ = l.ready(now) // It reports its own failure, and tries again.
	h.mu.Lock()
	defer h.mu.Unlock()
	h.logs[name] = l
}

func (h *Host) find(name string) *log {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.logs[name]
}

func (h *Host) drop(l *log) {
	l.retire()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.logs[l.name] == l {
		delete(h.logs, l.name)
	}
}

// Logs lists the logs' names in order.
func (h *Host) Logs() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.logs))
}

// Close closes all files.
func (h *Host) Close() {
	for _, name := range h.Logs() {
		if l := h.find(name); l != nil {
			l.retire()
		}
	}
}

// Handle serves one request. Only the lease channel's never wait for the disk.
func (h *Host) Handle(now time.Time, call Call) (out Output) {
	r := call.Request
	channel := r.Op.Channel()
	if channel == protocol.ChannelCreate {
		out.answer(call, h.create(now, call.Log, r))
		return out
	}
	l := h.find(call.Log)
	if l == nil {
		out.answer(call, protocol.Reply{Refusal: protocol.NoLog})
		return out
	}
	if meta := l.meta.Load(); channel == protocol.ChannelLease && meta != nil && meta.ID == r.Log {
		out.answer(call, l.gate.answer(now, r))
		return out
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch err := l.ready(now); {
	case err != nil:
		out.answer(call, refusal(err))
	case r.Log != l.meta.Load().ID && (r.Log != 0 || channel != protocol.ChannelRead):
		out.answer(call, protocol.Reply{Refusal: protocol.WrongLog, Detail: "it has been created anew"})
	case channel == protocol.ChannelLease:
		out.answer(call, l.gate.answer(now, r))
	case r.Op == protocol.OpSurvey:
		out.answer(call, l.survey(now, r.From))
	case r.Op == protocol.OpRead:
		if reply, answered := l.readOrWait(now, call); answered {
			out.answer(call, reply)
		}
	default:
		out.answer(call, l.change(now, r))
		l.wake(now, &out)
	}
	return out
}

// PeerReplied takes the reply to a [PeerRequest].
func (h *Host) PeerReplied(now time.Time, name string, reply *protocol.Reply) (out Output) {
	if l := h.find(name); l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.failure == nil && reply.ID != 0 && reply.ID == l.mender.id {
			l.mend(now, reply, &out)
		}
	}
	return out
}

// Tick does a little background work. Call it some twenty times a second.
func (h *Host) Tick(now time.Time) (out Output) {
	for _, name := range h.Logs() {
		if l := h.find(name); l != nil && !l.tick(now, &out) {
			h.drop(l)
		}
	}
	return out
}

// OpenSegment opens a finalized segment of a log, by its file name.
func (h *Host) OpenSegment(name, file string) (disk.File, error) {
	if _, last, _ := segment.ParseName(file); last == 0 || h.find(name) == nil {
		return nil, fs.ErrNotExist
	}
	return disk.Open(h.config.Disk, h.folder(name).path(file))
}

func validMeta(m *protocol.Meta) bool {
	return m != nil && m.ID != 0 && m.First > 0 && m.First < maxStart && m.EpochFloor < maxStart &&
		m.Members <= protocol.MaxMembers && max(len(m.Application), len(m.Identity)) <= maxLabelBytes
}

func (h *Host) create(now time.Time, name string, r *protocol.Request) protocol.Reply {
	if protocol.CheckName("log", name) != nil || !validMeta(r.Meta) || !validRoster(r.Roster, r.Meta) {
		return malformed(r)
	}
	h.creating.Lock()
	defer h.creating.Unlock()
	switch old := h.find(name); {
	case old == nil && len(h.Logs()) >= maxLogs:
		return refusal(fmt.Errorf("a member holds at most %d logs", maxLogs))
	case old == nil && r.Op == protocol.OpCreate && !r.Force && h.folder(name).hasSegments():
		return protocol.Reply{Refusal: protocol.Exists, Detail: "its folder holds segments, but no " + versionFile}
	case old == nil:
	case old.meta.Load() != nil && old.meta.Load().ID == r.Meta.ID:
		return protocol.Reply{}
	case !r.Force:
		return protocol.Reply{Refusal: protocol.Exists}
	case old.gate.leaseLeft(now) > 0:
		return protocol.Reply{Refusal: protocol.Leased}
	default:
		h.drop(old)
	}
	if err := h.format(h.folder(name), r); err != nil {
		return refusal(err)
	}
	if r.Op == protocol.OpJoin {
		h.config.Logger.Warn("this member lacks a log of its peers, and copies it", "log", name)
	}
	h.add(now, name)
	return protocol.Reply{}
}

// format empties a folder and writes a new log's files. VERSION goes first and comes last.
func (h *Host) format(f folder, r *protocol.Request) error {
	for _, step := range []func() error{
		func() error { return disk.MkdirAll(f.disk, f.dir) },
		func() error { return f.remove(versionFile) },
		func() error { return f.disk.SyncDir(f.dir) },
		func() error { return f.eachEntry(f.remove) },
		func() error { return disk.MkdirAll(f.disk, f.path(paxosDir)) },
		func() error { return f.save(promiseFile, promise{Epoch: r.Meta.EpochFloor, Roster: *r.Roster}) },
		func() error { return f.save(membershipFile, membership{h.random(), r.Op == protocol.OpCreate}) },
		func() error { return disk.WriteFile(f.disk, f.path(firstFile(r.Meta.First)), nil) },
		func() error { return f.save(versionFile, r.Meta) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
