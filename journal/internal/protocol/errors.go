package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"
)

// The errors that package journal exports and explains.
var (
	ErrFenced    = errors.New("fenced by a newer writer")
	ErrNoQuorum  = errors.New("no quorum of journal members")
	ErrInDoubt   = errors.New("the records may or may not be committed")
	ErrLeaseHeld = errors.New("another writer holds the log's lease")
	ErrPurged    = errors.New("the records have been purged")
	ErrNotFound  = errors.New("no such log")
	ErrExists    = errors.New("the log already exists")
	ErrWrongLog  = errors.New("wrong log")
	ErrTooLarge  = errors.New("record too large")
	ErrBacklog   = errors.New("too many uncommitted records")
	ErrClosed    = errors.New("the journal's writer or connection is closed")
)

// Limits.
const (
	MaxMembers   = 9
	MaxLease     = time.Hour
	maxNameBytes = 128
	// MaxRecordBytes leaves room in a bus message for the fields around a record.
	MaxRecordBytes = 1<<20 - 8<<10
	// MaxBatchBytes bounds the records of a message, unless it has just one record or frame.
	MaxBatchBytes = 512 << 10
)

var namePattern = regexp.MustCompile(`^\w[\w-]*(\.[\w-]+)*$`)

// CheckName accepts a name of a log or a cursor: one that is safe as a file name and in a subject.
func CheckName(kind, name string) error {
	if len(name) > maxNameBytes || !namePattern.MatchString(name) {
		return fmt.Errorf("%s name %q must be 1 to %d letters, digits, _ and -, with single dots between them", kind, name, maxNameBytes)
	}
	return nil
}

// Timeouts bound the waits for a majority.
type Timeouts struct {
	Write           time.Duration // For a commit, or for a lapsed lease to come back.
	StartSegment    time.Duration // For a segment's first commit.
	FinalizeSegment time.Duration
	NewEpoch        time.Duration // For promises, which also report the segments to recover.
	AcceptRecovery  time.Duration
	Request         time.Duration // For Create, Open, Status, Purge and cursors.
	Read            time.Duration // For the next batch of a tail that does not follow.
}

// WithDefaults fills the zero fields with Apache's defaults, but for Request:
// a person waits for that one.
func (t Timeouts) WithDefaults() Timeouts {
	return Timeouts{
		Write:           cmp.Or(t.Write, 20*time.Second),
		StartSegment:    cmp.Or(t.StartSegment, 20*time.Second),
		FinalizeSegment: cmp.Or(t.FinalizeSegment, 2*time.Minute),
		NewEpoch:        cmp.Or(t.NewEpoch, 2*time.Minute),
		AcceptRecovery:  cmp.Or(t.AcceptRecovery, 2*time.Minute),
		Request:         cmp.Or(t.Request, 20*time.Second),
		Read:            cmp.Or(t.Read, 20*time.Second),
	}
}
