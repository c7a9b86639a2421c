package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/image"
)

// An imageCopy is one image in one folder.
type imageCopy struct {
	folder *folder
	txid   uint64
}

// copies lists the images that are not known to be bad, oldest first.
func (s *Storage) copies() (copies []imageCopy, err error) {
	err = s.folders.each(holdsImages, func(f *folder) error {
		txids, err := f.images()
		for _, txid := range txids {
			if _, bad := s.bad.Load(imageCopy{f, txid}); !bad {
				copies = append(copies, imageCopy{f, txid})
			}
		}
		return err
	})
	slices.SortStableFunc(copies, func(a, b imageCopy) int { return cmp.Compare(a.txid, b.txid) })
	return copies, err
}

// images lists the txids that have a copy, oldest first.
func (s *Storage) images() (txids []uint64, err error) {
	copies, err := s.copies()
	for _, c := range copies {
		txids = append(txids, c.txid)
	}
	return slices.Compact(txids), err
}

func (s *Storage) newest() (imageCopy, error) {
	copies, err := s.copies()
	if err != nil {
		return imageCopy{}, err
	}
	if len(copies) == 0 {
		return imageCopy{}, errors.New("no name folder holds a good image")
	}
	return copies[len(copies)-1], nil
}

// condemn stops a copy from being served, or counted among those retained.
func (s *Storage) condemn(c imageCopy, cause error) {
	s.bad.Store(c, true)
	s.options.Log.Error("an image is unusable", "error", cause)
}

// add stores an image in every name folder that lacks it. It reads from only if none has it.
func (s *Storage) add(txid uint64, from source) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	copies, err := s.copies()
	if err != nil {
		return err
	}
	var original imageCopy
	if at := slices.IndexFunc(copies, func(c imageCopy) bool { return c.txid == txid }); at >= 0 {
		original = copies[at]
	}
	return s.folders.each(holdsImages, func(f *folder) error {
		own := imageCopy{f, txid}
		if slices.Contains(copies, own) {
			return nil
		}
		if original.folder != nil {
			from = original.folder.source(txid)
		}
		err := f.store(s.identity, txid, from)
		if err == nil {
			s.bad.Delete(own)
			if original.folder == nil {
				s.saved.Store(txid, s.options.Clock.Now())
			}
			original = own
		} else if original.folder != nil && errors.Is(err, errSource) {
			s.condemn(original, err)
		}
		return err
	})
}

// spread copies the newest image to the name folders that lack it.
func (s *Storage) spread() error {
	newest, err := s.newest()
	if err != nil {
		return err
	}
	return s.add(newest.txid, newest.folder.source(newest.txid))
}

// viewSource encodes a view, until ctx ends.
func viewSource(ctx context.Context, header image.Header, view *namespace.View) source {
	return func(w io.Writer) error {
		return image.Save(writerFunc(func(p []byte) (int, error) {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			return w.Write(p)
		}), header, view)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// loadNewest decodes the newest good image whose txid is at least oldest. If there is none, the error says why not.
func (s *Storage) loadNewest(oldest uint64) (view *namespace.View, err error) {
	copies, err := s.copies()
	if err != nil {
		return nil, err
	}
	var faults []error
	for _, c := range slices.Backward(copies) {
		if c.txid < oldest {
			faults = append(faults, fmt.Errorf("txids %d to %d are missing between %s and the log",
				c.txid+1, oldest, c.folder.path(imageName(c.txid))))
			break
		}
		err := c.folder.read(s.identity, c.txid, func(r io.Reader) (header image.Header, err error) {
			header, view, err = image.Load(r)
			return header, err
		})
		if err == nil {
			return view, nil
		}
		s.condemn(c, err)
		faults = append(faults, err)
	}
	if len(faults) == 0 {
		return nil, fmt.Errorf("%w in %v", errNoImage, s.options.NameDirs)
	}
	return nil, fmt.Errorf("%w: %w", errNoImage, errors.Join(faults...))
}

var errNoImage = errors.New("no usable image")

// discard removes the expired images, and whatever is older than the oldest that stays. So a bad image is there for the
// operator to look at, for a while.
func (s *Storage) discard(expired []uint64, oldest uint64) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	for _, txid := range expired {
		s.saved.Delete(txid)
	}
	keep := func(txid uint64) bool { return txid >= oldest && !slices.Contains(expired, txid) }
	return s.folders.each(holdsImages, func(f *folder) error { return f.sweep(keep) })
}

// restoreFailed takes back the failed folders that work again.
func (s *Storage) restoreFailed() {
	for _, f := range s.folders.where(isFailed) {
		err := s.folders.claim(f)
		if err == nil {
			err = s.attach(f)
		}
		if err == nil {
			err = f.setSeen(s.seen.Load())
		}
		if err != nil {
			s.options.Log.Warn("a failed storage folder cannot be restored yet", "folder", f.root, "error", err)
			continue
		}
		s.folders.readmit(f)
		s.options.Log.Info("restored a failed storage folder", "folder", f.root)
	}
}

// markSeen records that the history has reached txid.
func (s *Storage) markSeen(txid uint64) error {
	s.marking.Lock()
	defer s.marking.Unlock()
	if txid <= s.seen.Load() {
		return nil
	}
	err := s.folders.each(inService, func(f *folder) error { return f.setSeen(txid) })
	if err == nil {
		s.seen.Store(txid)
	}
	return err
}
