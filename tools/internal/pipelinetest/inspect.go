package pipelinetest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// Content is the endless stream of bytes that belongs in a file.
func Content(path string) io.Reader { return rand.NewChaCha8(sha256.Sum256([]byte(path))) }

// WantContent fails the test unless a file holds exactly the first size bytes of its Content.
func WantContent(t *testing.T, c *client.Client, path string, size int64) {
	t.Helper()
	r, err := c.Open(t.Context(), path)
	check(t, err)
	defer r.Close()
	if got, want := digest(t, r), digest(t, io.LimitReader(Content(path), size)); got != want {
		t.Fatalf("%s has %s, want %s", path, got, want)
	}
}

func digest(t *testing.T, r io.Reader) string {
	t.Helper()
	sum := crc32.NewIEEE()
	n, err := io.Copy(sum, r)
	check(t, err)
	return fmt.Sprintf("%d bytes with the CRC %08x", n, sum.Sum32())
}

// Blocks locates all of a file.
func Blocks(t *testing.T, c *client.Client, path string) []client.Block {
	t.Helper()
	blocks, err := c.Blocks(t.Context(), path, 0, math.MaxInt64)
	check(t, err)
	return blocks
}

// Holders names the DataNodes on which the NameNode locates a block, in order of name.
func Holders(cluster *testcluster.Cluster, block client.Block) []string {
	return slices.DeleteFunc(cluster.Names(layout.DataNode), func(name string) bool {
		return !slices.ContainsFunc(block.Nodes, func(node client.DataNode) bool { return node.Addr() == cluster.Endpoints(name).Data })
	})
}

// Files finds the files on a daemon's disk whose names match a pattern.
func Files(cluster *testcluster.Cluster, daemon, pattern string) (found []string) {
	// The daemon may be moving or deleting what the walk meets.
	_ = filepath.WalkDir(cluster.DataDir(daemon), func(path string, _ fs.DirEntry, _ error) error {
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); matches {
			found = append(found, path)
		}
		return nil
	})
	return found
}

// DataFile is the name of a block's file on a DataNode's disk.
func DataFile(block client.Block) string { return fmt.Sprint("blk_", block.ID) }

// wantWholeReplicas reads every replica of a closed file from its disk (P1).
func wantWholeReplicas(t *testing.T, cluster *testcluster.Cluster, path string, blocks []client.Block) {
	t.Helper()
	content := Content(path)
	for _, block := range blocks {
		want := digest(t, io.LimitReader(content, block.Size))
		for _, name := range Holders(cluster, block) {
			files := Files(cluster, name, DataFile(block))
			if len(files) != 1 {
				t.Fatalf("%s has %q for %s", name, files, DataFile(block))
			}
			file, err := os.Open(files[0])
			check(t, err)
			got := digest(t, file)
			check(t, file.Close())
			if got != want {
				t.Errorf("%s has %s, want %s", files[0], got, want)
			}
		}
	}
}

// Addresses gives the transfer addresses of DataNodes.
func Addresses(cluster *testcluster.Cluster, names ...string) (addresses []string) {
	for _, name := range names {
		addresses = append(addresses, cluster.Endpoints(name).Data)
	}
	return addresses
}

// streaming fails until every DataNode of the chain has bytes of a block, so that a failure now is none of the set-up.
func streaming(cluster *testcluster.Cluster, block client.Block) error {
	for _, name := range chain {
		files := Files(cluster, name, DataFile(block))
		if len(files) == 0 {
			return fmt.Errorf("%s has no %s", name, DataFile(block))
		}
		if info, err := os.Stat(files[0]); err != nil || info.Size() == 0 {
			return cmp.Or(err, fmt.Errorf("%s is empty", files[0]))
		}
	}
	return nil
}
