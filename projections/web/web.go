// Package web serves a NameNode's page, and the JSON behind it. The page is hand-written, and needs no other server.
package web

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/journal/share"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/projections/users"
)

//go:embed assets
var assets embed.FS

// policy lets the page load only its own files, and makes the browser refuse to turn any string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Options configure the page.
type Options struct {
	Name       string // This NameNode's.
	Peers      []Peer
	HTTP       port.Client // Reaches the peers.
	StaticUser string      // Stands for a reader who has named no user.
}

// Peer is another NameNode of the same file system.
type Peer struct {
	Name     string
	RPC, Web string // As host:port.
}

// NameNode is what the page is served from.
type NameNode struct {
	*namenode.NameNode
	RPC   string // As host:port.
	Users *users.Directory
	Clock clock.Clock
}

type site struct {
	Options
	node   NameNode
	survey recentSurvey
	visits *share.Pool
}

// Mount adds the page to a site, which keeps other sites' pages out.
func Mount(to *port.Site, node NameNode, options Options) {
	s := &site{Options: options, node: node, visits: share.NewPool(maxVisits, "file requests that a NameNode's page serves at once")}
	for pattern, serve := range map[string]handler{
		"GET /{$}":           serveAsset,
		"GET /assets/{name}": serveAsset,
		"GET " + statusPath:  s.status,
		"GET /api/cluster":   s.cluster,
		"GET /api/user":      s.user,
		"GET /api/open":      s.privileged(s.openFiles),
		"GET /api/edits":     s.privileged(s.edits),
		"GET /api/browse":    s.onPath(browse),
		"GET /api/target":    s.onPath(checkTarget),
		"GET /api/file":      s.onPath(download),
		"PUT /api/file":      s.onPath(upload),
		"PUT /api/folder":    s.onPath(makeFolder),
	} {
		to.Handle(pattern, serve)
	}
}

// A handler that has begun its answer must not fail.
type handler func(http.ResponseWriter, *http.Request) error

func (serve handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if err := serve(w, r); err != nil {
		http.Error(w, err.Error(), statusOf(err))
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errBusy):
		return http.StatusTooManyRequests
	case errors.Is(err, fs.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, fs.ErrPermission):
		return http.StatusForbidden
	case errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound
	case errors.Is(err, fs.ErrExist):
		return http.StatusConflict
	}
	return http.StatusUnprocessableEntity
}

func reply(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // The caller has gone.
	return nil
}

func serveAsset(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Security-Policy", policy)
	http.ServeFileFS(w, r, assets, "assets/"+cmp.Or(r.PathValue("name"), "index.html"))
	return nil
}

// userName is believed, as everywhere under Hadoop's simple authentication.
func (s *site) userName(r *http.Request) string {
	return cmp.Or(r.URL.Query().Get("user.name"), s.StaticUser)
}

func (s *site) isSuperuser(r *http.Request) bool {
	name := users.ShortName(s.userName(r))
	return s.node.View().CheckSuperuser(&namespace.Caller{User: name, Groups: s.node.Users.Groups(name)}) == nil
}

func (s *site) user(w http.ResponseWriter, r *http.Request) error {
	return reply(w, map[string]any{"name": s.userName(r), "superuser": s.isSuperuser(r)})
}
