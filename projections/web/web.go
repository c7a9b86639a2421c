// Package web serves a NameNode's status, and its profiles to callers on its own host.
package web

import (
	"encoding/json"
	"net/http"
	"net/http/pprof"
	"net/netip"

	"github.com/tuskfs/tuskfs/projections/namenode"
)

// Mount adds the pages to mux.
func Mount(mux *http.ServeMux, node *namenode.NameNode) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(node.Status()) // The caller has gone.
	})
	mux.Handle("GET /debug/pprof/", localOnly(pprof.Index))
	mux.Handle("GET /debug/pprof/profile", localOnly(pprof.Profile))
	mux.Handle("GET /debug/pprof/trace", localOnly(pprof.Trace))
}

func localOnly(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if caller, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !caller.Addr().IsLoopback() {
			http.Error(w, "profiles are served only to callers on loopback", http.StatusForbidden)
			return
		}
		serve(w, r)
	}
}
