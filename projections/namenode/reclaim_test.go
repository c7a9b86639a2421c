package namenode

import (
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

func TestRetentionFollowsTheDataNodesRoom(t *testing.T) {
	options := UndeleteOptions{Window: time.Hour, Grace: time.Minute, MaxInodes: 5, MaxSpaceShare: 0.01, MinFreeShare: 0.2}
	for _, c := range []struct {
		capacity, free int64
		want           namespace.Retention
	}{
		{1000, 200, namespace.Retention{Window: time.Hour, Grace: time.Minute, Cap: namespace.Held{Inodes: 5, Space: 10}}},
		{1000, 199, namespace.Retention{}},
		{0, 0, namespace.Retention{Window: time.Hour, Grace: time.Hour, Cap: namespace.Held{Inodes: 5}}},
	} {
		if got := options.retention(&fleet.Totals{Capacity: c.capacity, Remaining: c.free}); got != c.want {
			t.Errorf("with %d of %d free: %+v", c.free, c.capacity, got)
		}
	}
}
