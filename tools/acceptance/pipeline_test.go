package acceptance

import (
	"cmp"
	"io"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/pipelinetest"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// tools/compat plays the same scenarios at full size, under Hadoop's client too.
func TestPipelineRecovery(t *testing.T) {
	t.Parallel()
	pipelinetest.GoClient(8 << 10).Run(t)
}

// writeContent writes the start of a file's pipelinetest.Content, and leaves the file open.
func writeContent(t testing.TB, c *client.Client, path string, size int64, options client.CreateOptions) *client.Writer {
	t.Helper()
	w, err := c.Create(t.Context(), path, options)
	noError(t, err)
	_, err = io.CopyN(w, pipelinetest.Content(path), size)
	noError(t, err)
	return w
}

func noError(t testing.TB, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}

// P8: flushed bytes become readable again with no operator.
func TestPipelineFlushedBytesOutliveEveryDataNode(t *testing.T) {
	t.Parallel()
	const size = 100_001
	cluster := testcluster.Start(t, testcluster.Options{Settings: pipelinetest.Brisk(nil)})
	c := cluster.Client()
	noError(t, writeContent(t, c, "/open", size, client.CreateOptions{}).Flush())
	cluster.Kill("dn1", "dn2", "dn3")
	cluster.Restart("dn1", "dn2", "dn3")
	cluster.WaitReady()
	pipelinetest.WantContent(t, c, "/open", size)
}

// P11: recoverLease, called again and again while one DataNode hangs, ends with every synced byte.
func TestPipelineLeaseRecoveryPastAFrozenDataNode(t *testing.T) {
	t.Parallel()
	const size = 100_001
	cluster := testcluster.Start(t, testcluster.Options{Settings: pipelinetest.Brisk(nil)})
	c, writer := cluster.Client(), cluster.Client()
	noError(t, writeContent(t, writer, "/open", size, client.CreateOptions{}).Sync(), writer.Close())
	cluster.Freeze("dn1")
	testcluster.Eventually(t, func() error {
		if closed, err := c.RecoverLease(t.Context(), "/open"); !closed {
			return cmp.Or(err, client.ErrBusy)
		}
		return nil
	})
	pipelinetest.WantContent(t, c, "/open", size)
}
