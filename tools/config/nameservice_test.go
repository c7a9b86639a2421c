package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// pair has one NameNode on this host, and one at an address kept for documentation.
var pair = map[string]string{
	"fs.defaultFS":                     "hdfs://prod",
	"dfs.nameservices":                 "other,prod",
	"dfs.ha.namenodes.prod":            "a, b",
	"dfs.namenode.rpc-address.prod.a":  "192.0.2.1:9000",
	"dfs.namenode.rpc-address.prod.b":  "127.0.0.1",
	"dfs.namenode.http-address.prod.a": "0.0.0.0:50070",
	"dfs.ha.zkfc.port.prod.b":          "7",
	"dfs.namenode.rpc-address.other":   "elsewhere:1",
	"dfs.namenode.name.dir":            "/bare",
	"dfs.namenode.name.dir.prod":       "/prod",
	"dfs.namenode.name.dir.prod.b":     "/b",

	"dfs.namenode.shared.edits.dir.prod": "qjournal://x;y;z/prod",
}

func TestNameNodeAddresses(t *testing.T) {
	both := []NameNodeAddress{
		{"a", "192.0.2.1:9000", "192.0.2.1:50070", "192.0.2.1:8019"},
		{"b", "127.0.0.1:8020", "127.0.0.1:9870", "127.0.0.1:7"},
	}
	for _, test := range []struct {
		settings  map[string]string
		authority string
		want      []NameNodeAddress
	}{
		{nil, "", []NameNodeAddress{{"", "127.0.0.1:8020", "127.0.0.1:9870", "127.0.0.1:8019"}}},
		{map[string]string{"fs.default.name": "h:9"}, "", []NameNodeAddress{{"", "h:9", "h:9870", "h:8019"}}},
		{pair, "", both},
		{pair, "prod", both},
		{pair, "other", []NameNodeAddress{{"", "elsewhere:1", "elsewhere:9870", "elsewhere:8019"}}},
		{pair, "host", []NameNodeAddress{{"", "host:8020", "host:9870", "host:8019"}}},
	} {
		got, err := New(test.settings).NameNodeAddresses(test.authority)
		if diff := cmp.Diff(test.want, got); diff != "" || err != nil {
			t.Errorf("%q: %v\n%s", test.authority, err, diff)
		}
	}
	_, err := New(pair).With(map[string]string{"dfs.ha.namenodes.prod": "a,c"}).NameNodeAddresses("prod")
	wantComplaint(t, err, "dfs.namenode.rpc-address.prod.c")
}

func TestANameNodeFindsItselfAndItsOwnKeys(t *testing.T) {
	for id, want := range map[string][2]string{"": {"b", "/b"}, "a": {"a", "/prod"}} {
		own, err := New(pair).With(map[string]string{keyNameNodeID: id}).ForNameNode()
		if err != nil {
			t.Fatal(err)
		}
		r := own.read()
		self, peers := r.self()
		if got := [2]string{self.ID, r.text("dfs.namenode.name.dir", "")}; got != want || len(peers) != 1 {
			t.Errorf("id %q: got %v and the peers %v, want %v", id, got, peers, want)
		}
	}
	_, err := New(pair).With(map[string]string{keyNameNodeID: "c"}).ForNameNode()
	wantComplaint(t, err, keyNameNodeID)
}

func TestWhereTheJournalIs(t *testing.T) {
	for _, test := range []struct {
		settings map[string]string
		want     string
		inner    bool
	}{
		{pair, "qjournal://x;y;z/prod", false},
		{map[string]string{keyEditsDirs: "/local, qjournal://x/log"}, "qjournal://x/log", false},
		{map[string]string{keyDefaultFS: "hdfs://h"}, "qjournal://h:8485/namenode", true},
		{map[string]string{keyDefaultFS: "hdfs://h", "dfs.journalnode.rpc-address": "0.0.0.0:9"}, "qjournal://h:9/namenode", true},
	} {
		r := New(test.settings).read()
		if got, inner := r.journalURI(); got != test.want || inner != test.inner || r.err() != nil {
			t.Errorf("got %s, %v, %v, want %s, %v", got, inner, r.err(), test.want, test.inner)
		}
	}
	r := New(pair).With(map[string]string{keySharedEdits + ".prod": "file:///nfs"}).read()
	r.journalURI()
	wantComplaint(t, r.err(), keySharedEdits, "qjournal://")
}
