package feed

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/image"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
	"github.com/tuskfs/tuskfs/projections/feed/change"
)

// The feed saves its image as often as a NameNode does by default, so its cursor holds no more of the journal than they do.
const (
	defaultSaveAfter = 1_000_000
	savePeriod       = time.Hour
)

// resumePoint is the latest txid whose namespace can give the stream's last message again, and so all after it.
func (s *stream) resumePoint() uint64 {
	if s.last.Op == change.Exists {
		return s.last.Txid
	}
	return s.last.Txid - 1
}

func (f *Feed) imagePath() string { return filepath.Join(f.options.Dir, "fsimage") }

// startingView takes the feed's own image if that will do. Else it builds a view from a NameNode's, and saves that.
func (f *Feed) startingView(ctx context.Context, s *stream, log journal.Status) (view *namespace.View, err error) {
	at := func(txid uint64) (*namespace.View, error) {
		return checkpoint.At(ctx, f.options.Journal, f.options.NameNodes, checkpoint.Moment{Txid: txid})
	}
	if s.sequence == 0 {
		// A new stream has all of history if that is still kept, and else begins with the present.
		if view, err = at(0); errors.Is(err, checkpoint.ErrForgotten) {
			view, err = at(uint64(log.Committed))
		}
	} else {
		point := s.resumePoint()
		if journal.Txid(point+1) < log.First {
			return nil, gap(fmt.Errorf("the stream needs txid %d, and the journal begins with %d", point+1, log.First))
		}
		// A listing can be repeated only from the very view that it began with.
		header, own, ownErr := f.loadOwnImage()
		if ownErr == nil && header.ClusterID == log.Identity && journal.Txid(header.Txid+1) >= log.First &&
			(header.Txid == point || header.Txid < point && s.last.Op != change.Exists) {
			return own, f.keepEditsAfter(ctx, own) // The cursor may have been forgotten, or have another name on this host.
		}
		f.options.Logger.Info("the feed has no image of its own to resume from, so it asks a NameNode", "txid", point, "error", ownErr)
		if view, err = at(point); errors.Is(err, checkpoint.ErrForgotten) {
			return nil, gap(fmt.Errorf("the stream needs the namespace of txid %d: %w", point, err))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the feed needs an image to start from: %w", err)
	}
	return view, f.save(ctx, log.Identity, view)
}

func gap(cause error) error {
	return fatal{fmt.Errorf("%w: %w. Delete the stream, and the feed begins a new one with a listing", journal.ErrPurged, cause)}
}

func (f *Feed) loadOwnImage() (image.Header, *namespace.View, error) {
	file, err := disk.Open(f.options.Disk, f.imagePath())
	if err != nil {
		return image.Header{}, nil, err
	}
	defer file.Close()
	return image.Load(bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64)))
}

// save makes a view the feed's own image, and has the journal keep the edits after it.
func (f *Feed) save(ctx context.Context, history string, view *namespace.View) error {
	header := image.Header{ClusterID: history} // So no NameNode could take it for one of its own.
	err := disk.Replace(f.options.Disk, f.imagePath(), func(w io.Writer) error { return image.Save(w, header, view) })
	if err != nil {
		return fmt.Errorf("save the feed's image: %w", err)
	}
	return f.keepEditsAfter(ctx, view)
}

func (f *Feed) keepEditsAfter(ctx context.Context, view *namespace.View) error {
	return f.options.Journal.SetCursor(ctx, f.cursor, journal.Txid(view.Txid()+1))
}

// saveEach saves the views that it is given, each only once the stream has had time to sync what came before it.
func (f *Feed) saveEach(ctx context.Context, history string, views <-chan *namespace.View) {
	for view := range views {
		if clock.Sleep(ctx, f.options.Clock, 2*syncInterval) != nil {
			return
		}
		if err := f.save(ctx, history, view); err != nil && ctx.Err() == nil {
			f.options.Logger.Error("the feed goes on from its older image", "error", err)
		}
	}
}
