package up

import (
	"testing"

	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

func TestAuditWithNoSettingsFindsTheDefaultJournal(t *testing.T) {
	cluster, err := layout.New(layout.Shape{Dir: t.TempDir(), DataNodes: 1, Port: defaultPort, HTTPPort: defaultHTTPPort, BasePort: defaultBasePort})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	t.Setenv("HOME", t.TempDir()) // For the default secret.
	t.Setenv("XDG_CONFIG_HOME", "")
	want, wantErr := cluster.Config().FileSystemLog()
	got, err := config.New(nil).FileSystemLog()
	if err != nil || wantErr != nil || got.URI != want.URI {
		t.Fatalf("it looks at %s (%v), and up listens at %s (%v)", got.URI, err, want.URI, wantErr)
	}
}
