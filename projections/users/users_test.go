package users

import (
	"log/slog"
	"net/netip"
	"os/user"
	"slices"
	"strings"
	"testing"
	"time"
)

func newDirectory(settings Settings) *Directory {
	return New(settings, time.Now, slog.New(slog.DiscardHandler))
}

func TestGroupsComeFromTheSettingsThenTheSystem(t *testing.T) {
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	primary, err := user.LookupGroupId(me.Gid)
	if err != nil {
		t.Fatal(err)
	}
	directory := newDirectory(Settings{CacheTime: time.Hour})
	if got := directory.Groups(me.Username); len(got) == 0 || got[0] != primary.Name {
		t.Errorf("groups of %s: %q, want %s first", me.Username, got, primary.Name)
	}
	for _, stranger := range []string{"no-such-user", "--version", me.Uid, "a; id"} {
		if got := directory.Groups(stranger); len(got) != 0 {
			t.Errorf("%q has the groups %q", stranger, got)
		}
	}
	directory.Refresh(Settings{StaticGroups: map[string][]string{me.Username: {"etl"}}})
	if got := directory.Groups(me.Username); !slices.Equal(got, []string{"etl"}) {
		t.Errorf("after a refresh: %q", got)
	}
}

func TestProxiesAreLimitedByUserGroupAndNetwork(t *testing.T) {
	directory := newDirectory(Settings{
		StaticGroups: map[string][]string{"analyst": {"bi"}, "guest": nil, "etl": nil},
		Proxies: map[string]Proxy{"hive": {
			Users: []string{"etl"}, Groups: []string{"bi"}, Networks: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/30")},
		}},
	})
	for _, c := range []struct{ realUser, user, from, refusal string }{
		{"hive", "etl", "127.0.0.1", ""},
		{"hive", "analyst", "127.0.0.2", ""},
		{"hive", "guest", "127.0.0.1", "not allowed to impersonate guest"},
		{"hive", "etl", "127.0.0.9", "from IP 127.0.0.9"},
		{"etl", "analyst", "127.0.0.1", "not allowed to impersonate analyst"},
	} {
		err := directory.Authorize(c.realUser, c.user, netip.MustParseAddr(c.from))
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
