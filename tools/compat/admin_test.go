//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

func TestStockAdminCommands(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{HA: true, DataNodes: 1})
	stockImages, ownImages := t.TempDir(), t.TempDir()
	for _, c := range []struct{ line, want string }{
		{"haadmin -failover nn1 nn2", "successful"},
		{"haadmin -getServiceState nn2", "active"},
		{"haadmin -getAllServiceState", "observer"},
		{"haadmin -checkHealth nn1", ""},
		{"dfsadmin -safemode get", "Safe mode is OFF in"},
		{"dfsadmin -rollEdits", "New segment starts at txid"},
		{"dfsadmin -restoreFailedStorage true", "restoreFailedStorage is set to true for"},
		{"dfsadmin -saveNamespace", "Save namespace successful for"},
		{"dfsadmin -fetchImage " + stockImages, ""},
	} {
		words := strings.Fields(c.line)
		if got := hdfs(t, cluster.ConfDir(), words[0], words[1:]...).Must(t); !strings.Contains(got, c.want) {
			t.Errorf("%s printed %q, want %q", c.line, got, c.want)
		}
	}
	cluster.Run("dfsadmin", "-fetchImage", ownImages).Must(t)
	files, err := os.ReadDir(ownImages)
	if err != nil || len(files) != 1 {
		t.Fatalf("our -fetchImage left %v, %v", files, err)
	}
	own, _ := os.ReadFile(filepath.Join(ownImages, files[0].Name()))
	if stock, err := os.ReadFile(filepath.Join(stockImages, files[0].Name())); err != nil || string(stock) != string(own) {
		t.Errorf("the stock -fetchImage got %d bytes and %v, and ours %d bytes", len(stock), err, len(own))
	}
}
