package up

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path/filepath"
	"slices"

	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

const secretName = "secret"

// exposure checks --bind, --advertise and --trust.
func (f flags) exposure(ctx context.Context, settings map[string]string) (none config.Exposure, err error) {
	guard, err := config.New(settings).Guard()
	if err != nil {
		return none, err
	}
	if f.bind == "" {
		if f.advertise != "" {
			return none, errors.New("--advertise needs --bind, such as --bind 0.0.0.0")
		}
		return none, nil
	}
	bind, err := netip.ParseAddr(f.bind)
	switch {
	case err != nil:
		return none, fmt.Errorf("--bind %s: want an IP address without a port, such as 0.0.0.0", f.bind)
	case bind.IsUnspecified() && f.advertise == "":
		return none, fmt.Errorf("--bind %s needs --advertise HOST: the name or address that clients connect to", bind)
	case !bind.IsLoopback() && len(guard.Trusted) == 0:
		return none, fmt.Errorf("--bind %s needs --trust with the clients' networks, such as 10.1.0.0/16: a caller there can act as any user", bind)
	}
	host := cmp.Or(f.advertise, f.bind)
	ip, err := resolve(ctx, host)
	if err != nil {
		return none, fmt.Errorf("--advertise %s: want a name or address, without a port, by which clients and this process both reach it: %w", host, err)
	}
	return config.Exposure{Bind: f.bind, Host: host, IP: ip.String()}, nil
}

// resolve prefers IPv4, as Hadoop's clients do. They dial DataNodes by address unless they are told otherwise.
func resolve(ctx context.Context, host string) (netip.Addr, error) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.Addr{}, err
	}
	ip := ips[max(0, slices.IndexFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() }))].Unmap()
	if ip.IsUnspecified() {
		return ip, errors.New("nobody can connect to it")
	}
	return ip, nil
}

// provideSecret keeps an exposed cluster's secret in its folder, unless the settings name one. All its daemons are here.
func provideSecret(options *minicluster.Options) error {
	guard, err := config.New(options.Settings).Guard()
	if err != nil || guard.SharedSecret || options.Exposure.Bind == "" {
		return err
	}
	path, err := filepath.Abs(filepath.Join(options.Dir, secretName))
	if err != nil {
		return err
	}
	maps.Copy(options.Settings, config.SecretFile(path))
	return config.CreateSecret(path)
}
