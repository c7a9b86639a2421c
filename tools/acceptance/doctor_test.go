package acceptance

import (
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

func TestAHealthyUpHasNoFindings(t *testing.T) {
	t.Parallel()
	up := testcluster.StartUp(t, t.TempDir())
	up.Run("dfs", "-put", "doctor_test.go", "/").Must(t)
	if report := up.Run("doctor", "--patience", "2m").Must(t); report != "Examined 1 NameNode, 3 JournalNodes and 3 DataNodes: no findings.\n" {
		t.Error(report)
	}
}

func TestAMisspeltSettingIsLoggedAtTheStart(t *testing.T) {
	t.Parallel()
	up := testcluster.StartUp(t, t.TempDir(), "--datanodes", "1", "-D", "dfs.blocksise=1m")
	if log := up.Stop().Stderr; strings.Count(log, "did you mean dfs.blocksize?") != 1 {
		t.Errorf("it logged %q", log)
	}
}
