package port

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"
)

const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOffLoopbackNeedsASecretAndTrustedNetworks(t *testing.T) {
	const secret, networks = "tuskfs.secret.file", "tuskfs.trusted.networks"
	trusted := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	for _, g := range []Guard{{}, {SharedSecret: true}, {Trusted: trusted}, {SharedSecret: true, Trusted: trusted}} {
		for _, address := range []string{":1", "0.0.0.0:1", "[::]:1", "10.0.0.1:1"} {
			text := ""
			if _, err := g.Resolve("a port", address); err != nil {
				text = err.Error()
			}
			if strings.Contains(text, secret) == g.SharedSecret || strings.Contains(text, networks) == (g.Trusted != nil) {
				t.Errorf("%+v on %s: %q", g, address, text)
			}
		}
		for _, address := range []string{"127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "localhost:1"} {
			must(g.Resolve("a port", address))
		}
	}
}

// arrivals is a listener of connections that claim any addresses.
type arrivals struct {
	net.Listener
	next *arrival
}

type arrival struct {
	net.Conn
	from   string
	closed bool
}

func (l *arrivals) Accept() (net.Conn, error) {
	if l.next.closed {
		return nil, net.ErrClosed
	}
	return l.next, nil
}

func tcp(ip string) net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(ip), 1))
}

func (*arrivals) Addr() net.Addr        { return tcp("::") }
func (*arrival) LocalAddr() net.Addr    { return tcp("192.168.0.1") }
func (a *arrival) RemoteAddr() net.Addr { return tcp(a.from) }
func (a *arrival) Close() error         { a.closed = true; return nil }

func TestStrangersAreDroppedAtAccept(t *testing.T) {
	g := Guard{Trusted: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("fe80::/64")}}
	for from, want := range map[string]bool{
		"10.1.2.3": true, "::ffff:10.1.2.3": true, "fe80::5%eth0": true, "127.0.0.1": true, "::1": true, "192.168.0.1": true,
		"10.2.0.1": false, "::ffff:10.2.0.1": false, "192.168.0.2": false, "fd00::1": false,
	} {
		caller := &arrival{from: from}
		if _, err := (&trusting{Listener: &arrivals{next: caller}, guard: g}).Accept(); (err == nil) != want || caller.closed == want {
			t.Errorf("from %s: %v, closed %t", from, err, caller.closed)
		}
	}
}

func TestAConnectionPastTheCapIsClosedAndAPlaceComesBack(t *testing.T) {
	listener := must(Guard{}.listenCapped("a port", "127.0.0.1:0", 1, 0))
	defer listener.Close()
	dial := func() net.Conn {
		conn := must(net.Dial("tcp", listener.Addr().String()))
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(patience))
		return conn
	}
	dial()
	first, second := must(listener.Accept()), make(chan net.Conn)
	go func() { second <- must(listener.Accept()) }()
	if _, err := dial().Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("past the cap: %v", err)
	}
	_, _ = first.Close(), first.Close()
	admitted := dial()
	got := <-second
	defer got.Close()
	if got.RemoteAddr().String() != admitted.LocalAddr().String() || listener.(*capped).places.Used() != 1 {
		t.Errorf("accepted %s, with %d open", got.RemoteAddr(), listener.(*capped).places.Used())
	}
}

func TestAStalledCallerIsDropped(t *testing.T) {
	const stall = 20 * time.Millisecond
	failures := make(chan error, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, err := io.Copy(io.Discard, watchBody(w, r, stall).Body)
		for err == nil {
			_, err = w.Write(make([]byte, 1<<20))
		}
		failures <- err
	}))
	_ = server.Listener.Close()
	server.Listener = must(Guard{}.listenCapped("a port", "127.0.0.1:0", 8, stall))
	server.Start()
	defer server.Close()
	for _, request := range []string{"PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\nhalf", "GET / HTTP/1.1\r\nHost: h\r\n\r\n"} {
		conn := must(net.Dial("tcp", server.Listener.Addr().String()))
		must(io.WriteString(conn, request))
		if err := <-failures; !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%q ended with %v", request, err)
		}
		_ = conn.Close()
	}
}

func openSite(t *testing.T) *Site {
	site := must(Guard{Names: []string{"nn.example."}}.OpenSite("a daemon", Web{HTTP: "127.0.0.1:0"}))
	t.Cleanup(func() { _ = site.Close() })
	site.Handle("/", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	site.Serve()
	return site
}

func TestOtherSitesPagesAreRefused(t *testing.T) {
	own := openSite(t).Addr().HTTP
	for request, want := range map[string]int{
		"PUT":                         200,
		"PUT Host=localhost:1":        200,
		"PUT Host=NN.example":         200,
		"PUT Host=[::1]:1":            200,
		"PUT Origin=http://" + own:    200,
		"GET Sec-Fetch-Site=none":     200,
		"POST Origin=null":            403,
		"POST Origin=https://" + own:  403,
		"GET Origin=http://a.invalid": 403,

		"PUT Sec-Fetch-Site=same-origin":                        200,
		"GET Sec-Fetch-Site=cross-site Sec-Fetch-Dest=document": 200,

		"POST Sec-Fetch-Site=cross-site Sec-Fetch-Dest=document": 403,
		"GET Sec-Fetch-Site=same-site Sec-Fetch-Dest=script":     403,
		"GET Sec-Fetch-Site=cross-site Sec-Fetch-Dest=iframe":    403,
		"GET Host=a.invalid":           403,
		"GET Host=localhost.a.invalid": 403,
		"PUT Host=a.invalid Origin=http://a.invalid Sec-Fetch-Site=same-origin": 403,

		"GET Cookie=" + strings.Repeat("x", 2*maxHeaderBytes): 431,
	} {
		words := strings.Fields(request)
		r := must(http.NewRequestWithContext(t.Context(), words[0], Client{}.URL(own, "/"), nil))
		for _, header := range words[1:] {
			name, value, _ := strings.Cut(header, "=")
			r.Header.Set(name, value)
		}
		r.Host = r.Header.Get("Host")
		response, err := Client{}.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != want || want != 431 && response.Header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%.80s: got %d with %v, want %d", request, response.StatusCode, response.Header, want)
		}
	}
}

func TestProfilesAreForLoopback(t *testing.T) {
	site := openSite(t)
	for caller, want := range map[string]int{"127.0.0.1:1": 200, "[::1]:1": 200, "10.0.0.1:1": 403} {
		r, w := httptest.NewRequest(http.MethodGet, "http://localhost/debug/pprof/goroutine", nil), httptest.NewRecorder()
		r.RemoteAddr = caller
		if site.ServeHTTP(w, r); w.Code != want || w.Body.Len() == 0 {
			t.Errorf("from %s: %d, want %d", caller, w.Code, want)
		}
	}
}
