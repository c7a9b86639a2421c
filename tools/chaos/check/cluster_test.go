package check

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	h "github.com/tuskfs/tuskfs/tools/chaos/history"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// inProcess is a cluster with no feed, whose inspections a test can falsify.
type inProcess struct {
	*minicluster.Cluster
	falsify func(*cluster.Inspection)
}

func (*inProcess) Secret() []byte { return nil }

func (c *inProcess) Names(kinds ...layout.Kind) []string {
	return slices.DeleteFunc(c.Cluster.Names(), func(name string) bool { return !slices.Contains(kinds, layout.KindOf(name)) })
}

func stacks(count int) string {
	return fmt.Sprintf("goroutine profile: total %d\n%[1]d @ 0x1 0x2\n#\t0x1\tmain.wait+0x5\ta.go:1\n#\t0x2\tmain.serve+0x7\ta.go:2\n\n", count)
}

func (c *inProcess) Inspect(_ context.Context, name string) (cluster.Inspection, error) {
	found := cluster.Inspection{Stacks: stacks(2)}
	if layout.KindOf(name) == layout.NameNode {
		status, view := c.NameNode(name).Status(), c.NameNode(name).View()
		status.Txid = view.Txid()
		found.Status, found.Digest = &status, view.Digest()
	}
	if name == layout.Observer && c.falsify != nil {
		c.falsify(&found)
	}
	return found, nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// finding waits until a check fails in the wanted way.
func finding(t *testing.T, check func(context.Context) error, want string) {
	t.Helper()
	testcluster.Eventually(t, func() error {
		if err := check(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			return fmt.Errorf("want %q, and got: %w", want, err)
		}
		return nil
	})
}

func overwrite(t *testing.T, d disk.Disk, name string, at int64, data []byte) {
	t.Helper()
	f, err := d.OpenFile(name, os.O_RDWR)
	must(t, err)
	defer f.Close()
	_, err = f.WriteAt(data, at)
	must(t, err)
}

func TestEachCheckOfTheClusterCanFail(t *testing.T) {
	mini, ctx := &inProcess{Cluster: minicluster.New(t, minicluster.Options{HA: true, MemoryDisks: true})}, t.Context()
	c, err := New(ctx, mini)
	must(t, err)
	content := h.Content(1, 100)
	must(t, mini.Client().WriteFile(ctx, file, content))
	must(t, c.History(script(nil, call("w", h.Create, file, h.Done), sized(h.Write, 1, 100), call("w", h.Close, file, h.Done))))
	must(t, c.Healed(ctx))
	c.client = mini.Client()
	checkFiles := func(ctx context.Context) error {
		c.rounds++
		return c.checkFiles(ctx)
	}

	mini.falsify = func(i *cluster.Inspection) { i.Digest[0]++ }
	finding(t, c.checkDigests, "different digests")
	mini.falsify = func(i *cluster.Inspection) { i.Status.Txid-- }
	finding(t, c.checkDigests, "is at txid")
	mini.falsify = func(i *cluster.Inspection) { i.Stacks = stacks(50) }
	finding(t, c.checkGoroutines, "main.serve")

	open, err := c.client.Create(ctx, "/open", client.CreateOptions{})
	must(t, err)
	open.Abort()
	finding(t, c.checkLeases, "/open is still open")

	d := mini.Disk("dn2")
	stored, err := replicaFiles(d, mini.DataDir("dn2"))
	must(t, err)
	data, sums := stored[0], stored[1]
	must(t, disk.WriteFile(d, filepath.Join(filepath.Dir(data), "blk_7"), nil))
	finding(t, c.checkOrphans, "dn2 keeps the orphan")

	content[0]++
	overwrite(t, d, data, 0, content)
	finding(t, checkFiles, "checksum")
	const sumsHeader = 7
	overwrite(t, d, sums, sumsHeader, checksum.Default.Append(nil, content))
	must(t, mini.Restart(ctx, "dn2"))
	finding(t, checkFiles, "other bytes on "+mini.Endpoints("dn2").Data)

	must(t, c.client.SetReplication(ctx, file, 4))
	finding(t, checkFiles, "of 4")
	finding(t, c.checkBlockCounts, "UnderReplicated:1")
	must(t, c.client.Remove(ctx, file))
	finding(t, checkFiles, "the file is lost")
}
