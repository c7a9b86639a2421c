package acceptance

import (
	"errors"
	"io"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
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
