// Package fsck reports on the blocks of files, in the text that Hadoop's `hdfs fsck` and the scripts around it read.
package fsck

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const javaDate = "Mon Jan 02 15:04:05 MST 2006"

// Options are what a check needs of its NameNode.
type Options struct {
	Fleet *fleet.Fleet
	// View gives the namespace and the named user's rights, or an error if this NameNode may not serve reads.
	View func(ctx context.Context, user string) (*namespace.View, *namespace.Caller, error)
	// Connect returns a client that acts as the user, for -move and -delete. The check closes it.
	Connect        func(user string) (*client.Client, error)
	Pool           string
	Replication    int // The default for files.
	MinReplication int
	Clock          clock.Clock
}

// Handler serves /fsck.
func Handler(o Options) http.Handler {
	o.Clock = cmp.Or[clock.Clock](o.Clock, clock.Real{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if status, err := o.vet(r, query); err != nil {
			http.Error(w, err.Error(), status)
			return
		}
		// Hadoop's servers take a request without a name as that of an unprivileged user.
		user, _, _ := strings.Cut(cmp.Or(query.Get("user.name"), query.Get("ugi"), "dr.who"), ",")
		view, caller, err := o.View(r.Context(), user)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		c := &check{Options: o, view: view, caller: caller, query: query, path: cmp.Or(query.Get("path"), "/"), out: bufio.NewWriter(w)}
		from, _, _ := net.SplitHostPort(r.RemoteAddr) // Only shown.
		c.run(r.Context(), from)
		_ = c.out.Flush() // It fails only if the client has left.
	})
}

// vet refuses what must not start. It uses the HTTP status, since the stock client ignores or repeats some errors in the text.
func (o Options) vet(r *http.Request, query url.Values) (int, error) {
	for _, flag := range []string{"storagepolicies", "upgradedomains", "maintenance"} {
		if query.Has(flag) {
			return http.StatusBadRequest, fmt.Errorf("fsck -%s is unsupported", flag)
		}
	}
	if _, err := parseCookie(query.Get("startblockafter")); err != nil {
		return http.StatusBadRequest, err
	}
	if !query.Has("delete") && !query.Has("move") {
		return http.StatusOK, nil
	}
	if port.FromBrowser(r) {
		return http.StatusForbidden, errors.New("fsck -move and -delete are not served to browsers")
	}
	if waiting := o.Fleet.Totals().Reporting; waiting > 0 {
		return http.StatusServiceUnavailable, fmt.Errorf("%d DataNodes have yet to report, so sound files may look corrupt: try -move or -delete later", waiting)
	}
	return http.StatusOK, nil
}

// check is one run, on one view.
type check struct {
	Options
	view   *namespace.View
	caller *namespace.Caller
	query  url.Values
	path   string
	out    *bufio.Writer
	tally  tally
	client *client.Client
	failed error // Of moves and deletions, which do not stop the check.
}

func (c *check) printf(format string, args ...any) { fmt.Fprintf(c.out, format, args...) }

func (c *check) run(ctx context.Context, from string) {
	start := c.Clock.Now()
	ended := func() {
		now := c.Clock.Now()
		c.printf("FSCK ended at %s in %d milliseconds\n", now.Format(javaDate), now.Sub(start).Milliseconds())
	}
	path := printable(c.path)
	c.printf("FSCK started by %s (auth:SIMPLE) from /%s for path %s at %s\n", printable(c.caller.User), from, path, start.Format(javaDate))
	status, err := c.view.Stat(c.caller, c.path)
	switch {
	case errors.Is(err, namespace.NotFound):
		c.printf("\n\nPath '%s' does not exist", path)
		return
	case err != nil:
	case c.query.Has("blockId"):
		err = c.describeBlocks(strings.Fields(c.query.Get("blockId")))
	case c.query.Has("listcorruptfileblocks"):
		err = c.listCorrupt(status.ID)
	default:
		if err = c.walk(ctx); err == nil {
			ended()
			c.printf("\n\nThe filesystem under path '%s' is %s", path, c.tally.verdict())
		}
	}
	if err == nil {
		return
	}
	ended()
	if c.query.Has("listcorruptfileblocks") {
		// The stock client asks again for ever unless a line begins so.
		c.printf("Access denied for user %s. ", printable(c.caller.User))
	}
	c.printf("%s\n\n\nFsck on path '%s' FAILED", printable(err.Error()), path)
}

func (c *check) walk(ctx context.Context) error {
	defer func() {
		if c.client != nil {
			_ = c.client.Close() // Every file that it wrote is closed or reported.
		}
	}()
	c.printf("\n")
	err := c.view.Walk(c.caller, c.path, func(path string, s *namespace.Status) error {
		if !s.Folder {
			return cmp.Or(ctx.Err(), c.file(ctx, path, s))
		}
		if c.tally.folders++; c.query.Has("files") {
			c.printf("%s <dir>\n", printable(path))
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	c.summary()
	return c.failed
}

// printable keeps a name from forging a line or driving a terminal.
func printable(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

func blockName(id edit.BlockID) string { return "blk_" + strconv.FormatUint(uint64(id), 10) }
