package minicluster_test

import (
	"errors"
	"testing"

	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

func TestAnActiveWithAFullDiskHandsOver(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{
		HA: true, DataNodes: 1, MemoryDisks: true, Settings: map[string]string{"dfs.namenode.resource.check.interval": "50"},
	})
	full, err := cluster.Active(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	cluster.Disk(full).SetCapacity(0)
	defer cluster.Disk(full).SetCapacity(1 << 40) // A clean stop needs room.
	testcluster.Eventually(t, func() error {
		if node := cluster.NameNode(full); !node.InSafeMode() || node.Role() == namenode.Active {
			return errors.New("it has not noticed, or is still active")
		}
		return cluster.Client().WriteFile(t.Context(), "/after", nil)
	})
}
