// Package journal is the client of a replicated log of opaque records.
//
// A log lives on 1, 3 or 5 members (see package node). [Create] makes one and
// [Open] connects to it. [Log.Acquire] waits for the log's lease and returns its
// only [Writer]. A record is committed once a majority has synced it; from then
// on it is never lost or changed, and every [Log.Tail] sees it at the same txid.
//
// docs/journal.md states the guarantees, the limits and the formats.
package journal

import (
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
	"github.com/tuskfs/tuskfs/journal/segment"
)

type (
	// Txid numbers the records of a log, without gaps.
	Txid = segment.Txid
	// Epoch numbers the writers of a log. A higher one fences all lower ones.
	Epoch = segment.Epoch
	// Record is one entry of a log: its Txid, and its Data or the Marker flag.
	Record = segment.Record
	// Timeouts bound the waits for a majority. Zero fields take Apache's defaults.
	Timeouts = protocol.Timeouts
)

const (
	// MaxRecordBytes bounds one record.
	MaxRecordBytes = protocol.MaxRecordBytes
	// DefaultLease is the default of [Options.Lease].
	DefaultLease = time.Second
	// DefaultSegmentBytes is the default of [Options.SegmentBytes].
	DefaultSegmentBytes = 64 << 20
)

// Errors, to be told apart with errors.Is.
var (
	// ErrFenced means that another writer has taken over.
	ErrFenced = protocol.ErrFenced
	// ErrNoQuorum means that too few members answered in time.
	ErrNoQuorum = protocol.ErrNoQuorum
	// ErrInDoubt joins the error of records that may yet turn out committed.
	ErrInDoubt = protocol.ErrInDoubt
	// ErrLeaseHeld joins the error of an Acquire that gave up waiting for another writer.
	ErrLeaseHeld = protocol.ErrLeaseHeld
	// ErrPurged means that the wanted records have been purged.
	ErrPurged = protocol.ErrPurged
	// ErrCorrupt means that no member has an undamaged copy of a record.
	ErrCorrupt = segment.ErrCorrupt
	// ErrNotFound means that the log has not been created.
	ErrNotFound = protocol.ErrNotFound
	// ErrExists means that Create would replace a log.
	ErrExists = protocol.ErrExists
	// ErrWrongLog means that the log has another application, identity or number of members.
	ErrWrongLog = protocol.ErrWrongLog
	// ErrTooLarge means that a record exceeds [MaxRecordBytes].
	ErrTooLarge = protocol.ErrTooLarge
	// ErrBacklog means that too much is uncommitted; try again after a commit.
	ErrBacklog = protocol.ErrBacklog
	// ErrClosed means that the writer was released or the log closed.
	ErrClosed = protocol.ErrClosed
)

// Options say how to reach a log, and as whom.
type Options struct {
	// Secret is the members' shared secret.
	Secret []byte
	// TLS is set if the members demand TLS, and says how to check their certificates.
	TLS *tls.Config
	// Application is recorded by Create. Only the same one may write or purge; any may read.
	Application string
	// Identity is opaque and recorded by Create, such as a cluster id. If set, Open insists on it.
	Identity string
	// Holder, if set, lets Acquire skip the wait for a lease held under the same
	// name. It must name something that only one live process can have, such as a
	// host and a locked folder.
	Holder string
	// Lease is how long a silent writer keeps the log.
	Lease time.Duration
	// SegmentBytes is the size at which a writer rolls by itself.
	SegmentBytes int64
	Timeouts     Timeouts
	Clock        clock.Clock  // Nil is the real one.
	Logger       *slog.Logger // Nil is silent.
}

// CreateOptions shape a new log.
type CreateOptions struct {
	// FirstTxid is the txid of the first writer's marker. The default is 1.
	FirstTxid Txid
	// EpochFloor is an epoch that every writer's will exceed.
	EpochFloor Epoch
	// Force replaces an existing log, unless a writer's lease runs.
	Force bool
}

// Batch is consecutive committed records. The receiver may keep them.
type Batch struct {
	Records []Record
	// CaughtUp says that the tail has reached the end of what is known to be
	// committed. A batch may be empty just to say so.
	CaughtUp bool
}

// Status is what a log's members say of it.
type Status struct {
	Application string `json:"application"`
	Identity    string `json:"identity"`
	// First is the oldest txid that is not purged.
	First Txid `json:"first"`
	// Committed is the newest txid known to be committed, or First-1.
	Committed Txid `json:"committed"`
	// Epoch is the highest that any member has promised.
	Epoch Epoch `json:"epoch"`
	// Leased says that a writer's lease runs.
	Leased bool `json:"leased"`
	// Segments are those of all members together, oldest first.
	Segments []Segment       `json:"segments"`
	Cursors  map[string]Txid `json:"cursors"`
	Members  []MemberStatus  `json:"members"`
}

// MemberStatus is one member's view of a log.
type MemberStatus struct {
	Address string `json:"address"`
	// Error says why the member gave no status. The fields below are then zero.
	Error string `json:"error,omitempty"`
	// Voting is false while a member that lost its data waits to be let back in.
	Voting        bool  `json:"voting"`
	PromisedEpoch Epoch `json:"promisedEpoch"`
	WriterEpoch   Epoch `json:"writerEpoch"`
	First         Txid  `json:"first"`
	Last          Txid  `json:"last"`
	Committed     Txid  `json:"committed"`
	// Lag counts the committed records that the member lacks or holds damaged.
	Lag      uint64    `json:"lag"`
	Segments []Segment `json:"segments"`
	Strain   Strain    `json:"strain"`
}

// Strain is what a member has lately measured: its Syncs and their SyncP95 over five minutes, and new Epochs over an hour.
type Strain = protocol.Strain

// Segment is one file of a log: First, Last, Bytes, Finalized and Damaged.
type Segment = protocol.File

// Verification is the result of [Log.Verify].
type Verification struct {
	// First and Last bound the committed records that were checked.
	First, Last Txid
	// Problems has a line for each member that is away, and for each range that
	// a member lacks, holds damaged or holds differently. It is empty if all is well.
	Problems []string
}
