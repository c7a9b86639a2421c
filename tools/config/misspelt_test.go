package config

import (
	"slices"
	"testing"
)

func TestMisspellings(t *testing.T) {
	nameNodes := []Endpoints{{Name: "nn1", RPC: "a:1", HTTP: "a:2", Data: "a:3"}, {Name: "nn2", RPC: "b:1", HTTP: "b:2", Data: "b:3"}}
	sound := New(LocalCluster(nameNodes, nameNodes, 3)).With(map[string]string{
		"dfs.block.size": "1m", "ha.zookeeper.quorum": "zk", "hadoop.proxyuser.hive.hosts": "*", "dfs.namenode.handler.count": "9", "my.own": "x",
	})
	if found := sound.Misspellings(); found != nil {
		t.Errorf("sound settings gave %v", found)
	}
	for key, meant := range map[string]string{
		"dfs.replicaton":                       "dfs.replication",
		"fs.defaultfs":                         "fs.defaultFS",
		"dfs.namenode.name-dir":                "dfs.namenode.name.dir",
		"dfs.namenode.checkpoint.peroid":       "dfs.namenode.checkpoint.period",
		"dfs.namenode.http.address.tuskfs.nn1": "dfs.namenode.http-address.tuskfs.nn1",
		"dfs.namenode.name.dir.tuksfs":         "dfs.namenode.name.dir.tuskfs",
		"hadoop.security.authenticaton":        "hadoop.security.authentication",
		"tuskfs.secrets.file":                  "tuskfs.secret.file",
		"tuskfs.nothing.like.it":               "",
	} {
		if found := sound.With(map[string]string{key: "1"}).Misspellings(); !slices.Equal(found, []Misspelling{{key, meant}}) {
			t.Errorf("%s gave %v, want %q", key, found, meant)
		}
	}
}
