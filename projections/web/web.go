// Package web serves a NameNode's status.
package web

import (
	"encoding/json"
	"net/http"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/projections/namenode"
)

// Mount adds the pages to a site.
func Mount(site *port.Site, node *namenode.NameNode) {
	site.Handle("GET /{$}", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(node.Status()) // The caller has gone.
	}))
}
