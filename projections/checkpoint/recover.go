package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace"
)

const (
	// salvageName is where a shelf gets all that can be read of a log that is about to be replaced.
	salvageName = "salvage"
	// leasesToWait is how long a task waits for the lease of a writer that has just been killed.
	leasesToWait = 10
)

// Findings say how much of the history can be replayed.
type Findings struct {
	// Reached is the last txid that can. Known is the highest that there is evidence of; those between are lost.
	Reached, Known uint64
	// Cause says why the replay ends short of Known.
	Cause error
	// LogGone means that the log was not to be had. Edits of its last seconds may then have left no trace.
	LogGone bool
}

// Recover is the last resort when the history cannot be replayed to its end. It finds out how far the images, the log
// and the copies of the log reach. If agree accepts that, it starts a new log from there; each folder's old contents,
// with what could be read of the old log, stay as previous.N. It changes nothing if the history is whole.
func Recover(ctx context.Context, o Options, agree func(Findings) bool) (changed bool, err error) {
	err = rebuild(ctx, o, "", func(s *Storage, view *namespace.View, found Findings) (bool, error) {
		if !found.LogGone && s.replaysFromLog(ctx) || !agree(found) {
			return false, nil
		}
		changed = true
		// A log that was not found to be ours is somebody else's, or missing.
		return true, s.beginHistory(ctx, s.identity.nextHistory(), view, s.epochFloor(), !found.LogGone)
	})
	if errors.Is(err, ErrHoldsData) {
		err = fmt.Errorf("%w; if the cluster was restored or recovered elsewhere, run `tuskfs namenode -bootstrapStandby -force`; "+
			"otherwise stop the JournalNodes, move that log's folder away on each, start them, and run -recover again", err)
	}
	return changed && err == nil, err
}

// InitializeSharedEdits moves the history to a new journal, and returns the txid after which the new log starts.
// Former, if not empty, is the log that the NameNode has used so far; without it the copies of the edits must do.
func InitializeSharedEdits(ctx context.Context, o Options, former string, force bool) (txid uint64, err error) {
	err = rebuild(ctx, o, former, func(s *Storage, view *namespace.View, found Findings) (bool, error) {
		if found.Reached < found.Known {
			return false, fmt.Errorf("txids %d to %d would be lost (%w); see `tuskfs namenode -recover`", found.Reached+1, found.Known, found.Cause)
		}
		txid = view.Txid()
		err := s.beginHistory(ctx, s.identity.nextHistory(), view, s.epochFloor(), force)
		return !errors.Is(err, ErrHoldsData), err
	})
	return txid, err
}

// rebuild replays all that it can find, and hands the result to decide, which tells whether it has touched the log.
// That is the configured one if it is this history's, and otherwise former.
func rebuild(ctx context.Context, o Options, former string, decide func(*Storage, *namespace.View, Findings) (bool, error)) error {
	s, err := claim(o)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.identify(ctx); err != nil {
		return err
	}
	view, err := s.loadNewest(0)
	if err != nil {
		return err
	}
	salvage := shelf{s.options.Disk, s.folders.where(holdsImages)[0].path(salvageName)}
	found := Findings{Known: max(s.seen.Load(), view.Txid())}
	s.log, err = journal.Open(ctx, o.JournalURI, s.options.journalOf(s.identity))
	if notOurLog(err) && former != "" {
		s.log, err = journal.Open(ctx, former, s.options.journalOf(s.identity))
	}
	if found.LogGone = notOurLog(err); !found.LogGone {
		if err != nil {
			return err
		}
		end, err := s.salvageLog(ctx, salvage, journal.Txid(view.Txid()+1))
		if err != nil {
			return err
		}
		found.Known = max(found.Known, end)
	}
	files, err := salvage.edits()
	if err := errors.Join(err, s.folders.each(inService, func(f *folder) error {
		own, err := f.edits()
		files = append(files, own...)
		return err
	})); err != nil {
		return err
	}
	r := newReplay(view)
	cause := r.applyFiles(s.options.Disk, files)
	found.Reached, found.Known = r.view.Txid(), max(found.Known, r.known)
	if found.Reached < found.Known {
		found.Cause = cause
	}
	touched, err := decide(s, r.view, found)
	if !touched && !found.LogGone {
		err = errors.Join(err, disk.RemoveAll(salvage.disk, salvage.dir))
	}
	return err
}

// salvageLog copies every readable record of the log, and returns the txid at which the log ends.
func (s *Storage) salvageLog(ctx context.Context, to shelf, from journal.Txid) (end uint64, err error) {
	// Only a new writer's recovery settles the last records of one that crashed.
	patience, cancel := context.WithTimeout(ctx, leasesToWait*cmp.Or(s.options.Journal.Lease, journal.DefaultLease))
	defer cancel()
	writer, err := s.log.Acquire(patience)
	switch {
	case errors.Is(err, journal.ErrLeaseHeld):
		return 0, fmt.Errorf("stop every NameNode first: %w", err)
	case err != nil:
		s.options.Log.Warn("the log's last segment cannot be recovered", "error", err)
	default:
		if err := writer.Release(ctx); err != nil {
			return 0, err
		}
	}
	status, err := s.log.Status(ctx)
	if err != nil {
		return 0, err
	}
	c, err := resumeCopy(to, from)
	if err != nil {
		return 0, err
	}
	defer c.close()
	for {
		err := c.catchUp(ctx, s.log, status)
		if !errors.Is(err, journal.ErrCorrupt) {
			return logEnd(status), errors.Join(err, c.endSegment())
		}
		after := slices.IndexFunc(status.Segments, func(segment journal.Segment) bool { return segment.First > c.next })
		if after < 0 {
			return logEnd(status), c.endSegment()
		}
		if err := c.skipTo(status.Segments[after].First); err != nil {
			return 0, err
		}
	}
}

// replaysFromLog tells whether the NameNode would start as it is: from an image and the log alone.
func (s *Storage) replaysFromLog(ctx context.Context) bool {
	view, err := s.Load(ctx)
	if err != nil {
		return false
	}
	r := newReplay(view)
	for batch, err := range s.log.Tail(ctx, journal.Txid(view.Txid()+1)) {
		if err != nil || slices.ContainsFunc(batch.Records, func(record journal.Record) bool { return r.apply(record) != nil }) {
			return false
		}
	}
	return true
}
