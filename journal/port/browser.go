package port

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

const lookupTimeout = 2 * time.Second

var errOtherSite = errors.New("a page of another site may not use this server")

// restrainBrowsers keeps an answer from being run as a page or a script, framed, or embedded by another site.
// A handler that does serve a page sets a Content-Security-Policy of its own.
func restrainBrowsers(h http.Header) {
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Content-Security-Policy", "default-src 'none'; form-action 'none'; frame-ancestors 'none'")
}

// checkSite refuses what a browser sends for another site's page. Other clients send neither of the two headers.
func checkSite(r *http.Request, names []string) error {
	// A page whose own name was pointed at this host counts as same-origin, so only Host betrays it. Under TLS the
	// certificate does not fit that name.
	if name := (&url.URL{Host: r.Host}).Hostname(); r.TLS == nil && !isOwnName(r.Context(), name, names) {
		return fmt.Errorf("this server does not answer to the name %.100q: use its IP address, or add the name to tuskfs.http.hostnames", name)
	}
	if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, Scheme(r)+"://"+r.Host) {
		return errOtherSite
	}
	site := r.Header.Get("Sec-Fetch-Site")
	followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" // Its page cannot see the answer.
	if site != "" && site != "same-origin" && site != "none" && !followsLink {
		return errOtherSite
	}
	return nil
}

func isOwnName(ctx context.Context, name string, names []string) bool {
	same := func(own string) bool {
		return strings.EqualFold(strings.TrimSuffix(own, "."), strings.TrimSuffix(name, "."))
	}
	if _, notAnIP := netip.ParseAddr(name); notAnIP == nil || name == "" || slices.ContainsFunc(names, same) {
		return true
	}
	// Java's WebHDFS client, given an IP address, calls it by its reverse name. No page's owner can choose that.
	local, _ := ctx.Value(http.LocalAddrContextKey).(net.Addr)
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	reverse, _ := net.DefaultResolver.LookupAddr(ctx, ipOf(local).String()) // Without an answer, the name is refused.
	return slices.ContainsFunc(reverse, same)
}

// Scheme is "https" or "http", as the request came.
func Scheme(r *http.Request) string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}

// FromBrowser reports whether a browser sent the request. A GET that changes anything must refuse those: over plain
// HTTP, the GET of another site's image tag has neither Origin nor Sec-Fetch-Site, but no page can hide the User-Agent.
func FromBrowser(r *http.Request) bool {
	return strings.HasPrefix(r.UserAgent(), "Mozilla/") || r.Header.Get("Sec-Fetch-Site") != ""
}
