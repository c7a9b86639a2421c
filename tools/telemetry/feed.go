package telemetry

import (
	"context"
	"errors"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/projections/feed"
)

// WatchFeed adds the pages to site. Apache has no feed, and so no beans for one.
func (t *Telemetry) WatchFeed(site *port.Site, running *feed.Feed) {
	take := shared(running.Stats)
	watch(t, site, take, feedFigures, func(points) []bean { return nil })
	mountChecks(site, func(context.Context) error {
		select {
		case <-running.Done():
			return running.Err()
		default:
			return nil
		}
	}, judging(take, func(s *feed.Stats) error {
		if s.HeldUp != "" {
			return errors.New(s.HeldUp)
		}
		return nil
	}))
}

func feedFigures() []figure[feed.Stats] {
	type S = feed.Stats
	return []figure[S]{
		gauge("tuskfs.feed.txid", plain, "The stream has every change up to this edit.", func(s *S) uint64 { return s.Txid }),
		counter("tuskfs.feed.changes", plain, "Changes sent to the stream.", func(s *S) uint64 { return s.Changes }),
		flag("tuskfs.feed.held_up", "1 while it cannot publish.", func(s *S) bool { return s.HeldUp != "" }),
	}
}
