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
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	wantApaches(t, "testdata/inotify.txt", testcluster.Run(t, java(t, cluster.ConfDir(), "Inotify")).Must(t))
}

func wantApaches(t *testing.T, recorded, got string) {
	t.Helper()
	want, err := os.ReadFile(recorded)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("Apache's answers (-) and ours (+):\n%s", diff)
	}
}
