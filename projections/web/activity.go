package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/audit"
)

const (
	// pageRows is the most entries, blocks, open files or edits in one answer.
	pageRows = 200
	// journalPatience is how long the JournalNodes have to give the latest edits.
	journalPatience = 10 * time.Second
)

// privileged guards what names everybody's paths.
func (s *site) privileged(serve handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !s.isSuperuser(r) {
			return fmt.Errorf("%w: only the superuser may see this, and %q is not one", fs.ErrPermission, s.userName(r))
		}
		return serve(w, r)
	}
}

// numericCursor reads where a page starts. The first starts at zero.
func numericCursor(r *http.Request) (uint64, error) {
	text := cmp.Or(r.URL.Query().Get("cursor"), "0")
	cursor, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%w: the cursor %.40q is not a count", fs.ErrInvalid, text)
	}
	return cursor, nil
}

type openFile struct {
	Path       string    `json:"path"`
	Holder     string    `json:"holder"`
	Machine    string    `json:"machine"`
	Opened     time.Time `json:"opened"`
	Recovering bool      `json:"recovering"`
}

type openFilesPage struct {
	Time  time.Time  `json:"time"`
	Files []openFile `json:"files"`
	Next  uint64     `json:"next,omitempty,string"`
}

func (s *site) openFiles(w http.ResponseWriter, r *http.Request) error {
	after, err := numericCursor(r)
	if err != nil {
		return err
	}
	page := openFilesPage{Time: s.node.Clock.Now(), Files: []openFile{}}
	for file := range s.node.View().OpenFiles(edit.InodeID(after)) {
		if len(page.Files) == pageRows {
			page.Next = after
			break
		}
		after = uint64(file.ID)
		page.Files = append(page.Files, openFile{
			Path: file.Path, Holder: file.Holder, Machine: file.Machine, Opened: time.UnixMilli(file.Opened), Recovering: file.RecoveryStamp != 0,
		})
	}
	return reply(w, page)
}

type editsPage struct {
	Edits   []audit.Entry `json:"edits"`
	Skipped uint64        `json:"skipped"` // Txids between the cursor and these.
	Next    uint64        `json:"next,string"`
}

// edits gives what has committed since the cursor, but only the newest page of it. So a reader costs the journal the
// same however busy it is, and one who stalls holds nothing.
func (s *site) edits(w http.ResponseWriter, r *http.Request) error {
	seen, err := numericCursor(r)
	if err != nil {
		return err
	}
	last := s.node.View().Txid()
	page := editsPage{Edits: []audit.Entry{}, Next: max(seen, last)}
	if seen >= last {
		return reply(w, page)
	}
	ctx, cancel := context.WithTimeout(r.Context(), journalPatience)
	defer cancel()
	first := max(seen, last-min(last, pageRows)) + 1
	entries, err := readEdits(ctx, s.node.Journal(), first, last)
	if errors.Is(err, journal.ErrPurged) {
		var status journal.Status
		if status, err = s.node.Journal().Status(ctx); err == nil {
			first = uint64(status.First)
			entries, err = readEdits(ctx, s.node.Journal(), first, last)
		}
	}
	if err != nil {
		return err
	}
	if page.Edits = append(page.Edits, entries...); seen > 0 {
		page.Skipped = first - seen - 1
	}
	return reply(w, page)
}

func readEdits(ctx context.Context, log *journal.Log, first, last uint64) (entries []audit.Entry, _ error) {
	for batch, err := range log.Tail(ctx, journal.Txid(first)) {
		if err != nil {
			return nil, err
		}
		for _, record := range batch.Records {
			if uint64(record.Txid) > last {
				return entries, nil
			}
			if record.Marker {
				continue
			}
			e, err := edit.Decode(record.Data)
			if err != nil {
				return nil, fmt.Errorf("txid %d: %w", record.Txid, err)
			}
			entries = append(entries, audit.EntryOf(uint64(record.Txid), e))
		}
	}
	return entries, nil
}
