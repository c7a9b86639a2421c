package users

import (
	"fmt"
	"net/netip"
	"slices"
)

// Anyone in a Proxy's users or groups matches every user.
const Anyone = "*"

// Proxy says on whose behalf, and from where, one user may act.
type Proxy struct {
	Users, Groups []string
	Networks      []netip.Prefix
}

// Authorize refuses unless realUser, calling from that address, may act on behalf of user.
func (d *Directory) Authorize(realUser, user string, from netip.Addr) error {
	d.mu.RLock()
	proxy := d.settings.Proxies[realUser]
	d.mu.RUnlock()
	allowed := slices.Contains(proxy.Users, Anyone) || slices.Contains(proxy.Groups, Anyone) || slices.Contains(proxy.Users, user) ||
		slices.ContainsFunc(d.Groups(user), func(group string) bool { return slices.Contains(proxy.Groups, group) })
	if !allowed {
		return fmt.Errorf("User: %s is not allowed to impersonate %s", realUser, user)
	}
	if !slices.ContainsFunc(proxy.Networks, func(network netip.Prefix) bool { return network.Contains(from) }) {
		return fmt.Errorf("Unauthorized connection for super-user: %s from IP %s", realUser, from)
	}
	return nil
}
