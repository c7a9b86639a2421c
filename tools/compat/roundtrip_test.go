//go:build compat

package compat

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// digests returns the SHA-256 of each file below dir.
func digests(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	found := map[string][]byte{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		digest := sha256.New()
		_, err = io.Copy(digest, file)
		found[name] = digest.Sum(nil)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// sampleTree holds the Go installation's src/net, and 300 MB of random bytes in the file "big".
func sampleTree(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	goRoot := strings.TrimSpace(testcluster.Run(t, exec.Command("go", "env", "GOROOT")).Must(t))
	if err := os.CopyFS(filepath.Join(dir, "net"), os.DirFS(filepath.Join(goRoot, "src", "net"))); err != nil {
		t.Fatal(err)
	}
	big, err := os.Create(filepath.Join(dir, "big"))
	if err != nil {
		t.Fatal(err)
	}
	defer big.Close()
	if _, err := io.CopyN(big, rand.NewChaCha8([32]byte{}), 300<<20); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestWhatTheStockShellPutsComesBackThroughEveryClient(t *testing.T) {
	t.Parallel()
	source := sampleTree(t)
	want := digests(t, source)
	up := testcluster.StartUp(t, t.TempDir())
	hdfs(t, up.ConfDir, "dfs", "-put", source, "/tree").Must(t)

	blocks, err := up.Client().Blocks(t.Context(), "/tree/big", 0, 300<<20)
	var megabytes []int64
	for _, block := range blocks {
		megabytes = append(megabytes, block.Size>>20)
	}
	if err != nil || !slices.Equal(megabytes, []int64{128, 128, 44}) {
		t.Errorf("got blocks of %v MB, %v", megabytes, err)
	}
	for _, block := range blocks {
		copies, err := filepath.Glob(filepath.Join(filepath.Dir(up.ConfDir), "dn?", "current", "*", "current", "finalized", "*", "*", fmt.Sprint("blk_", block.ID)))
		if len(block.Nodes) != 3 || len(copies) != 3 {
			t.Errorf("block %d is said to be on %d DataNodes, and its files are %q, %v", block.ID, len(block.Nodes), copies, err)
		}
	}

	for name, get := range map[string]func(to string) testcluster.Result{
		"stock":  func(to string) testcluster.Result { return hdfs(t, up.ConfDir, "dfs", "-get", "/tree", to) },
		"tuskfs": func(to string) testcluster.Result { return up.Run("dfs", "-get", "/tree", to) },
		"rclone": func(to string) testcluster.Result { return rclone(t, up, "copy", ":hdfs:/tree", to) },
	} {
		back := filepath.Join(t.TempDir(), "back")
		get(back).Must(t)
		if diff := cmp.Diff(want, digests(t, back)); diff != "" {
			t.Errorf("through %s: %s", name, diff)
		}
		os.RemoveAll(back)
	}
}

func TestWhatRcloneSyncsComesBackThroughTheStockShell(t *testing.T) {
	t.Parallel()
	up := testcluster.StartUp(t, t.TempDir())
	rclone(t, up, "sync", "../../journal", ":hdfs:/draft").Must(t)
	rclone(t, up, "move", ":hdfs:/draft", ":hdfs:/final").Must(t)
	back := filepath.Join(t.TempDir(), "back")
	hdfs(t, up.ConfDir, "dfs", "-get", "/final", back).Must(t)
	if diff := cmp.Diff(digests(t, "../../journal"), digests(t, back)); diff != "" {
		t.Error(diff)
	}
}

func rclone(t *testing.T, up *testcluster.Up, args ...string) testcluster.Result {
	t.Helper()
	return testcluster.Run(t, exec.Command("rclone", append(args, "--config=", "--retries=1", "--low-level-retries=1",
		"--hdfs-namenode="+strings.TrimPrefix(up.URI, "hdfs://"), "--hdfs-username="+up.Client().User())...))
}
