// Package users knows which groups a user is in, and who may act on whose behalf.
package users

import (
	"context"
	"errors"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tuskfs/tuskfs/namespace"
)

const (
	// maxCachedUsers bounds the cache, which starts afresh when it is full.
	maxCachedUsers = 100_000
	// maxLookups is how many processes ask the system at once.
	maxLookups    = 64
	lookupTimeout = 10 * time.Second
)

// Settings are what an operator can change while a NameNode runs.
type Settings struct {
	StaticGroups map[string][]string // Replaces the system's answer for these users.
	CacheTime    time.Duration
	Proxies      map[string]Proxy // By the user who may act for others.
}

// Directory answers from the settings and the system. It is safe for concurrent use.
type Directory struct {
	log     *slog.Logger
	now     func() time.Time
	lookups singleflight.Group
	asking  chan struct{}

	mu       sync.RWMutex
	settings Settings
	cache    map[string]membership
}

type membership struct {
	groups  []string
	expires time.Time
}

// New makes a Directory that tells the time by now.
func New(settings Settings, now func() time.Time, log *slog.Logger) *Directory {
	d := &Directory{log: log, now: now, asking: make(chan struct{}, maxLookups)}
	d.Refresh(settings)
	return d
}

// Refresh takes new settings, and forgets what the system said.
func (d *Directory) Refresh(settings Settings) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.settings, d.cache = settings, map[string]membership{}
}

// Groups returns a user's groups, the primary one first. A user whom the system does not know has none.
// Only a user's first call waits for the system: an expired answer is renewed in the background.
func (d *Directory) Groups(user string) []string {
	d.mu.RLock()
	static, isStatic := d.settings.StaticGroups[user]
	known, isKnown := d.cache[user]
	d.mu.RUnlock()
	if isStatic {
		return static
	}
	if isKnown && d.now().Before(known.expires) {
		return known.groups
	}
	if len(user) > namespace.MaxNameLength {
		return nil
	}
	// The cache must not keep the request that the name is a part of.
	answer := d.lookups.DoChan(user, func() (any, error) { return d.lookUp(strings.Clone(user)), nil })
	if isKnown && d.now().Before(known.expires.Add(lookupTimeout)) {
		return known.groups
	}
	groups, _ := (<-answer).Val.([]string)
	return groups
}

// lookUp runs id, as Hadoop does: without cgo, os/user would miss the users of LDAP and SSSD.
func (d *Directory) lookUp(user string) []string {
	d.asking <- struct{}{}
	defer func() { <-d.asking }()
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "id", "-Gn", "--", user).Output()
	if _, answered := errors.AsType[*exec.ExitError](err); err != nil && (!answered || ctx.Err() != nil) {
		d.log.Warn("cannot look up a user's groups", "user", user, "err", err)
	}
	groups := strings.Fields(string(out))
	if strings.Trim(user, "0123456789") == "" {
		groups = nil // id took it for a number, and answered for whoever has that uid.
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.cache) >= maxCachedUsers {
		clear(d.cache)
	}
	d.cache[user] = membership{groups, d.now().Add(d.settings.CacheTime)}
	return groups
}

// ShortName drops the host and the realm of a Kerberos-style name, as Hadoop's default rule does.
func ShortName(user string) string {
	if end := strings.IndexAny(user, "/@"); end > 0 {
		return user[:end]
	}
	return user
}
