package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/namespace"
)

func TestNamespaceOptions(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "hdfs")
	want := namespace.DefaultOptions()
	want.Superuser, want.NoPermissions, want.AccessTimePrecision = "hdfs", true, 0
	want.MinBlockSize, want.ProtectedFolders = 4096, []string{"/a", "/b"}
	got, err := New(map[string]string{
		"dfs.permissions.enabled":               "false",
		"dfs.namenode.accesstime.precision":     "0",
		"dfs.namenode.fs-limits.min-block-size": "4k",
		"fs.protected.directories":              "/a, /b",
	}).Namespace()
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	for key, value := range map[string]string{
		"dfs.namenode.replication.min":               "513",
		"dfs.namenode.fs-limits.max-xattr-size":      "1m",
		"dfs.namenode.fs-limits.max-directory-items": "0",
		"fs.protected.directories":                   "relative",
	} {
		if _, err := New(map[string]string{key: value}).Namespace(); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s=%s: %v", key, value, err)
		}
	}
}
