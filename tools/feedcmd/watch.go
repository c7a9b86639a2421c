package feedcmd

import (
	"cmp"
	"log/slog"

	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/telemetry"
)

// watch exports a feed's figures, and serves them if the settings give an address.
func (r *Running) watch(settings *config.Config, o feed.Options) error {
	at, err := settings.FeedWeb()
	if err != nil {
		return err
	}
	o.Guard.Log = o.Logger
	if r.Site, err = o.Guard.OpenSite("the feed", at); err != nil {
		return err
	}
	r.watcher = telemetry.Start("feed", cmp.Or(o.Logger, slog.New(slog.DiscardHandler)))
	r.watcher.WatchFeed(r.Site, r.Feed)
	r.Site.Serve()
	return nil
}
