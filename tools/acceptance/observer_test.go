package acceptance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

func TestObserverReadsSeeTheCallersWrites(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 1, MemoryDisks: true})
	options, err := cluster.Config().Client("")
	noError(t, err)
	options.ObserverReads = true
	c, err := client.New(options)
	noError(t, err)
	defer c.Close()
	const rounds = 200
	for i := range rounds {
		path := fmt.Sprint("/folder-", i)
		noError(t, c.MkdirAll(t.Context(), path, 0o755))
		_, err := c.Stat(t.Context(), path)
		noError(t, err)
	}
	// On a busy machine it may send some on to the active.
	if reads := cluster.NameNode("nn3").Status().Reads; reads < rounds/2 {
		t.Errorf("the observer served %d of %d reads", reads, rounds)
	}
}

// N4 and N5.
func TestObserverSendsAwayWhatItCannotServe(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 1, MemoryDisks: true})
	c, observer := cluster.Client(), cluster.Endpoints("nn3").RPC
	store(t, c, "/file")
	// It comes back with the edits, and with nobody to report the replica.
	noError(t, cluster.Stop("dn1"), cluster.Restart(t.Context(), "nn3"))
	active, err := cluster.Active(t.Context())
	noError(t, err)
	awaitTxid(t, cluster, "nn3", cluster.NameNode(active).View().Txid())

	const never = math.MaxInt64
	bare := newBareCaller(t, c)
	for _, call := range []struct {
		ipc.Invocation
		request proto.Message
		class   string
	}{
		{ipc.Invocation{Method: "getFileInfo"}, statRequest("/file"), wire.StandbyException},
		{ipc.Invocation{Method: "getFileInfo", SendStateID: true, StateID: never}, statRequest("/file"), wire.ObserverRetryOnActive},
		{ipc.Invocation{Method: "mkdirs", SendStateID: true, StateID: never}, mkdirsRequest("/new"), wire.StandbyException},
		{ipc.Invocation{Method: "msync", SendStateID: true}, new(wire.MsyncRequest), wire.StandbyException},
		{
			ipc.Invocation{Method: "getBlockLocations", SendStateID: true},
			wire.GetBlockLocationsRequest_builder{Src: new("/file"), Offset: new(uint64(0)), Length: new(uint64(1))}.Build(), wire.ObserverRetryOnActive,
		},
		{
			ipc.Invocation{Method: "getLocatedFileInfo", SendStateID: true},
			wire.GetLocatedFileInfoRequest_builder{Src: new("/file")}.Build(), wire.ObserverRetryOnActive,
		},
		{
			ipc.Invocation{Method: "getListing", SendStateID: true},
			wire.GetListingRequest_builder{Src: new("/"), StartAfter: []byte{}, NeedLocation: new(true)}.Build(), wire.ObserverRetryOnActive,
		},
	} {
		if _, err := bare.invoke(observer, &call.Invocation, call.request, new(wire.MsyncResponse)); !ipc.IsClass(err, call.class) {
			t.Errorf("%+v: got %v, want a %s", call.Invocation, err, call.class)
		}
	}
	var response wire.GetFileInfoResponse
	if _, err := bare.invoke(observer, &ipc.Invocation{Method: "getFileInfo", SendStateID: true}, statRequest("/file"), &response); err != nil || !response.HasFs() {
		t.Errorf("a plain stat: %v, %v", &response, err)
	}
}

// N5: whatever else is wrong with a write, a lagging observer's answer is that it is not the active. Any other would
// be final, and could come from its stale tree.
func TestALaggingObserverRefusesEveryWriteByItsRole(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{HA: true, DataNodes: 1, MemoryDisks: true, Settings: steadyActive})
	c, requests := cluster.Client(), requestTypes()
	active, err := cluster.Active(t.Context())
	noError(t, err)
	odd := oddValues{
		Rand: rand.New(rand.NewPCG(5, 5)), sound: openWithBlock(t, dial(t, cluster, active), "/dir/open"),
		texts: []string{"/", "/dir", "/dir/open", "/dir/open/below", "/absent", "relative", ""},
	}
	for _, user := range []string{c.User(), "stranger"} {
		observer := ipc.NewClient(cluster.Endpoints("nn3").RPC, wire.ClientProtocol, ipc.NewIdentity(user, ""))
		defer observer.Close()
		for method := range strings.FieldsSeq(`mkdirs rename rename2 delete concat setTimes setReplication setQuota create append truncate
			addBlock abandonBlock getAdditionalDatanode updateBlockForPipeline updatePipeline fsync complete renewLease recoverLease
			reportBadBlocks setPermission setOwner setAcl modifyAclEntries removeAclEntries removeDefaultAcl removeAcl setXAttr removeXAttr
			setStoragePolicy unsetStoragePolicy allowSnapshot disallowSnapshot createSnapshot renameSnapshot deleteSnapshot undelete purgeDeleted`) {
			for range 20 {
				request := odd.fill(requests[method].New()).Interface()
				_, err := observer.Invoke(t.Context(), &ipc.Invocation{Method: method, SendStateID: true, StateID: math.MaxInt64}, request, new(emptypb.Empty))
				if !ipc.IsClass(err, wire.StandbyException) {
					t.Errorf("%s's %s %.200v: %v", user, method, request, err)
					break
				}
			}
		}
	}
}
