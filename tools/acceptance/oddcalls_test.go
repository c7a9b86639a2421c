package acceptance

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// oddValues fills well-formed requests with values at and beyond the edges of what makes sense.
type oddValues struct {
	*rand.Rand
	texts []string
	sound map[protoreflect.Name]any // What fields of these names mostly get instead.
}

var oddNumbers = []int64{0, 0, 1, 1, 2, 3, -1, -2, 512, 0o755, 1 << 20, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64}

func (o oddValues) fill(message protoreflect.Message) protoreflect.Message {
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case field.IsList():
			list := message.Mutable(field).List()
			for range o.IntN(3) {
				list.Append(o.value(field, list.NewElement()))
			}
		case field.Cardinality() == protoreflect.Required || o.IntN(2) == 0:
			message.Set(field, o.value(field, message.NewField(field)))
		}
	}
	return message
}

func (o oddValues) value(field protoreflect.FieldDescriptor, blank protoreflect.Value) protoreflect.Value {
	number, text := oddNumbers[o.IntN(len(oddNumbers))], o.texts[o.IntN(len(o.texts))]
	if sound := o.sound[field.Name()]; reflect.TypeOf(sound) == reflect.TypeOf(blank.Interface()) && o.IntN(4) > 0 {
		return protoreflect.ValueOf(sound)
	}
	switch blank.Interface().(type) {
	case protoreflect.Message:
		return protoreflect.ValueOf(o.fill(blank.Message()))
	case protoreflect.EnumNumber:
		values := field.Enum().Values()
		return protoreflect.ValueOf(values.Get(o.IntN(values.Len())).Number())
	case bool:
		return protoreflect.ValueOf(o.IntN(2) == 0)
	case int32:
		return protoreflect.ValueOf(int32(number))
	case uint32:
		return protoreflect.ValueOf(uint32(number))
	case int64:
		return protoreflect.ValueOf(number)
	case uint64:
		return protoreflect.ValueOf(uint64(number))
	case string:
		return protoreflect.ValueOf(text)
	case []byte:
		return protoreflect.ValueOf([]byte(text))
	}
	return blank
}

// requestTypes returns the request of each method, but of those that stop service or spare the next start its replay.
func requestTypes() map[string]protoreflect.MessageType {
	requests := map[string]protoreflect.MessageType{}
	protoregistry.GlobalTypes.RangeMessages(func(request protoreflect.MessageType) bool {
		name, ok := strings.CutSuffix(string(request.Descriptor().Name()), "Request")
		if ok && strings.HasPrefix(string(request.Descriptor().FullName()), "tuskfs.") {
			requests[strings.ToLower(name[:1])+name[1:]] = request
		}
		return true
	})
	for method, shared := range map[string]string{
		"allowSnapshot": "snapshotRoot", "disallowSnapshot": "snapshotRoot", "createSnapshot": "snapshot", "deleteSnapshot": "snapshot", "renameSnapshot": "snapshotPair",
	} {
		requests[method] = requests[shared]
	}
	for _, method := range []string{"setSafeMode", "shutdownDatanode", "saveNamespace", "rollEdits", "metaSave"} {
		delete(requests, method)
	}
	return requests
}

// openWithBlock creates a file with one block in the making, and returns the values that get a call on it past the first checks.
func openWithBlock(t *testing.T, nameNode *ipc.Client, path string) map[protoreflect.Name]any {
	t.Helper()
	const holder = "holder"
	create := wire.CreateRequest_builder{
		Src: &path, Masked: wire.FsPermission_builder{Perm: new(uint32(0o644))}.Build(), ClientName: new(holder),
		CreateFlag: new(uint32(wire.CreateFlag_CREATE)), CreateParent: new(true), Replication: new(uint32(1)), BlockSize: new(uint64(1 << 20)),
	}.Build()
	var added wire.AddBlockResponse
	if err := errors.Join(
		nameNode.Call(t.Context(), "create", create, new(wire.CreateResponse)),
		nameNode.Call(t.Context(), "addBlock", wire.AddBlockRequest_builder{Src: &path, ClientName: new(holder)}.Build(), &added),
	); err != nil {
		t.Fatal(err)
	}
	block := added.GetBlock().GetB()
	return map[protoreflect.Name]any{
		"src": path, "client_name": holder, "client": holder, "holder": holder, "file_id": uint64(0),
		"pool_id": block.GetPoolId(), "block_id": block.GetBlockId(), "generation_stamp": block.GetGenerationStamp(),
	}
}

// handled tells whether a call got an answer, and not that of a panic.
func handled(err error) bool {
	remote, answered := errors.AsType[*ipc.RemoteError](err)
	return err == nil || answered && remote.Class != wire.RuntimeException
}

// No handler may panic, and an edit that cannot be replayed keeps it from starting again.
func TestOddArgumentsHarmNobodyElse(t *testing.T) {
	t.Parallel()
	// Calls wait for replicas of these blocks, which never come.
	const patience = 100 * time.Millisecond
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	c := cluster.Client()
	store(t, c, "/before")
	identity := ipc.NewIdentity(c.User(), "")
	nameNode := ipc.NewClient(cluster.Endpoints("nn1").RPC, wire.ClientProtocol, identity)
	defer nameNode.Close()
	dataNode := ipc.NewClient(cluster.Endpoints("dn1").RPC, wire.ClientDatanodeProtocol, identity)
	defer dataNode.Close()

	requests := requestTypes()
	for i, method := range slices.Sorted(maps.Keys(requests)) {
		dir := "/odd/" + method
		odd := oddValues{Rand: rand.New(rand.NewPCG(uint64(i), 0)), sound: openWithBlock(t, nameNode, dir+"/open"), texts: []string{
			dir, dir, dir + "/open", dir + "/new", dir + "/open/below", dir + "/.snapshot/s", dir + "/../..", dir + "/\xff\x00",
			dir + "/" + strings.Repeat("n", 9000), "", "s", ".", "/.reserved", "/.reserved/.inodes", "/.reserved/.inodes/-1",
		}}
		for _, server := range []*ipc.Client{nameNode, dataNode} {
			for range 100 {
				request := odd.fill(requests[method].New()).Interface()
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				err := server.Call(ctx, method, request, new(emptypb.Empty))
				cancel()
				if ipc.IsClass(err, wire.RPCNoSuchMethodException) || errors.Is(err, context.DeadlineExceeded) {
					break
				}
				if !handled(err) {
					t.Fatalf("%s %.300v: %v", method, request, err)
				}
			}
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), testcluster.Patience)
	defer cancel()
	if err := errors.Join(cluster.Restart(ctx, "nn1"), cluster.WaitReady(ctx)); err != nil {
		t.Fatal(err)
	}
	store(t, c, "/after")
	wantStored(t, c, "/before")
}
