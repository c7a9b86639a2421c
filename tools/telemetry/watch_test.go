package telemetry

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/projections/feed"
)

func TestAStalledDaemonSaysSo(t *testing.T) {
	site, err := port.Guard{}.OpenSite("the test", port.Web{HTTP: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer site.Close()
	site.Serve()
	hung := shared(func() feed.Stats { <-t.Context().Done(); return feed.Stats{} })
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	take := func(context.Context) (*feed.Stats, error) { return hung(impatient) }
	watch(Start("test", slog.New(slog.DiscardHandler)), site, take, feedFigures, func(points) []bean { return nil })
	for path, want := range map[string]string{"/metrics": "\ntuskfs_stalled 1\n", "/jmx": errStalled.Error(), "/stats": errStalled.Error()} {
		response, err := http.Get("http://" + site.Addr().HTTP + path)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if !strings.Contains(string(body), want) || strings.Contains(string(body), "tuskfs_feed") {
			t.Errorf("%s gave %s", path, body)
		}
	}
}
