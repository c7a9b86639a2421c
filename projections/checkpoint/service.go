package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/share"
	"github.com/tuskfs/tuskfs/namespace"
)

const (
	copyPeriod = time.Second
	// lastCopyTimeout bounds the copying of edits at shutdown, when the journal may be gone already.
	lastCopyTimeout = 2 * time.Second
)

// Node is the running NameNode.
type Node interface {
	// View returns the newest committed state.
	View() *namespace.View
	Role() Role
	// Roll starts a new segment of the log, and returns its first txid. It is called on the active.
	Roll(ctx context.Context) (uint64, error)
}

// Status tells how fresh the newest checkpoint is.
type Status struct {
	ImageTxid     uint64
	ImageTime     time.Time
	Pending       uint64   // Records since then.
	FailedFolders []string `json:",omitempty"`
}

// Service does a running NameNode's work on its folders. None of it holds up a client's call.
type Service struct {
	storage *Storage
	options Options
	node    Node

	ctx   context.Context // Ends at Close.
	stop  context.CancelFunc
	loops sync.WaitGroup

	checking sync.Mutex // Held during a check or a checkpoint. It guards the next two.
	rota     rota
	witness  witness

	editCopies map[*folder]folderCopy // Belongs to the loop that copies.

	pastFrom                  atomic.Pointer[uint64] // The oldest image that is kept for History, if any.
	restoreFailed, lowOnSpace atomic.Bool
	lastRota                  atomic.Pointer[rota] // A copy, for those who cannot wait for a check to end.

	downloads                 *share.Pool
	throttle, seedingThrottle *rate.Limiter
}

// Start begins the work. The node must have its view already.
func (s *Storage) Start(node Node) *Service {
	o := s.options
	service := &Service{
		storage: s, options: o, node: node,
		rota:       rota{Schedule: o.Schedule, self: o.Self},
		editCopies: map[*folder]folderCopy{},
		downloads:  share.NewPool(maxDownloads, "image downloads at once"),
		throttle:   newThrottle(o.Bandwidth), seedingThrottle: newThrottle(o.SeedingBandwidth),
	}
	service.ctx, service.stop = context.WithCancel(context.Background())
	service.restoreFailed.Store(o.RestoreFailed)
	if images, _ := s.images(); len(images) > 0 && o.History.Window > 0 { // Until the first check knows better.
		service.pastFrom.Store(&images[0])
	}
	service.attempt(service.ctx, "measuring free space", service.measureSpace)
	service.every(o.SpaceCheckPeriod, "measuring free space", service.measureSpace)
	service.every(o.Schedule.CheckPeriod, "checkpointing", service.check)
	service.every(o.Schedule.RollPeriod, "rolling the log", service.rollAt(1))
	service.every(o.Schedule.AutoRollCheckPeriod, "rolling the log", service.rollAt(o.Schedule.AutoRollTxns))
	service.every(copyPeriod, "copying edits", service.copyEdits)
	return service
}

func (s *Service) every(period time.Duration, work string, do func(context.Context) error) {
	if period > 0 {
		s.loops.Go(func() { clock.Every(s.ctx, s.options.Clock, period, func() { s.attempt(s.ctx, work, do) }) })
	}
}

func (s *Service) attempt(ctx context.Context, work string, do func(context.Context) error) {
	if err := do(ctx); err != nil && ctx.Err() == nil {
		s.options.Log.Warn(work+" failed", "error", err)
	}
}

// Close stops the work, completes the copies of the log, and records how far the history has come.
func (s *Service) Close() error {
	s.stop()
	s.loops.Wait()
	s.checking.Lock()
	defer s.checking.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), lastCopyTimeout)
	defer cancel()
	s.attempt(ctx, "copying edits", s.copyEdits)
	for f := range s.editCopies {
		s.dropCopy(f)
	}
	return s.storage.markSeen(s.node.View().Txid())
}

// LowOnSpace tells whether every name folder has less than the reserved space free.
func (s *Service) LowOnSpace() bool { return s.lowOnSpace.Load() }

// RestoreFailed tells whether failed folders are tried again at each check.
func (s *Service) RestoreFailed() bool { return s.restoreFailed.Load() }

// SetRestoreFailed changes that until the NameNode stops.
func (s *Service) SetRestoreFailed(on bool) { s.restoreFailed.Store(on) }

// Status describes the newest checkpoint.
func (s *Service) Status() Status {
	var status Status
	if images, _ := s.storage.catalogue(); len(images) > 0 { // The check reports a failure.
		newest := images[len(images)-1]
		status.ImageTxid, status.ImageTime = newest.Txid, newest.Saved
	}
	txid := s.node.View().Txid()
	status.Pending = txid - min(txid, status.ImageTxid) // A fetched image may be ahead of this NameNode.
	for _, f := range s.storage.folders.where(isFailed) {
		status.FailedFolders = append(status.FailedFolders, f.root)
	}
	return status
}

// Overdue returns for how long a checkpoint has been due, and no NameNode has delivered it. Without edits none is due.
func (s *Service) Overdue() time.Duration {
	r := s.lastRota.Load()
	if r == nil || r.dueSince.IsZero() || r.image != s.Status().ImageTxid {
		return 0
	}
	return s.options.Clock.Now().Sub(r.dueSince)
}

// SaveNow takes a checkpoint, unless the last is less than window old and fewer than gap records behind.
func (s *Service) SaveNow(ctx context.Context, window time.Duration, gap uint64) (saved bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	s.checking.Lock()
	defer s.checking.Unlock()
	if s.ctx.Err() != nil {
		return false, errors.New("the NameNode is stopping")
	}
	if status := s.Status(); s.options.Clock.Now().Sub(status.ImageTime) < window && status.Pending < gap {
		return false, nil
	}
	if s.RestoreFailed() {
		s.storage.restoreFailed()
	}
	peers := s.storage.ownPeers(ctx)
	if err := s.checkpoint(ctx, peers); err != nil {
		return false, err
	}
	s.attempt(ctx, "purging", func(ctx context.Context) error { return s.purge(ctx, peers) })
	return true, nil
}

// check takes over a peer's newer image, takes a checkpoint if it is this NameNode's turn, and purges.
// No step depends on the one before: a purge may be what makes room for the next image.
func (s *Service) check(ctx context.Context) error {
	s.checking.Lock()
	defer s.checking.Unlock()
	if s.RestoreFailed() {
		s.storage.restoreFailed()
	}
	peers := s.storage.ownPeers(ctx)
	_, err := s.storage.fetchNewer(ctx, peers, s.Status().ImageTxid+1, false)
	myTurn := s.rota.myTurn(s.options.Clock.Now(), s.node.Role(), peers, s.Status())
	s.lastRota.Store(new(s.rota))
	if myTurn {
		err = errors.Join(err, s.checkpoint(ctx, peers))
	}
	return errors.Join(err, s.storage.spread(), s.storage.markSeen(s.node.View().Txid()), s.purge(ctx, peers))
}

func (s *Service) checkpoint(ctx context.Context, peers []peer) error {
	// An image may be cut anywhere, so a failed roll only delays the purge of one segment.
	s.attempt(ctx, "rolling the log", func(ctx context.Context) error { return s.rollAnywhere(ctx, peers) })
	view, began := s.node.View(), s.options.Clock.Now()
	if err := s.storage.add(view.Txid(), viewSource(ctx, s.storage.identity.header(s.options.Compression), view)); err != nil {
		return err
	}
	s.options.Log.Info("saved an image", "txid", view.Txid(), "took", s.options.Clock.Now().Sub(began))
	return s.storage.markSeen(view.Txid())
}

func (s *Service) measureSpace(context.Context) error {
	roomy := false
	err := s.storage.folders.each(holdsImages, func(f *folder) error {
		space, err := f.disk.Space(f.root)
		roomy = roomy || err == nil && space.Free >= s.options.ReservedBytes
		return err
	})
	if wasLow := s.lowOnSpace.Swap(!roomy); !roomy && !wasLow {
		s.options.Log.Warn("every name folder is nearly full", "folders", s.options.NameDirs, "reservedBytes", s.options.ReservedBytes)
	}
	return err
}

// A folderCopy is void once its folder has failed and been restored, since its files may be gone.
type folderCopy struct {
	*editsCopy
	restorations int64
}

func (s *Service) dropCopy(f *folder) {
	if c, ok := s.editCopies[f]; ok {
		c.close()
		delete(s.editCopies, f)
	}
}

func (s *Service) copyEdits(ctx context.Context) error {
	txid := journal.Txid(s.node.View().Txid())
	status := sync.OnceValues(func() (journal.Status, error) { return s.storage.log.Status(ctx) })
	return s.storage.folders.each(holdsEdits, func(f *folder) error {
		c, ok := s.editCopies[f]
		if restorations := f.restorations.Load(); !ok || c.restorations != restorations {
			s.dropCopy(f)
			images, err := s.storage.images()
			if err != nil || len(images) == 0 {
				return nil // The check reports that.
			}
			c.restorations = restorations
			if c.editsCopy, err = resumeCopy(f.shelf, journal.Txid(images[0]+1)); err != nil {
				return err
			}
			s.editCopies[f] = c
		}
		if c.next > txid && len(c.frame) == 0 {
			return nil
		}
		now, err := status()
		if err != nil {
			return fmt.Errorf("%w: %w", errJournal, err)
		}
		if err = c.catchUp(ctx, s.storage.log, now); err != nil && !errors.Is(err, errJournal) {
			s.dropCopy(f)
		}
		return err
	})
}
