package clientrpc_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func pollEvents(t *testing.T, address, user string, from int64) (*wire.EventsList, error) {
	rpc := ipc.NewClient(address, wire.ClientProtocol, ipc.NewIdentity(user, ""))
	defer rpc.Close()
	var response wire.GetEditsFromTxidResponse
	_, err := rpc.Invoke(t.Context(), &ipc.Invocation{Method: "getEditsFromTxid"}, wire.GetEditsFromTxidRequest_builder{Txid: &from}.Build(), &response)
	return response.GetEventsList(), err
}

func describeBatch(t *testing.T, batch *wire.EventBatch) (text string) {
	for _, event := range batch.GetEvents() {
		if text += strings.TrimPrefix(event.GetType().String(), "EVENT_") + " "; event.GetType() == wire.EventType_EVENT_CLOSE {
			var closed wire.LengthEvent
			if err := proto.Unmarshal(event.GetContents(), &closed); err != nil {
				t.Fatal(err)
			}
			text += fmt.Sprint(closed.GetFileSize(), " ")
		}
	}
	return text + ";"
}

// The events themselves are compared with Apache's in tools/compat.
func TestEveryRoleServesInotifyInPagesWithoutAGap(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 1, MemoryDisks: true, Settings: map[string]string{"dfs.namenode.inotify.max.events.per.rpc": "2"}})
	c, ctx := cluster.Client(), t.Context()
	check := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	active, err := cluster.Active(ctx)
	check(err, c.WriteFile(ctx, "/a/b/f", []byte("abc")), cluster.Restart(ctx, active), c.Rename(ctx, "/a", "/c"), c.RemoveAll(ctx, "/c"))

	const want = "CREATE CREATE CREATE ;CLOSE 3 ;RENAME ;UNLINK ;"
	for _, name := range []string{"nn1", "nn2", "nn3"} {
		got, next := "", int64(1)
		for deadline := time.Now().Add(time.Minute); len(got) < len(want) && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			list, err := pollEvents(t, cluster.Endpoints(name).RPC, c.User(), next)
			if check(err); list.GetLastTxid() < 0 {
				continue
			}
			if list.GetFirstTxid() != next || len(list.GetBatch()) > 2 {
				t.Fatalf("%s answered a poll from %d with %v", name, next, list)
			}
			next = list.GetLastTxid() + 1
			for _, batch := range list.GetBatch() {
				got += describeBatch(t, batch)
			}
		}
		if got != want {
			t.Errorf("%s gave %s", name, got)
		}
	}

	active, err = cluster.Active(ctx)
	check(err)
	address, node := cluster.Endpoints(active).RPC, cluster.NameNode(active)
	if _, err := pollEvents(t, address, "stranger", 1); err == nil || !strings.Contains(err.Error(), "Superuser") {
		t.Errorf("an ordinary user's poll: %v", err)
	}
	oldest, err := node.Journal().Purge(ctx, journal.Txid(node.View().Txid()), 0)
	check(err)
	if list, err := pollEvents(t, address, c.User(), 1); oldest <= 1 || list.GetFirstTxid() != int64(oldest) {
		t.Errorf("with the edits before %d purged, the client cannot see the gap: %v, %v", oldest, list, err)
	}
}
