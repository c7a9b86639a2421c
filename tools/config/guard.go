package config

import (
	"errors"
	"net/netip"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/port"
)

const (
	keyTrusted    = "tuskfs.trusted.networks"
	keyHTTPPolicy = "dfs.http.policy"

	httpOnly     = "HTTP_ONLY"
	httpsOnly    = "HTTPS_ONLY"
	httpAndHTTPS = "HTTP_AND_HTTPS"
)

// Guard returns who may reach the ports of a daemon.
func (c *Config) Guard() (port.Guard, error) {
	r := c.read()
	return r.guard(), r.err()
}

func (r *reader) guard() port.Guard {
	g := port.Guard{SharedSecret: r.given(keySecretFile) != "", Names: r.hostNames(), TLS: r.serverTLS()}
	for _, item := range r.list(keyTrusted, "") {
		network, err := parseNetwork(item)
		if err != nil {
			r.reject(keyTrusted, "%q: %v", item, err)
		}
		g.Trusted = append(g.Trusted, network)
	}
	return g
}

func parseNetwork(text string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(text)
	if ip, notAnIP := netip.ParseAddr(text); notAnIP == nil {
		network, err = ip.Unmap().Prefix(ip.Unmap().BitLen())
	}
	if err != nil || network.Addr().Is4In6() {
		return netip.Prefix{}, errors.New("want networks such as 10.1.0.0/16, or IP addresses, with commas between")
	}
	return network, nil
}

// hostNames are the names that the settings give to daemons. Whoever controls one of them is trusted already.
func (r *reader) hostNames() []string {
	names := append(r.list("tuskfs.http.hostnames", ""), r.given(keyDataNodeHostname))
	others := r.read() // What is wrong with these settings is reported by the daemons that need them.
	for _, node := range others.nameNodes("") {
		names = append(names, hostOf(node.RPC), hostOf(node.HTTP))
	}
	text, _ := others.journalURI()
	uri, _ := journal.ParseURI(text)
	for _, member := range uri.Members {
		names = append(names, hostOf(member))
	}
	return names
}

func (r *reader) httpPolicy() string {
	return r.choice(keyHTTPPolicy, httpOnly, httpsOnly, httpAndHTTPS)
}

// web keeps those of a daemon's two addresses that the policy serves.
func (r *reader) web(plain, secure string) port.Web {
	switch r.httpPolicy() {
	case httpOnly:
		return port.Web{HTTP: plain}
	case httpsOnly:
		return port.Web{HTTPS: secure}
	}
	return port.Web{HTTP: plain, HTTPS: secure}
}

// HTTPClient returns a client for daemons' sites. It speaks HTTPS whenever they serve it.
func (c *Config) HTTPClient() (port.Client, error) {
	r := c.read()
	return r.httpClient(), r.err()
}

func (r *reader) httpClient() port.Client {
	if r.httpPolicy() == httpOnly {
		return port.Client{}
	}
	return port.Client{TLS: r.clientTLS()}
}
