package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/image"
)

// ErrHoldsData means that a task would replace a folder's contents or a log, and was not forced.
var ErrHoldsData = errors.New("already holds data")

// A NameNode that has just been started may take a moment to open its HTTP port.
const (
	bootstrapPatience = 10 * time.Second
	bootstrapPause    = 100 * time.Millisecond
)

// FormatOptions shape a new file system.
type FormatOptions struct {
	ClusterID    string // Empty draws one.
	Owner, Group string // Of the root folder.
	Force        bool
}

// Format makes an empty file system in the folders, and creates its log. After a crash, either the NameNode starts or
// Format can be run again, unforced.
func Format(ctx context.Context, o Options, f FormatOptions) (Identity, error) {
	s, err := claimVacant(o, f.Force)
	if err != nil {
		return Identity{}, err
	}
	defer s.folders.close()
	id, err := newIdentity(f.ClusterID, s.options.Clock.Now())
	if err != nil {
		return Identity{}, err
	}
	// An interrupted format may have created the log already. It has the identity of the staged shelves.
	for _, folder := range s.folders.all {
		staged, whole, _ := folder.staged().identity() // One that cannot be read is rebuilt.
		images, _ := folder.staged().images()
		if whole && !f.Force && slices.Equal(images, []uint64{0}) && (f.ClusterID == "" || f.ClusterID == staged.ClusterID) {
			id = staged
		}
	}
	return id, s.beginHistory(ctx, id, namespace.Empty(f.Owner, f.Group), 0, f.Force)
}

// Restore fills the folders from an image file, such as a fetched one, and creates a log that continues it. The cluster
// keeps its id, so its DataNodes join. It returns the image's txid.
func Restore(ctx context.Context, o Options, path string, force bool) (uint64, error) {
	s, err := claimVacant(o, force)
	if err != nil {
		return 0, err
	}
	defer s.folders.close()
	var header image.Header
	var view *namespace.View
	err = readFile(s.options.Disk, path, func(r io.Reader) (err error) {
		header, view, err = image.Load(r)
		return err
	})
	if err != nil {
		return 0, err
	}
	return view.Txid(), s.beginHistory(ctx, identityOf(header).nextHistory(), view, s.epochFloor(), force)
}

// epochFloor is above the epochs of an earlier log, which DataNodes remember, even those that are down at present.
// A log starts at zero or at this floor, and its writers change far less often than once a millisecond.
func (s *Storage) epochFloor() journal.Epoch { return journal.Epoch(s.options.Clock.Now().UnixMilli()) }

// Bootstrap fills the folders with the newest image of another NameNode, and returns its txid.
func Bootstrap(ctx context.Context, o Options, force bool) (uint64, error) {
	if len(o.Peers) == 0 {
		return 0, errors.New("there is no other NameNode to copy from: dfs.ha.namenodes must list at least two")
	}
	s, err := claimVacant(o, force)
	if err != nil {
		return 0, err
	}
	defer s.folders.close()
	peers, err := s.awaitPeers(ctx)
	for _, from := range newestFirst(peers) {
		txid := from.newest()
		failure := s.install(from.Identity, txid, s.options.peers().image(ctx, from.Address, txid, true), func() error {
			log, err := journal.Open(ctx, s.options.JournalURI, s.options.journalOf(from.Identity))
			if err != nil {
				return fmt.Errorf("%s serves %v: %w", from.Address, from.Identity, err)
			}
			return log.Close()
		})
		if failure == nil {
			return txid, nil
		}
		err = errors.Join(err, failure)
	}
	return 0, fmt.Errorf("no other NameNode gave an image: %w", err)
}

func (s *Storage) awaitPeers(ctx context.Context) ([]peer, error) {
	patience, cancel := context.WithTimeout(ctx, bootstrapPatience)
	defer cancel()
	for {
		peers, err := s.options.peers().survey(ctx)
		if len(peers) > 0 || clock.Sleep(patience, s.options.Clock, bootstrapPause) != nil {
			return peers, err
		}
	}
}

// claimVacant locks all the folders, which must be empty unless forced.
func claimVacant(o Options, force bool) (*Storage, error) {
	s, err := claim(o)
	if err != nil {
		return nil, err
	}
	for _, f := range s.folders.all {
		names, err := f.names()
		if err == nil && len(names) > 0 && !force {
			err = fmt.Errorf("%s %w", f.root, ErrHoldsData)
		}
		if err != nil {
			s.folders.close()
			return nil, err
		}
	}
	return s, nil
}

// beginHistory installs a view as the only image, with a new log after it.
func (s *Storage) beginHistory(ctx context.Context, id Identity, view *namespace.View, floor journal.Epoch, force bool) error {
	return s.install(id, view.Txid(), viewSource(ctx, id.header(s.options.Compression), view), func() error {
		err := journal.Create(ctx, s.options.JournalURI, s.options.journalOf(id),
			journal.CreateOptions{FirstTxid: journal.Txid(view.Txid() + 1), EpochFloor: floor, Force: force})
		if errors.Is(err, journal.ErrExists) {
			return fmt.Errorf("%s %w: %w", s.options.JournalURI, ErrHoldsData, err)
		}
		return err
	})
}

// install replaces the contents of every folder. It stages the new ones, lets commit make the log theirs, and then
// promotes them. After a crash the log's identity tells [Open] whether to go on with the old or the new.
func (s *Storage) install(id Identity, txid uint64, from source, commit func() error) error {
	if failed := s.folders.where(isFailed); len(failed) > 0 {
		return fmt.Errorf("%s cannot be used: repair it, or take it out of the settings", failed[0].root)
	}
	for _, f := range s.folders.all {
		if err := f.stage(id, txid, from); err != nil {
			return err
		}
		if f.forImages {
			from = f.staged().source(txid)
		}
	}
	if err := commit(); err != nil {
		return err
	}
	for _, f := range s.folders.all {
		if err := f.promote(s.options.Log); err != nil {
			return err
		}
	}
	return nil
}

// stage builds a shelf that counts as whole once it has its VERSION.
func (f *folder) stage(id Identity, txid uint64, from source) error {
	staged := f.staged()
	if old, whole, _ := staged.identity(); whole { // One that cannot be read is rebuilt.
		if images, err := staged.images(); err == nil && old == id && (!f.forImages || slices.Equal(images, []uint64{txid})) {
			return nil
		}
		if err := errors.Join(f.disk.Remove(staged.path(versionName)), f.disk.SyncDir(staged.dir)); err != nil {
			return err
		}
	}
	if err := disk.RemoveAll(f.disk, staged.dir); err != nil {
		return err
	}
	if err := disk.MkdirAll(f.disk, staged.dir); err != nil {
		return err
	}
	if f.forImages {
		if err := staged.store(id, txid, from); err != nil {
			return err
		}
	}
	if err := staged.setSeen(txid); err != nil {
		return err
	}
	return staged.setIdentity(id)
}
