//go:build compat

package compat

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// testdata/snapshots.txt is what java/Snapshots.java prints against Apache HDFS 3.5.0. testdata/delimited.txt is what
// Apache's `oiv -p Delimited -sp` then prints, sorted, with TIME for the times and ME for the superuser.
func TestSnapshotsAndOivGiveApachesAnswers(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 1})
	wantApaches(t, "testdata/snapshots.txt", testcluster.Run(t, java(t, cluster.ConfDir(), "Snapshots")).Must(t))

	image := filepath.Join(t.TempDir(), "image")
	cluster.Run("dfsadmin", "-saveNamespace").Must(t)
	cluster.Run("dfsadmin", "-fetchImage", image).Must(t)
	table := cluster.Run("oiv", "-p", "Delimited", "-sp", "-i", image).Must(t)
	table = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d`).ReplaceAllString(table, "TIME")
	superuser := strings.Split(strings.Split(table, "\n")[1], "\t")[10] // The root's owner.
	table = strings.ReplaceAll(table, "\t"+superuser+"\t", "\tME\t")
	wantApaches(t, "testdata/delimited.txt", strings.Join(slices.Sorted(strings.Lines(table)), ""))
}
