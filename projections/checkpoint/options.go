// Package checkpoint keeps a NameNode's folders: their identity, the images of the namespace, and local copies of the
// log. The namespace is the newest good image plus the log's records after it.
//
// [Open] claims the folders, [Storage.Load] reads an image, and [Storage.Start] runs the [Service] that rolls the log,
// takes and exchanges checkpoints, and purges. [Format], [Bootstrap], [Restore], [Recover] and [InitializeSharedEdits]
// work on the folders of a NameNode that is not running.
package checkpoint

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/namespace/image"
)

// application is what the log records as its owner, so that no other program writes to it.
const application = "tuskfs-namenode"

// Options say where a NameNode keeps what, and for how long. Start from [Defaults].
type Options struct {
	NameDirs []string // Each gets every image.
	EditDirs []string // Each gets a copy of the log, about a second behind it.
	// RestoreFailed takes a failed folder back once it works again.
	RestoreFailed bool
	// ReservedBytes is the free space below which a folder counts as full. It is measured once per SpaceCheckPeriod.
	ReservedBytes    int64
	SpaceCheckPeriod time.Duration

	JournalURI string
	Journal    journal.Options // Its application, identity and holder are filled in.

	// Self and Peers are the HTTP addresses of this NameNode and of the others, as all of them are configured.
	Self   string
	Peers  []string
	Client port.Client
	// Bandwidth limits the images sent, in bytes a second, and SeedingBandwidth those sent to a NameNode that cannot run
	// without one. Zero is no limit.
	Bandwidth, SeedingBandwidth int64
	// TransferTimeout is how long a transfer may make no progress.
	TransferTimeout time.Duration

	Compression image.Compression
	Schedule    Schedule
	Retention   Retention
	History     History

	Disk  disk.Disk    // Nil is the real one.
	Clock clock.Clock  // Nil is the real one.
	Log   *slog.Logger // Nil is silent.
}

// Schedule says when to take a checkpoint, and when to roll the log.
type Schedule struct {
	// Once per CheckPeriod, a checkpoint is due if Txns records, or any record and a Period, have passed since the last.
	Txns                uint64
	Period, CheckPeriod time.Duration
	// RollPeriod rolls a segment that has any record. Zero is never.
	RollPeriod time.Duration
	// AutoRollTxns rolls a segment that has this many, if seen at a check.
	AutoRollTxns        uint64
	AutoRollCheckPeriod time.Duration
}

// Retention says how much history stays.
type Retention struct {
	Images int
	// ExtraEdits are kept from before the oldest image, in at most ExtraSegments segments.
	ExtraEdits    uint64
	ExtraSegments int
	// CursorBytes bounds what is kept beyond that for the log's named tailers.
	CursorBytes int64
}

// Defaults returns Apache's defaults and a day of history, without folders or addresses.
func Defaults() Options {
	return Options{
		ReservedBytes:    100 << 20,
		SpaceCheckPeriod: 5 * time.Second,
		Bandwidth:        50 << 20,
		TransferTimeout:  time.Minute,
		Schedule: Schedule{
			Txns: 1_000_000, Period: time.Hour, CheckPeriod: time.Minute,
			RollPeriod: 2 * time.Minute, AutoRollTxns: 500_000, AutoRollCheckPeriod: 5 * time.Minute,
		},
		Retention: Retention{Images: 2, ExtraEdits: 1_000_000, ExtraSegments: 10_000, CursorBytes: 10 << 30},
		History:   History{Window: 24 * time.Hour, MaxBytes: 10 << 30},
	}
}

func (o Options) completed() Options {
	o.Disk = cmp.Or[disk.Disk](o.Disk, disk.OS{})
	o.Clock = cmp.Or[clock.Clock](o.Clock, clock.Real{})
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.Journal.Logger = cmp.Or(o.Journal.Logger, o.Log)
	o.Journal.Application = application
	return o
}

func (o Options) journalOf(id Identity) journal.Options {
	o.Journal.Identity = id.String()
	return o.Journal
}

// rollToken shows that a caller has the secret, and is good for nothing but rolling the log.
func (o Options) rollToken() string {
	mac := hmac.New(sha256.New, o.Journal.Secret)
	mac.Write([]byte("tuskfs checkpoint roll"))
	return fmt.Sprintf("Bearer %x", mac.Sum(nil))
}
