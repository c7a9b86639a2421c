package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace"
)

// ErrNotFormatted means that no folder has an identity.
var ErrNotFormatted = errors.New("the NameNode is not formatted")

// ErrPeerAway joins the error of a [Storage.Load] that may succeed once another NameNode is back.
var ErrPeerAway = errors.New("another NameNode may have one, and does not answer")

// Storage is a NameNode's locked folders, and the log that continues their images.
type Storage struct {
	options  Options
	folders  *folders
	identity Identity
	log      *journal.Log
	opened   time.Time

	writing sync.Mutex // Held while images are stored or removed.
	bad     sync.Map   // The set of imageCopy that failed a check.
	saved   sync.Map   // When each image of this run was stored, by txid.
	marking sync.Mutex // Held while seen_txid is written.
	seen    atomic.Uint64
}

// Formatted tells whether a folder has an identity. If none has, [Format] is what comes next.
func Formatted(o Options) (bool, error) {
	set, err := newFolders(o.completed())
	if err != nil {
		return false, err
	}
	_, formatted, err := set.identity()
	return formatted, err
}

// claim locks the folders.
func claim(o Options) (*Storage, error) {
	o = o.completed()
	set, err := newFolders(o)
	if err != nil {
		return nil, err
	}
	if err := set.each(inService, set.claim); err != nil {
		set.close()
		return nil, err
	}
	return &Storage{options: o, folders: set, opened: o.Clock.Now()}, nil
}

// Open locks the folders, and opens the log, which must have their identity. It waits for the log until ctx ends.
func Open(ctx context.Context, o Options) (*Storage, error) {
	s, err := claim(o)
	if err != nil {
		return nil, err
	}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Storage) open(ctx context.Context) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	// Whoever had this name before has let go of the folder's lock, so is dead.
	s.options.Journal.Holder = fmt.Sprintf("%s %s %s", host, s.options.Self, s.folders.where(holdsImages)[0].root)
	if err := s.identify(ctx); err != nil {
		return err
	}
	if err := s.folders.each(inService, s.attach); err != nil {
		return err
	}
	switch s.log, err = s.awaitLog(ctx, s.identity); {
	case errors.Is(err, journal.ErrNotFound):
		return fmt.Errorf("%w; if the journal is new, run `tuskfs namenode -initializeSharedEdits`", err)
	case errors.Is(err, journal.ErrWrongLog):
		return fmt.Errorf("%s holds %v: %w; if the cluster was restored or recovered, run `tuskfs namenode -bootstrapStandby -force`",
			s.options.NameDirs[0], s.identity, err)
	}
	return err
}

// identify finishes an interrupted offline task, and reads the identity and seen_txid.
func (s *Storage) identify(ctx context.Context) (err error) {
	if err := s.finishInstall(ctx); err != nil {
		return err
	}
	var formatted bool
	if s.identity, formatted, err = s.folders.identity(); err != nil {
		return err
	} else if !formatted {
		return fmt.Errorf("%s: %w: run `tuskfs namenode -format`, or `-bootstrapStandby` to join another",
			s.options.NameDirs[0], ErrNotFormatted)
	}
	return s.folders.each(inService, func(f *folder) error {
		seen, err := f.seen()
		s.seen.Store(max(seen, s.seen.Load()))
		return err
	})
}

// finishInstall promotes the staged shelves that the log belongs to. The others are of a task that never took effect.
func (s *Storage) finishInstall(ctx context.Context) error {
	return s.folders.each(inService, func(f *folder) error {
		id, whole, err := f.staged().identity()
		if !whole {
			return err
		}
		log, err := s.awaitLog(ctx, id)
		if notOurLog(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w: %w", errJournal, err)
		}
		return errors.Join(log.Close(), f.promote(s.options.Log))
	})
}

func notOurLog(opening error) bool {
	return errors.Is(opening, journal.ErrNotFound) || errors.Is(opening, journal.ErrWrongLog)
}

func (s *Storage) awaitLog(ctx context.Context, id Identity) (*journal.Log, error) {
	for {
		log, err := journal.Open(ctx, s.options.JournalURI, s.options.journalOf(id))
		if !errors.Is(err, journal.ErrNoQuorum) || ctx.Err() != nil {
			return log, err
		}
		s.options.Log.Warn("waiting for the journal", "error", err)
	}
}

// Identity is that of the folders and of the log.
func (s *Storage) Identity() Identity { return s.identity }

// Journal returns the open log. It is closed with the Storage.
func (s *Storage) Journal() *journal.Log { return s.log }

// Close closes the log and unlocks the folders.
func (s *Storage) Close() (err error) {
	if s.log != nil {
		err = s.log.Close()
	}
	s.folders.close()
	return err
}

// Load reads the newest good image that the log continues. If the log has been purged past all of them, it fetches one
// from another NameNode. Call it again when a tail gives [journal.ErrPurged].
func (s *Storage) Load(ctx context.Context) (*namespace.View, error) {
	status, err := s.log.Status(ctx)
	if err != nil {
		return nil, err
	}
	oldest := uint64(status.First) - 1
	view, err := s.loadNewest(oldest)
	if errors.Is(err, errNoImage) && len(s.options.Peers) > 0 {
		s.options.Log.Warn("this NameNode cannot catch up from its own images, and fetches one", "reason", err)
		peers := s.ownPeers(ctx)
		fetched, fetchErr := s.fetchNewer(ctx, peers, oldest, true)
		if !fetched {
			if fetchErr == nil && len(peers) < len(s.options.Peers) {
				fetchErr = ErrPeerAway
			}
			return nil, errors.Join(fmt.Errorf("%w; and none of %v gave a newer one", err, s.options.Peers), fetchErr)
		}
		if status, err = s.log.Status(ctx); err != nil { // The image may be newer than the first answer.
			return nil, err
		}
		view, err = s.loadNewest(oldest)
	}
	if err != nil {
		return nil, err
	}
	if end, seen := logEnd(status), max(s.seen.Load(), view.Txid()); end < seen {
		return nil, fmt.Errorf("%s ends at txid %d, but %s has seen txid %d (%s): the journal has lost edits; see `tuskfs namenode -recover`",
			s.options.JournalURI, end, s.options.NameDirs[0], seen, seenName)
	}
	return view, nil
}

// logEnd is at or past every committed record, since one of any majority holds each.
func logEnd(status journal.Status) uint64 {
	end := status.Committed
	for _, member := range status.Members {
		end = max(end, member.Last)
	}
	return uint64(end)
}

// attach brings a folder into service: it may be new, emptied, or back after a failure.
func (s *Storage) attach(f *folder) error {
	id, formatted, err := f.identity()
	switch {
	case err != nil:
		return err
	case formatted && id != s.identity:
		return fmt.Errorf("%s is %w: it belongs to %v", f.root, errForeign, id)
	case formatted:
		return nil
	}
	if err := disk.MkdirAll(f.disk, f.dir); err != nil {
		return err
	}
	return f.setIdentity(s.identity)
}

// finalizedEnds lists the last txid of each finalized segment, in order.
func finalizedEnds(segments []journal.Segment) (ends []uint64) {
	for _, segment := range segments {
		if segment.Finalized {
			ends = append(ends, uint64(segment.Last))
		}
	}
	slices.Sort(ends)
	return ends
}
