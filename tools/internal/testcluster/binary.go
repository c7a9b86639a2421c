package testcluster

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// scratch holds the binary, and stands in for the user's config folder, for the length of Main.
var scratch string

// Main is the whole TestMain of a package that uses this one.
func Main(m *testing.M) {
	// These tests mostly wait, for leases and time-outs, so more of them fit than there are cores. -parallel still overrides this.
	err := flag.Set("test.parallel", strconv.Itoa(4*runtime.GOMAXPROCS(0)))
	if err != nil {
		panic(err)
	}
	if scratch, err = os.MkdirTemp("", "tuskfs-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// Binary returns the path of tuskfs, which is built once. With -short it skips the test.
func Binary(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs the real binary")
	}
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

var build = sync.OnceValues(func() (string, error) {
	if scratch == "" {
		panic("TestMain must call testcluster.Main")
	}
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("go list: %w", err)
	}
	root := strings.TrimSpace(string(module))
	// `go test` reuses a result until a file that the test looked at changes, and knows nothing of the binary's sources.
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return "", err
	}
	binary := filepath.Join(scratch, "bin", "tuskfs"+executableSuffix)
	command := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./tools/tuskfs")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binary, nil
})
