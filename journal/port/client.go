package port

import (
	"context"
	"crypto/tls"
	"net/http"
)

// A Client calls daemons' sites. It goes to them directly, whatever proxy the environment names, and follows no redirect.
// The zero Client speaks plain HTTP.
type Client struct {
	// TLS, if set, makes it speak HTTPS, and says how to check certificates.
	TLS *tls.Config
}

// URL joins a host:port and a target such as "/status?x=1".
func (c Client) URL(address, target string) string {
	if c.TLS != nil {
		return "https://" + address + target
	}
	return "http://" + address + target
}

// Get asks for a target. The caller closes the answer's body.
func (c Client) Get(ctx context.Context, address, target string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL(address, target), nil)
	if err != nil {
		return nil, err
	}
	return c.Do(r)
}

// Do sends a request on a connection of its own.
func (c Client) Do(r *http.Request) (*http.Response, error) {
	client := http.Client{
		Transport:     &http.Transport{TLSClientConfig: c.TLS, DisableKeepAlives: true, DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return client.Do(r)
}
