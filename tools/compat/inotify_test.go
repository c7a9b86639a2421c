//go:build compat

package compat

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// testdata/inotify.txt is what java/Inotify.java prints against Apache HDFS 3.5.0.
func TestInotifyGivesApachesEvents(t *testing.T) {
	t.Parallel()
	want, err := os.ReadFile("testdata/inotify.txt")
	if err != nil {
		t.Fatal(err)
	}
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	got := testcluster.Run(t, java(t, cluster.ConfDir(), "Inotify")).Must(t)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("Apache's events (-) and ours (+):\n%s", diff)
	}
}
