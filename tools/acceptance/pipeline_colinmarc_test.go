package acceptance

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// colinmarc/hdfs, which rclone uses, departs from Hadoop's client in many small ways, and retries nearly nothing.
// C1: each close succeeds at once, and so do the read and the append right after it.
func TestPipelineUnderColinmarc(t *testing.T) {
	t.Parallel()
	const blockSize = 64 << 10
	cluster := testcluster.Start(t, testcluster.Options{DataNodes: 4, Settings: pipelinetest.Brisk(nil)})
	own := cluster.Client()
	theirs, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{cluster.Endpoints("nn1").RPC}, User: own.User()})
	noError(t, err)
	defer theirs.Close()

	content, size := pipelinetest.Content("/file"), int64(0)
	w, err := theirs.CreateFile("/file", 3, blockSize, 0o644)
	// Each turn flushes between its writes, and so goes on inside a chunk. Some end a block exactly, or write nothing.
	for turn, writes := range [][]int64{{}, {1}, {}, {510, 1, 700}, {blockSize - 1212}, {}, {0}, {2*blockSize + 3, 5}, {blockSize}} {
		if turn > 0 {
			w, err = theirs.Append("/file")
		}
		noError(t, err)
		for _, n := range writes {
			_, err := io.CopyN(w, content, n)
			noError(t, err, w.Flush())
			size += n
		}
		noError(t, w.Close())
		pipelinetest.WantContent(t, own, "/file", size)
		if data, err := theirs.ReadFile("/file"); err != nil || int64(len(data)) != size {
			t.Fatalf("turn %d: read %d of %d bytes: %v", turn, len(data), size, err)
		}
	}

	// An empty write allocates a block, which no DataNode ever hears of.
	w, err = theirs.CreateFile("/empty", 3, blockSize, 0o644)
	noError(t, err)
	_, err = w.Write(nil)
	if noError(t, err, w.Close()); len(pipelinetest.Blocks(t, own, "/empty")) > 0 {
		t.Error("the empty block was kept")
	}

	// Refused a second block, it closes the file without naming the first, which must not pass for empty.
	noError(t, own.Mkdir(t.Context(), "/quota", 0o755), own.SetQuota(t.Context(), "/quota", 10, 3*blockSize))
	w, err = theirs.CreateFile("/quota/file", 3, blockSize, 0o644)
	noError(t, err)
	if n, err := io.CopyN(w, pipelinetest.Content("/quota/file"), blockSize+1); n != blockSize || err == nil {
		t.Fatalf("wrote %d bytes under a quota of one block: %v", n, err)
	}
	if err := w.Close(); !errors.Is(err, hdfs.ErrReplicating) {
		noError(t, err)
	}
	noError(t, own.WaitClosed(t.Context(), "/quota/file"))
	pipelinetest.WantContent(t, own, "/quota/file", blockSize)

	// It cannot recover a pipeline, so it must never be handed a DataNode that has said goodbye.
	cluster.Stop("dn1")
	w, err = theirs.CreateFile("/after", 3, blockSize, 0o644)
	noError(t, err)
	_, err = io.CopyN(w, pipelinetest.Content("/after"), 8*blockSize)
	noError(t, err, w.Close())
	pipelinetest.WantContent(t, own, "/after", 8*blockSize)
}

// Told that its last block is not reported yet, colinmarc/hdfs calls complete again without naming it.
func TestCompleteIsRetriedWithNoLastBlock(t *testing.T) {
	t.Parallel()
	const path, size = "/file", 1000
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	nameNode := dial(t, cluster, "nn1")
	sound := openWithBlock(t, nameNode, path)
	holder, _ := sound["holder"].(string)
	// N2: a repeated addBlock returns the same block.
	var added wire.AddBlockResponse
	noError(t, nameNode.Call(t.Context(), "addBlock", wire.AddBlockRequest_builder{Src: new(path), ClientName: &holder}.Build(), &added))
	last := proto.CloneOf(added.GetBlock().GetB())
	if last.SetNumBytes(size); last.GetBlockId() != sound["block_id"] {
		t.Fatalf("the repeat gave %v, and the first call block %d", last, sound["block_id"])
	}
	complete := func(last *wire.ExtendedBlock) (closed bool) {
		t.Helper()
		var response wire.CompleteResponse
		err := nameNode.Call(t.Context(), "complete", wire.CompleteRequest_builder{Src: new(path), ClientName: &holder, Last: last}.Build(), &response)
		noError(t, err)
		return response.GetResult()
	}
	if complete(last) {
		t.Fatal("the file was closed with no replica")
	}
	data, err := io.ReadAll(io.LimitReader(pipelinetest.Content(path), size))
	noError(t, err)
	writeAlone(t, added.GetBlock().GetLocs()[0].GetId(), added.GetBlock(), data, true)
	testcluster.Eventually(t, func() error {
		if first, retried := complete(nil), complete(nil); !first || !retried {
			return hdfs.ErrReplicating
		}
		return nil
	})
	pipelinetest.WantContent(t, cluster.Client(), path, size)
}

// colinmarc/hdfs gives up on any answer but StandbyException, and on any DataNode that fails it.
func TestColinmarcNeedsNoRetryAcrossAFailoverAndBadDataNodes(t *testing.T) {
	t.Parallel()
	const blockSize = 4096
	cluster := minicluster.New(t, minicluster.Options{HA: true, MemoryDisks: true, Settings: pipelinetest.Brisk(steadyActive)})
	own, ctx := cluster.Client(), t.Context()
	active, err := cluster.Active(ctx)
	noError(t, err)
	standby := map[string]string{"nn1": "nn2", "nn2": "nn1"}[active]
	content, size := pipelinetest.Content("/file"), int64(0)
	theirs, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses: []string{cluster.Endpoints(active).RPC, cluster.Endpoints("nn3").RPC, cluster.Endpoints(standby).RPC}, User: own.User(),
	})
	noError(t, err)
	defer theirs.Close()
	w, err := theirs.CreateFile("/file", 3, blockSize, 0o644)
	noError(t, err)
	write := func() {
		t.Helper()
		n, err := io.CopyN(w, content, 3*blockSize+100)
		noError(t, err, w.Flush())
		size += n
	}
	write()
	noError(t, own.NameNode(cluster.Endpoints(active).RPC).Transition(ctx, client.Standby, true))
	write()
	noError(t, w.Close())

	// One holder of the last block leaves, and then another has no room for new ones.
	awaitChoice := func(want int) {
		t.Helper()
		testcluster.Eventually(t, func() error {
			if nodes := cluster.NameNode(standby).Fleet().Choose(fleet.Placement{Count: 3, Size: blockSize}); len(nodes) != want {
				return fmt.Errorf("%d DataNodes are fit for a block", len(nodes))
			}
			return nil
		})
	}
	noError(t, cluster.Stop("dn1"))
	awaitChoice(2)
	w, err = theirs.Append("/file")
	noError(t, err)
	write()
	noError(t, w.Close())
	pipelinetest.WantContent(t, own, "/file", size)

	cluster.Disk("dn2").SetCapacity(1)
	awaitChoice(1)
	w, err = theirs.CreateFile("/after", 3, blockSize, 0o644)
	noError(t, err)
	write()
	noError(t, w.Close())
}
