package port

import (
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"os"
	"sync"
	"time"
)

const (
	headerTimeout = 30 * time.Second
	idleTimeout   = 2 * time.Minute
	// maxHeaderBytes has room for the longest path and attribute, both percent-encoded in a URL.
	maxHeaderBytes = 128 << 10
)

// Web holds the addresses of a Site. An empty one is not served.
type Web struct{ HTTP, HTTPS string }

// A Site is a daemon's HTTP server. It refuses what pages of other sites ask of it, and serves /debug/pprof/ on loopback.
type Site struct {
	bound     Web
	names     []string
	mux       *http.ServeMux
	server    *http.Server
	listeners []net.Listener
	serving   sync.WaitGroup
}

// OpenSite takes the ports. Callers wait in their queues until Serve. An error names owner, such as "the NameNode".
func (g Guard) OpenSite(owner string, at Web) (*Site, error) {
	own, _ := os.Hostname() // Without one, the other names remain.
	s := &Site{names: append([]string{"localhost", own}, g.Names...), mux: http.NewServeMux()}
	s.server = &http.Server{
		Handler: s, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(g.log().Handler(), slog.LevelWarn),
	}
	if at.HTTPS != "" && g.TLS == nil {
		return nil, fmt.Errorf("%s's HTTPS port needs a certificate: set tuskfs.tls.certificate.file and tuskfs.tls.key.file", owner)
	}
	var err error
	if s.bound.HTTP, err = s.listen(g, owner+"'s HTTP port", at.HTTP, nil); err == nil {
		s.bound.HTTPS, err = s.listen(g, owner+"'s HTTPS port", at.HTTPS, g.TLS)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.Handle("GET /debug/pprof/", loopbackOnly(pprof.Index))
	s.Handle("GET /debug/pprof/profile", loopbackOnly(pprof.Profile))
	s.Handle("GET /debug/pprof/trace", loopbackOnly(pprof.Trace))
	return s, nil
}

func (s *Site) listen(g Guard, use, address string, secure *tls.Config) (bound string, err error) {
	if address == "" {
		return "", nil
	}
	listener, err := g.Listen(use, address)
	if err != nil {
		return "", err
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	host, _, _ := net.SplitHostPort(address) // Listen has parsed it.
	s.listeners, s.names = append(s.listeners, listener), append(s.names, host)
	return listener.Addr().String(), nil
}

// Handle adds to what the site serves, as http.ServeMux does, before or after Serve.
func (s *Site) Handle(pattern string, handler http.Handler) { s.mux.Handle(pattern, handler) }

// Addr is where the site listens.
func (s *Site) Addr() Web { return s.bound }

// Serve starts to answer, and returns at once.
func (s *Site) Serve() {
	for _, listener := range s.listeners {
		s.serving.Go(func() { _ = s.server.Serve(listener) }) // It ends with Close.
	}
}

// Close drops every connection.
func (s *Site) Close() error {
	err := s.server.Close()
	for _, listener := range s.listeners {
		_ = listener.Close() // The server has closed it, if it got it.
	}
	s.serving.Wait()
	return err
}

// ServeHTTP answers a request that came to one of the ports.
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = watchBody(w, r, stallTimeout)
	restrainBrowsers(w.Header())
	if err := checkSite(r, s.names); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// Caller is the address that a request came from.
func Caller(r *http.Request) netip.Addr {
	caller, _ := netip.ParseAddrPort(r.RemoteAddr) // The server wrote it.
	return caller.Addr().Unmap()
}

// Authorize admits a caller on loopback, and one that gives this user and password. It answers any other.
func Authorize(w http.ResponseWriter, r *http.Request, user, password string) bool {
	givenUser, givenPassword, _ := r.BasicAuth()
	if Caller(r).IsLoopback() || givenUser == user && subtle.ConstantTimeCompare([]byte(givenPassword), []byte(password)) == 1 {
		return true
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="tuskfs"`)
	http.Error(w, "off loopback this needs the read-only credentials, which come from the cluster's tuskfs.secret.file", http.StatusUnauthorized)
	return false
}

func loopbackOnly(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !Caller(r).IsLoopback() {
			http.Error(w, "profiles are served only to callers on loopback", http.StatusForbidden)
			return
		}
		serve(w, r)
	}
}
