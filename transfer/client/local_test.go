package client_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// A DataNode serves WebHDFS through a client that reads its replicas locally.
func TestLocalReplicasAreVerified(t *testing.T) {
	for _, replicas := range []int{1, 2} {
		t.Run(fmt.Sprint(replicas), func(t *testing.T) {
			const size, damaged = 2 << 20, 2<<20 - 9
			cluster := faultyCluster(t, minicluster.Options{DataNodes: replicas})
			c, data := newClient(t, cluster.Config(), func(o *client.Options) { o.BlockSize = size }), randomBytes(25, size)
			check(t, c.WriteFile(t.Context(), "/file", data))
			flip(t, cluster, "dn1", damaged)
			response, err := http.Get("http://" + cluster.Endpoints("dn1").HTTP + "/webhdfs/v1/file?op=OPEN")
			check(t, err)
			defer response.Body.Close()
			got, err := io.ReadAll(response.Body)
			wantEqual(t, len(got) > 0 && bytes.HasPrefix(data, got), true)
			wantEqual(t, len(got) == size && err == nil, replicas == 2)
			wantEqual(t, must(c.Blocks(t.Context(), "/file", 0, 1))(t)[0].Corrupt, replicas == 1)
		})
	}
}

func TestTheLocalReplicaIsTriedFirstAndMayFail(t *testing.T) {
	cluster := faultyCluster(t, minicluster.Options{})
	ctx, data := t.Context(), randomBytes(26, blockSize)
	check(t, cluster.Client().WriteFile(ctx, "/file", data))
	for i, node := range must(cluster.Client().Blocks(ctx, "/file", 0, 1))(t)[0].Nodes {
		var tried atomic.Bool
		read := func(*wire.OpReadBlock, func(checksum.Scheme, packet.Packet) bool) error {
			if tried.Store(true); i == 0 {
				<-ctx.Done() // Its disk hangs.
			}
			return errors.New("the disk failed")
		}
		wantContent(t, newClient(t, cluster.Config(), func(o *client.Options) {
			o.Local, o.SocketTimeout = client.LocalNode{UUID: node.UUID, Read: read}, 2*time.Second
		}), "/file", data)
		wantEqual(t, tried.Load(), true)
	}
}
