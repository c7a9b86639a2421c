package checkpoint

import (
	"context"
	"slices"

	"github.com/tuskfs/tuskfs/journal"
)

// purge drops old images and copies of edits, and on the active the log's old segments too.
func (s *Service) purge(ctx context.Context, peers []peer) error {
	retention := s.options.Retention
	images, err := s.storage.catalogue()
	if err != nil || len(images) == 0 {
		return err
	}
	status, err := s.storage.log.Status(ctx)
	if err != nil {
		return err
	}
	past := s.options.History.keep(s.options.Clock.Now(), images, retention.Images, status)
	var recent, expired []uint64
	for i, image := range images {
		if i >= len(images)-retention.Images {
			recent = append(recent, image.Txid)
		} else if !slices.Contains(past, image) {
			expired = append(expired, image.Txid)
		}
	}
	oldest := recent[0]
	if len(past) > 0 {
		oldest = min(oldest, past[0].Txid)
		s.pastFrom.Store(&past[0].Txid)
	} else {
		s.pastFrom.Store(nil)
	}
	if err := s.storage.discard(expired, oldest); err != nil {
		return err
	}
	if err := s.storage.folders.each(inService, func(f *folder) error { return f.purgeEdits(retention, recent[0]) }); err != nil {
		return err
	}

	covered := s.witness.covered(recent, peers, len(s.options.Peers) == 0, retention.Images)
	ends := finalizedEnds(status.Segments)
	from := min(retention.keepFrom(covered, ends), oldest+1)
	for _, p := range peers { // A NameNode that joined lately has no old images, and must not end the others' history.
		if p.PastFrom != nil && logAfter(status, *p.PastFrom) <= s.options.History.MaxBytes {
			from = min(from, *p.PastFrom+1)
		}
	}
	if s.node.Role() == Active && len(ends) > 0 && ends[0] < from {
		_, err = s.storage.log.Purge(ctx, journal.Txid(from), retention.CursorBytes)
	}
	return err
}
