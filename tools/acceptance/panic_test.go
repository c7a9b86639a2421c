package acceptance

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/journal/tracing"
	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// failingCall passes on its failure.
type failingCall chan error

func (failingCall) Context() context.Context { return context.Background() }
func (failingCall) StateID() (int64, bool)   { return 0, false }
func (failingCall) SetStateID(int64)         {}
func (failingCall) Span() tracing.Span       { return tracing.Span{} }
func (c failingCall) Fail(err error)         { c <- err }

func makingFolder(user, path string) namenode.Mutation {
	caller := &namespace.Caller{User: user}
	return namenode.Mutation{Caller: caller, Decide: func(tree *namespace.Tree) (*edit.Edit, error) {
		return tree.Mkdirs(caller, path, namespace.Modes{Masked: 0o755}, true)
	}}
}

func TestAPanicInReadingDecidingOrAnsweringFailsOneCall(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true, Log: slog.New(slog.DiscardHandler)})
	node, c, call := cluster.NameNode("nn1"), cluster.Client(), make(failingCall, 1)
	wantFault := func(inDoubt bool) {
		t.Helper()
		if err := <-call; !ipc.IsClass(err, wire.RuntimeException) || errors.Is(err, namenode.ErrInDoubt) != inDoubt {
			t.Fatalf("got %v", err)
		}
	}
	node.Read(call, func(*namespace.View) { panic("in a read") })
	wantFault(false)

	m := makingFolder(c.User(), "/undecided")
	m.Decide = func(*namespace.Tree) (*edit.Edit, error) { panic("in a decision") }
	node.Write(call, m, func(*namenode.Outcome) { call <- nil })
	wantFault(false)

	node.Write(call, makingFolder(c.User(), "/made"), func(*namenode.Outcome) { panic("in an answer") })
	wantFault(true)
	_, err := c.Stat(t.Context(), "/made")
	noError(t, err)
	store(t, c, "/after")
}

// The write comes from within a read, as addBlock's does, and the read must not contain its panic.
func TestAnEditThatCannotBeAppliedEndsTheProcess(t *testing.T) {
	t.Parallel()
	const folderKey = "TUSKFS_TEST_DOOMED_CLUSTER"
	if os.Getenv(folderKey) == "" {
		doomed := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout="+testcluster.Patience.String())
		doomed.Env = append(os.Environ(), folderKey+"=1", "TMPDIR="+t.TempDir())
		if output, err := doomed.CombinedOutput(); err == nil || !strings.Contains(string(output), "panic: cannot apply") {
			t.Fatalf("got %v: %s", err, output)
		}
		return
	}
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	node, m := cluster.NameNode("nn1"), makingFolder(cluster.Client().User(), "/twice")
	var first *edit.Edit
	decide := m.Decide
	m.Decide = func(tree *namespace.Tree) (_ *edit.Edit, err error) {
		if first == nil {
			first, err = decide(tree)
		}
		return first, err
	}
	_, err := node.Mutate(t.Context(), m)
	noError(t, err)
	call := make(failingCall, 1)
	node.Read(call, func(*namespace.View) { node.Write(call, m, func(*namenode.Outcome) { call <- nil }) })
	t.Fatalf("the NameNode went on, and the call got %v", <-call)
}

// N2: the first call's record answers the second, and has no block.
func TestACallIDUsedForAnotherMethodIsRefused(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	store(t, cluster.Client(), "/file")
	nameNode := ipc.NewClient(cluster.Endpoints("nn1").RPC, wire.ClientProtocol, ipc.NewIdentity(cluster.Client().User(), ""))
	defer nameNode.Close()
	pool := cluster.NameNode("nn1").Identity().PoolID
	call := &ipc.Invocation{Method: "delete"}
	_, err := nameNode.Invoke(t.Context(), call, wire.DeleteRequest_builder{Src: new("/file"), Recursive: new(false)}.Build(), new(wire.DeleteResponse))
	noError(t, err)
	call.Method = "updateBlockForPipeline"
	_, err = nameNode.Invoke(t.Context(), call, wire.UpdateBlockForPipelineRequest_builder{
		Block: wire.ExtendedBlock_builder{PoolId: &pool, BlockId: new(uint64(1)), GenerationStamp: new(uint64(1))}.Build(), ClientName: new("holder"),
	}.Build(), new(wire.UpdateBlockForPipelineResponse))
	if !ipc.IsClass(err, wire.RPCServerException) {
		t.Fatalf("got %v", err)
	}
}
