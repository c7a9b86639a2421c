package pipelinetest

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

var chain = []string{"dn1", "dn2", "dn3"}

// file is one being written through dn1, dn2 and dn3, in that order.
type file struct {
	Writer
	content io.Reader
	size    int64
}

func (s Subject) create(t *testing.T, cluster *testcluster.Cluster, path string, settings map[string]string) *file {
	w := s.Create(t, cluster, Request{Path: path, Favored: Addresses(cluster, chain...), Settings: settings})
	return &file{Writer: w, content: Content(path)}
}

func (f *file) writeUpTo(size int64) error {
	n, err := io.CopyN(f.Writer, f.content, size-f.size)
	f.size += n
	return err
}

// midChunk takes a length off every boundary.
const midChunk = 77

func (s Subject) dataNodeDies(t *testing.T) {
	for _, flushed := range []bool{false, true} {
		for _, victim := range chain {
			t.Run(fmt.Sprintf("%s flushed=%t", victim, flushed), func(t *testing.T) { s.workedExample(t, victim, flushed) })
		}
	}
}

// workedExample writes three blocks, and kills a DataNode halfway through the second.
func (s Subject) workedExample(t *testing.T, victim string, flushed bool) {
	const path = "/file"
	cluster := s.start(t, 4)
	c, f := cluster.Client(), s.create(t, cluster, path, nil)
	check(t, f.writeUpTo(192*s.Unit+midChunk))
	if flushed {
		check(t, f.Flush())
	}
	var before client.Block
	testcluster.Eventually(t, func() error {
		blocks := Blocks(t, c, path)
		if len(blocks) < 2 {
			return fmt.Errorf("the second block has not begun: %v", blocks)
		}
		before = blocks[1]
		return streaming(cluster, before)
	})
	cluster.Kill(victim)

	// The flush makes sure that the recovery is over. It comes too late to call for a replacement.
	check(t, cmp.Or(f.writeUpTo(224*s.Unit), f.Flush()))
	repaired := append(slices.DeleteFunc(slices.Clone(chain), func(name string) bool { return name == victim }), "dn4")
	want := repaired[:2]
	if flushed {
		want = repaired
	}
	if after := Blocks(t, c, path)[1]; after.ID != before.ID || after.Stamp <= before.Stamp || !slices.Equal(Holders(cluster, after), want) {
		t.Fatalf("the block went from %v to %v, want a new stamp on %v", before, after, want)
	}
	check(t, cmp.Or(f.writeUpTo(300*s.Unit), f.Close()))

	testcluster.Eventually(t, func() error {
		if got := Holders(cluster, Blocks(t, c, path)[1]); !slices.Equal(got, repaired) {
			return fmt.Errorf("the second block is on %v, want %v", got, repaired)
		}
		return nil
	})
	WantContent(t, c, path, f.size)
	wantWholeReplicas(t, cluster, path, Blocks(t, c, path))
	if len(Files(cluster, victim, DataFile(before))) == 0 {
		t.Fatalf("%s has no stale replica to lose", victim)
	}
	cluster.Restart(victim)
	testcluster.Eventually(t, func() error {
		if stale := Files(cluster, victim, DataFile(before)+"*"); len(stale) > 0 {
			return fmt.Errorf("the stale replica is still there: %v", stale)
		}
		return nil
	})
}

func (s Subject) noSpare(t *testing.T) {
	cluster := s.start(t, 3)
	strict := s.create(t, cluster, "/strict", nil)
	lenient := s.create(t, cluster, "/lenient", map[string]string{"dfs.client.block.write.replace-datanode-on-failure.best-effort": "true"})
	for _, f := range []*file{strict, lenient} {
		check(t, cmp.Or(f.writeUpTo(s.Unit+midChunk), f.Flush()))
	}
	cluster.Kill("dn2")
	err := cmp.Or(strict.writeUpTo(2*s.Unit), strict.Flush())
	if !strings.Contains(strings.ToLower(fmt.Sprint(err)), "failed to replace a bad datanode") {
		t.Errorf("got %v, want the replacement error", err)
	}
	check(t, cmp.Or(lenient.writeUpTo(2*s.Unit), lenient.Close()))
	WantContent(t, cluster.Client(), "/lenient", lenient.size)
}

// Hadoop's client waits for a DataNode on its own host to come back, so that wait is cut short.
func (s Subject) dataNodeShutsDown(t *testing.T) {
	cluster := s.start(t, 4)
	f := s.create(t, cluster, "/file", map[string]string{"dfs.client.datanode-restart.timeout": "1s"})
	check(t, cmp.Or(f.writeUpTo(s.Unit+midChunk), f.Flush()))
	cluster.Stop("dn2")
	check(t, cmp.Or(f.writeUpTo(2*s.Unit), f.Close()))
	c := cluster.Client()
	WantContent(t, c, "/file", f.size)
	wantWholeReplicas(t, cluster, "/file", Blocks(t, c, "/file"))
}

// dieAfterSync leaves a file open with two blocks, the second longer than the NameNode knows.
func (s Subject) dieAfterSync(t *testing.T, cluster *testcluster.Cluster, path string) (synced int64) {
	f := s.create(t, cluster, path, nil)
	check(t, cmp.Or(f.writeUpTo(129*s.Unit), f.Sync(), f.writeUpTo(130*s.Unit+midChunk), f.Sync()))
	f.Kill()
	return f.size
}

func (s Subject) writerDies(t *testing.T) {
	const path = "/orphan"
	cluster := s.start(t, 3)
	c, synced := cluster.Client(), s.dieAfterSync(t, cluster, path)
	listed := func() bool {
		report := s.Command(t, cluster, "fsck", "/", "-openforwrite").Must(t)
		return slices.ContainsFunc(strings.Split(report, "\n"), func(line string) bool {
			return strings.Contains(line, path) && strings.Contains(line, "OPENFORWRITE")
		})
	}
	if !listed() {
		t.Error("fsck does not list the open file")
	}
	WantContent(t, c, path, synced)
	s.Command(t, cluster, "debug", "recoverLease", "-path", path, "-retries", "20").Must(t)
	if status, err := c.Stat(t.Context(), path); err != nil || status.Size != synced || listed() {
		t.Errorf("want a closed file of %d bytes, got %+v, %v", synced, status, err)
	}
	WantContent(t, c, path, synced)
}

func (s Subject) writerDiesUnattended(t *testing.T) {
	const path = "/orphan"
	cluster := s.start(t, 3)
	synced := s.dieAfterSync(t, cluster, path)
	// The limit is lowered only now, since a slow machine could make a live writer miss it.
	cluster.Configure("nn1", map[string]string{"tuskfs.namenode.lease-soft-limit-sec": "1", "dfs.namenode.lease-hard-limit-sec": "1"})
	cluster.Restart("nn1")
	cluster.WaitReady()
	c := cluster.Client()
	testcluster.Eventually(t, func() error {
		if closed, err := c.IsFileClosed(t.Context(), path); !closed {
			return cmp.Or(err, client.ErrBusy)
		}
		return nil
	})
	WantContent(t, c, path, synced)
}
