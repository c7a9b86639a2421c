package config

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/transfer/client"
)

func TestClientOptions(t *testing.T) {
	got, err := New(map[string]string{
		"fs.defaultFS": "hdfs://ns", "dfs.nameservices": "ns", "dfs.ha.namenodes.ns": "a,b",
		"dfs.namenode.rpc-address.ns.a": "127.0.0.1:1", "dfs.namenode.rpc-address.ns.b": "127.0.0.1:2",
		"dfs.client.failover.proxy.provider.ns":                     "org.apache.hadoop.hdfs.server.namenode.ha.ObserverReadProxyProvider",
		"dfs.client.failover.observer.auto-msync-period.ns":         "500",
		"dfs.client.block.write.replace-datanode-on-failure.enable": "false",
		"dfs.blocksize": "2m", "dfs.checksum.type": "crc32", "tuskfs.namenode.lease-soft-limit-sec": "6",
	}).Client("")
	want := client.Options{
		NameNodes: []string{"127.0.0.1:1", "127.0.0.1:2"}, Umask: new(client.Perm(0o022)), ObserverReads: true, MsyncPeriod: 500 * time.Millisecond,
		BlockSize: 2 << 20, Checksum: client.CRC32, Replace: client.ReplaceNever, LeaseRenewal: 2 * time.Second,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestUmask(t *testing.T) {
	const key = "fs.permissions.umask-mode"
	for text, want := range map[string]client.Perm{"000": 0, "0077": 0o077, "u=rwx,g=rx,o=": 0o027, "a+rx": 0o222, "a=rwx,o-w": 0o007} {
		if got, err := New(map[string]string{key: text}).Client(""); err != nil || *got.Umask != want {
			t.Errorf("%q: got %o, %v, want %o", text, *got.Umask, err, want)
		}
	}
	for _, text := range []string{"22", "1022", "089", "u=rwt", "u"} {
		if _, err := New(map[string]string{key: text}).Client(""); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%q: got %v, want an error that names the setting", text, err)
		}
	}
}
