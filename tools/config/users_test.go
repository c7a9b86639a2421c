package config

import (
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/projections/users"
)

func TestStaticGroupsAreReadAfreshFromTheFiles(t *testing.T) {
	dir := siteFolder(t, map[string]string{"core-site.xml": site("")})
	loaded, err := Load(Sources{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(site(property(keyStaticGroups, "ann = a, b;bob=;cy;"))), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := loaded.currentUsers()
	if diff := cmp.Diff(map[string][]string{"ann": {"a", "b"}, "bob": nil, "cy": nil}, got.StaticGroups); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAProxyNeedsBothItsUsersAndItsHosts(t *testing.T) {
	settings, err := New(map[string]string{
		keyStaticGroups:                "ann=staff;bob=;cy=",
		"hadoop.proxyuser.a.b.hosts":   "10.1.0.0/16, 10.2.0.1",
		"hadoop.proxyuser.a.b.groups":  "staff",
		"hadoop.proxyuser.a.b.users":   "bob",
		"hadoop.proxyuser.all.hosts":   "*",
		"hadoop.proxyuser.all.users":   "*",
		"hadoop.proxyuser.lost.users":  "*",
		"hadoop.proxyuser.alone.hosts": "*",
	}).currentUsers()
	if err != nil {
		t.Fatal(err)
	}
	directory := users.New(settings, time.Now, slog.New(slog.DiscardHandler))
	for _, c := range []struct {
		proxy, user, from string
		allowed           bool
	}{
		{"a.b", "ann", "10.1.2.3", true}, {"a.b", "bob", "10.2.0.1", true}, {"a.b", "cy", "10.2.0.1", false}, {"a.b", "bob", "10.2.0.2", false},
		{"all", "cy", "10.9.9.9", true}, {"all", "cy", "::1", true}, {"lost", "cy", "10.1.2.3", false}, {"alone", "cy", "10.1.2.3", false},
	} {
		if err := directory.Authorize(c.proxy, c.user, netip.MustParseAddr(c.from)); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestBadUserSettingsAreNamed(t *testing.T) {
	for _, c := range [][2]string{{keyStaticGroups, "ann=a,bob=b"}, {keyStaticGroups, "=a"}, {"hadoop.proxyuser.hue.hosts", "10.0.0.0/33"}} {
		_, err := New(map[string]string{c[0]: c[1]}).currentUsers()
		wantComplaint(t, err, c[0])
	}
}
