package config

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/projections/users"
)

const (
	keyStaticGroups = "hadoop.user.group.static.mapping.overrides"
	keyProxyPrefix  = "hadoop.proxyuser."
)

// currentUsers reads the settings on groups and proxy users as their files have them now.
func (c *Config) currentUsers() (users.Settings, error) {
	c, err := c.reload()
	if err != nil {
		return users.Settings{}, err
	}
	r := c.read()
	settings := users.Settings{
		StaticGroups: parsed(r, keyStaticGroups, map[string][]string{"dr.who": nil}, parseStaticGroups),
		CacheTime:    r.duration("hadoop.security.groups.cache.secs", 5*time.Minute, time.Second),
		Proxies:      map[string]users.Proxy{},
	}
	for rest := range r.prefixed(keyProxyPrefix) {
		if user, isHosts := strings.CutSuffix(rest, ".hosts"); isHosts {
			key := keyProxyPrefix + user
			settings.Proxies[user] = users.Proxy{Users: r.list(key+".users", ""), Groups: r.list(key+".groups", ""), Networks: r.networks(key + ".hosts")}
		}
	}
	return settings, r.err()
}

// parseStaticGroups reads "user=group,group;user=;".
func parseStaticGroups(text string) (map[string][]string, error) {
	groups := map[string][]string{}
	for entry := range strings.SplitSeq(text, ";") {
		user, list, _ := strings.Cut(entry, "=")
		if user = strings.TrimSpace(user); strings.Contains(list, "=") || user == "" && strings.TrimSpace(entry) != "" {
			return nil, errors.New("want user=group,group;user=group")
		}
		groups[user] = nil
		for group := range strings.SplitSeq(list, ",") {
			if group = strings.TrimSpace(group); group != "" {
				groups[user] = append(groups[user], group)
			}
		}
	}
	delete(groups, "")
	return groups, nil
}

// networks reads a list of addresses, CIDR ranges and host names, or *. As in Hadoop, a name that does not resolve
// matches nothing.
func (r *reader) networks(key string) (networks []netip.Prefix) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	for _, item := range r.list(key, "") {
		switch {
		case item == users.Anyone:
			networks = append(networks, netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0))
		case strings.Contains(item, "/"):
			network, err := netip.ParsePrefix(item)
			if err != nil {
				r.reject(key, "%q: want a range such as 10.0.0.0/16", item)
			}
			networks = append(networks, network)
		default:
			addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", item)
			for _, address := range addresses {
				networks = append(networks, netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()))
			}
		}
	}
	return networks
}
