// Package protocol holds the journal's messages, and the writer's and the
// tailer's side of the protocol as step functions: they take the time and a
// reply, and leave requests to send. They do no I/O and are not safe for
// concurrent use. Package member is the other side.
package protocol

import (
	"fmt"
	"time"

	"github.com/tuskfs/tuskfs/journal/segment"
)

type (
	txid  = segment.Txid
	epoch = segment.Epoch
)

// Op is what a request asks for. Every one may be lost, late or repeated.
type Op string

// The operations.
const (
	OpCreate   Op = "create"   // Make an empty, voting copy of Meta.
	OpJoin     Op = "join"     // Make an empty copy of Meta, which does not vote yet.
	OpAsk      Op = "ask"      // Tell the promised epoch and the lease, and change nothing.
	OpRenew    Op = "renew"    // Extend Token's lease.
	OpPromise  Op = "promise"  // Vote for Epoch, unless another's lease runs.
	OpFollow   Op = "follow"   // Adopt Epoch, which a majority has promised.
	OpRelease  Op = "release"  // End Token's lease.
	OpAppend   Op = "append"   // Sync Records at From of Segment; with none, only answer.
	OpCommit   Op = "commit"   // Note Committed. It has no reply.
	OpAccept   Op = "accept"   // Record Segment as Epoch's recovery decision.
	OpFinalize Op = "finalize" // Close Segment at its Last.
	OpPurge    Op = "purge"    // Drop the segments below From.
	OpCursor   Op = "cursor"   // Merge Cursors.
	OpRead     Op = "read"     // Send records from From.
	OpSurvey   Op = "survey"   // Send the State, listing segments from From if that is set.
)

// Channel groups the operations that share a subject and a queue.
type Channel string

// The channels. Leases have their own, so that a slow disk cannot end one.
const (
	ChannelCreate Channel = "create"
	ChannelLease  Channel = "lease"
	ChannelWrite  Channel = "write"
	ChannelRead   Channel = "read"
)

// Channel says where op is sent.
func (op Op) Channel() Channel {
	switch op {
	case OpCreate, OpJoin:
		return ChannelCreate
	case OpAsk, OpRenew:
		return ChannelLease
	case OpRead, OpSurvey:
		return ChannelRead
	}
	return ChannelWrite
}

// Subject is the bus subject of a log's channel.
func (c Channel) Subject(log string) string { return "journal." + string(c) + "." + log }

// Span is a segment, or its start. First and Epoch fix its records, since one
// writer made them all: two copies differ only in length.
type Span struct {
	First txid  `msgpack:"first"`
	Last  txid  `msgpack:"last"`
	Epoch epoch `msgpack:"epoch"`
	Final bool  `msgpack:"final,omitempty"`
}

// Same says whether both are of one segment.
func (s Span) Same(other Span) bool { return s.First == other.First && s.Epoch == other.Epoch }

// Meta is fixed when a log is created.
type Meta struct {
	ID          uint64 `msgpack:"id"` // Random: tells a log from an earlier one of its name.
	Application string `msgpack:"application"`
	Identity    string `msgpack:"identity"`
	First       txid   `msgpack:"first"`
	EpochFloor  epoch  `msgpack:"epochFloor"`
	Members     int    `msgpack:"members"`
}

// Roster tells a member where its peers are.
type Roster struct {
	Members []string `msgpack:"members"`
	Self    int      `msgpack:"self"`
}

// Claim is what a writer says of itself.
type Claim struct {
	Holder string        `msgpack:"holder"`
	Lease  time.Duration `msgpack:"lease"`
	// Prior is the epoch whose lease a restarted Holder takes over.
	Prior epoch `msgpack:"prior,omitempty"`
	// Raise asks only those who still follow this writer.
	Raise bool `msgpack:"raise,omitempty"`
	// Admit is the disk that may vote again, once it has all below From.
	Admit uint64 `msgpack:"admit,omitempty"`
}

// Cursor is a tailer's position. The highest version wins; Next 0 is deleted.
type Cursor struct {
	Next    txid   `msgpack:"next"`
	Version uint64 `msgpack:"version"`
}

// Cursors are by name.
type Cursors map[string]Cursor

// Merge takes what is newer in other, and says whether anything was.
func (c Cursors) Merge(other Cursors) (changed bool) {
	for name, theirs := range other {
		if ours := c[name]; theirs.Version > ours.Version || theirs.Version == ours.Version && theirs.Next > ours.Next {
			c[name], changed = theirs, true
		}
	}
	return changed
}

// Request is any message to a member. Each [Op] uses a few fields.
type Request struct {
	Op  Op     `msgpack:"op"`
	ID  uint64 `msgpack:"id,omitempty"`  // Echoed by the reply.
	Log uint64 `msgpack:"log,omitempty"` // Meta.ID. Only reads may leave it out.

	Epoch     epoch          `msgpack:"epoch,omitempty"`
	Token     uint64         `msgpack:"token,omitempty"` // Random: tells rivals for one epoch apart.
	Segment   Span           `msgpack:"segment"`         // In a read: what the reader knows to be committed.
	From      txid           `msgpack:"from,omitempty"`
	Committed txid           `msgpack:"committed,omitempty"` // Covers Segment's records only.
	Records   segment.Packed `msgpack:"records,omitempty"`

	WaitMillis int64 `msgpack:"wait,omitempty"`   // How long a read may wait for a commit.
	Stored     bool  `msgpack:"stored,omitempty"` // Read the disk, not the cache.

	Application string  `msgpack:"application,omitempty"`
	Claim       *Claim  `msgpack:"claim,omitempty"`
	Roster      *Roster `msgpack:"roster,omitempty"`
	Meta        *Meta   `msgpack:"meta,omitempty"`
	Force       bool    `msgpack:"force,omitempty"`
	Cursors     Cursors `msgpack:"cursors,omitempty"`

	Traces []string `msgpack:"-"` // Of Records. They travel in the envelope.
}

// TraceParents makes a request a bus.Traced.
func (r *Request) TraceParents() *[]string { return &r.Traces }

// Refusal says why a member did not do as asked.
type Refusal string

// The refusals.
const (
	NoLog    Refusal = "no-log"
	WrongLog Refusal = "wrong-log"
	Exists   Refusal = "exists"
	Joining  Refusal = "joining"  // It does not vote yet.
	Leased   Refusal = "leased"   // Another's lease runs.
	Fenced   Refusal = "fenced"   // It has promised a higher epoch.
	Stranger Refusal = "stranger" // It needs an OpFollow first.
	Stale    Refusal = "stale"    // It is past that segment.
	Purged   Refusal = "purged"
	Missing  Refusal = "missing" // The records are committed, but not here.
	Unsure   Refusal = "unsure"  // Its records at those committed txids may be the right ones or not.
	Damaged  Refusal = "damaged"
	Failed   Refusal = "failed" // Its disk failed, or the request was malformed.
)

var refusalErrors = map[Refusal]error{
	NoLog: ErrNotFound, WrongLog: ErrWrongLog, Exists: ErrExists, Leased: ErrLeaseHeld,
	Fenced: ErrFenced, Purged: ErrPurged, Damaged: segment.ErrCorrupt,
}

// Reply is any answer of a member.
type Reply struct {
	Op      Op      `msgpack:"op"`
	ID      uint64  `msgpack:"id,omitempty"`
	Refusal Refusal `msgpack:"refusal,omitempty"`
	Detail  string  `msgpack:"detail,omitempty"`

	Promised  epoch         `msgpack:"promised,omitempty"`
	Disk      uint64        `msgpack:"disk,omitempty"`
	LeaseLeft time.Duration `msgpack:"leaseLeft,omitempty"`
	// Segment is the one that was read, or else the newest that is not empty.
	Segment Span `msgpack:"segment"`
	// Accepted is a recovery decision on Segment; its Epoch is the recovering writer's.
	Accepted *Span `msgpack:"accepted,omitempty"`
	// Watched says that tailers wait here, and want to hear of each commit at once.
	Watched bool `msgpack:"watched,omitempty"`

	First     txid           `msgpack:"first,omitempty"` // The oldest txid not purged.
	Committed txid           `msgpack:"committed,omitempty"`
	From      txid           `msgpack:"from,omitempty"`
	Records   segment.Packed `msgpack:"records,omitempty"`
	State     *State         `msgpack:"state,omitempty"`
}

// Err is nil, or the refusal as an error.
func (r *Reply) Err() error {
	kind := refusalErrors[r.Refusal]
	switch {
	case r.Refusal == "":
		return nil
	case kind == nil:
		return fmt.Errorf("%s: %s", r.Refusal, r.Detail)
	case r.Detail == "":
		return kind
	}
	return fmt.Errorf("%w: %s", kind, r.Detail)
}

// State is the rest of a survey's answer.
type State struct {
	Meta        Meta    `msgpack:"meta"`
	Voting      bool    `msgpack:"voting"`
	WriterEpoch epoch   `msgpack:"writerEpoch"`
	Finalized   txid    `msgpack:"finalized"` // The end of the newest finalized segment.
	Cursors     Cursors `msgpack:"cursors,omitempty"`
	Files       []File  `msgpack:"files,omitempty"`  // At most MaxListedFiles.
	Strain      *Strain `msgpack:"strain,omitempty"` // Only beside the first page of Files. No decision rests on it.
}

// Strain is what a member has lately measured of one log.
type Strain struct {
	Syncs   uint64        `msgpack:"syncs" json:"syncs"` // In the last five minutes, as is SyncP95.
	SyncP95 time.Duration `msgpack:"syncP95" json:"syncP95"`
	Epochs  int           `msgpack:"epochs" json:"epochs"` // New ones in the last hour.
}

// MaxListedFiles bounds one page of [State.Files].
const MaxListedFiles = 4096

// File is one segment on a member's disk.
type File struct {
	First     txid  `msgpack:"first" json:"first"`
	Last      txid  `msgpack:"last" json:"last"`
	Bytes     int64 `msgpack:"bytes" json:"bytes"`
	Finalized bool  `msgpack:"finalized" json:"finalized"`
	Damaged   bool  `msgpack:"damaged" json:"damaged,omitempty"`
}

// Message is a request on its way to the member with that index.
type Message struct {
	To      int
	Request Request
}

// outbox collects the requests of a step.
type outbox struct {
	messages []Message
	lastID   uint64
}

func (o *outbox) post(to int, r Request) { o.messages = append(o.messages, Message{to, r}) }

func (o *outbox) newID() uint64 {
	o.lastID++
	return o.lastID
}

// Outbox takes the requests to send. The slice is valid until the next step.
func (o *outbox) Outbox() []Message {
	messages := o.messages
	o.messages = o.messages[:0]
	return messages
}

// Majority is the size of a quorum among that many members.
func Majority(members int) int { return members/2 + 1 }
