// Package history is the record of one round of the fault campaign: each call with its outcome, and each fault.
package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"time"
)

// Op is a kind of call.
type Op string

// Calls on the folders that all clients share. A file there is empty, and known by its tag.
const (
	Mkdir  Op = "mkdir"
	Touch  Op = "touch" // Creates Path and its parents, with Tag.
	Rename Op = "rename"
	Delete Op = "delete"
	List   Op = "list"
	Msync  Op = "msync"
)

// Calls on a file that one client writes and any may read. Delete applies to these too.
const (
	Create   Op = "create"
	Append   Op = "append"
	Write    Op = "write" // Of Content(Tag, Size).
	Hflush   Op = "hflush"
	Hsync    Op = "hsync"
	Close    Op = "close"
	Abandon  Op = "abandon" // Drops the stream, as a writer that died would.
	Truncate Op = "truncate"
	Recover  Op = "recover" // Takes the lease, waits until the file is closed, and tells its length.
	Read     Op = "read"
)

// Outcome is what a client may conclude from a call.
type Outcome string

// The outcomes.
const (
	Done     Outcome = "done"
	Refused  Outcome = "refused"  // What it needs is missing, or its name is taken.
	Rejected Outcome = "rejected" // It had no effect, for a reason that says nothing about the tree.
	InDoubt  Outcome = "in doubt" // It may take effect, even after its end.
)

// Request is what a client asks.
type Request struct {
	Op        Op     `json:"op"`
	Path      string `json:"path,omitempty"`
	To        string `json:"to,omitempty"`
	Overwrite bool   `json:"overwrite,omitempty"`
	Tag       int64  `json:"tag,omitempty"`
	Size      int64  `json:"size,omitempty"`
}

// Reply is what it learns.
type Reply struct {
	Outcome Outcome `json:"outcome"`
	Error   string  `json:"error,omitempty"`
	// Entries holds the tag of each name in a listing, and 0 for a folder.
	Entries map[string]int64 `json:"entries,omitempty"`
	Length  int64            `json:"length,omitempty"`
	CRC     uint32           `json:"crc,omitempty"` // IEEE, of all that was read.
}

// Span is a stretch of the round, by one monotonic clock.
type Span struct {
	Start time.Duration `json:"start"`
	End   time.Duration `json:"end"`
}

// Overlaps tells whether the spans share a moment.
func (s Span) Overlaps(other Span) bool { return s.Start <= other.End && other.Start <= s.End }

// Call is one request and its reply. A client makes one at a time.
type Call struct {
	Client string `json:"client"`
	// Observer says that the client reads from the observer when it can.
	Observer bool `json:"observer,omitempty"`
	Span
	Request
	Reply
}

func (c Call) String() string {
	line, _ := json.Marshal(c) // It has no field that could fail.
	return string(line)
}

// Fault lasts from just before it strikes until it is healed.
type Fault struct {
	Name string `json:"fault"`
	// DropsUnsynced says that a DataNode lost what it had not synced.
	DropsUnsynced bool `json:"dropsUnsynced,omitempty"`
	Span
}

// History is one round.
type History struct {
	Began time.Time `json:"began"`
	// Folder holds all that the round made: shared folders in its Names, and files with data in its Files.
	Folder string  `json:"folder"`
	Calls  []Call  `json:"-"` // In the order of their ends.
	Faults []Fault `json:"-"`
}

// The two halves of a round's folder.
const (
	Names = "/names"
	Files = "/files"
)

// Count tells how many calls there were, how many were changes that the cluster confirmed, and how many are in doubt.
func (h *History) Count() (calls, acknowledged, inDoubt int) {
	for i := range h.Calls {
		switch c := &h.Calls[i]; {
		case c.Acknowledged():
			acknowledged++
		case c.Outcome == InDoubt:
			inDoubt++
		}
	}
	return len(h.Calls), acknowledged, inDoubt
}

// Acknowledged tells whether the cluster confirmed a change.
func (c *Call) Acknowledged() bool {
	switch c.Op {
	case Touch, Rename, Delete, Create, Append, Hflush, Hsync, Close, Truncate:
		return c.Outcome == Done
	default:
		return false
	}
}

// Save writes a line of JSON for the round, for each fault, and for each call.
func (h *History) Save(file string) error {
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	if err := lines.Encode(h); err != nil {
		return err
	}
	for _, fault := range h.Faults {
		if err := lines.Encode(fault); err != nil {
			return err
		}
	}
	for _, call := range h.Calls {
		fmt.Fprintln(&text, call)
	}
	return os.WriteFile(file, text.Bytes(), 0o644)
}

// Content is the bytes of one Write.
func Content(tag, size int64) []byte {
	random, data := rand.New(rand.NewPCG(uint64(tag), 0)), make([]byte, size)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}
