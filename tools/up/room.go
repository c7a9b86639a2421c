package up

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

const roomCheckPeriod = 500 * time.Millisecond

// room is what one block needs: so many bytes on each of so many DataNodes.
type room struct {
	replicas int
	bytes    int64
}

// await says once what is lacking. The cluster serves meanwhile, since deleting files may be the cure.
// A trial write would prove more, but would stay in the history.
func (r room) await(ctx context.Context, cluster *minicluster.Cluster, log *slog.Logger) error {
	for warned := false; ; warned = true {
		active, err := cluster.Active(ctx)
		if err != nil {
			return err
		}
		roomy := 0
		for _, node := range cluster.NameNode(active).Stats(ctx).DataNodes {
			if node.Admin == fleet.InService && node.Remaining >= r.bytes {
				roomy++
			}
		}
		if roomy >= r.replicas {
			return nil
		}
		if !warned {
			log.Warn(fmt.Sprintf("not ready: a write needs %d bytes free on %d of the DataNodes in service, and %d have that", r.bytes, r.replicas, roomy),
				"remedy", "free some disk space, or lower dfs.blocksize or dfs.datanode.du.reserved; reads and deletes work", "conf", cluster.ConfDir())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-cluster.Failed():
			return err
		case <-time.After(roomCheckPeriod):
		}
	}
}
