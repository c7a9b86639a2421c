package feedcmd

import (
	"cmp"
	"log/slog"

	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/telemetry"
)

// watch exports a feed's figures, and serves them if the settings give an address.
func watch(settings *config.Config, o feed.Options, running *feed.Feed) (stop func() error, err error) {
	at, err := settings.FeedWeb()
	if err != nil {
		return nil, err
	}
	o.Guard.Log = o.Logger
	site, err := o.Guard.OpenSite("the feed", at)
	if err != nil {
		return nil, err
	}
	watcher := telemetry.Start("feed", cmp.Or(o.Logger, slog.New(slog.DiscardHandler)))
	watcher.WatchFeed(site, running)
	site.Serve()
	return func() error {
		defer watcher.Close()
		return site.Close()
	}, nil
}
