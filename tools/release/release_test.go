package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// These tests build nothing. check-install.sh runs what a real archive holds.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample(system string) *contents {
	return &contents{
		version: "v1.2.3", system: system, arch: "amd64", committed: time.Date(2027, 1, 2, 3, 4, 6, 0, time.UTC),
		files: []file{{name: "tuskfs", data: []byte("program"), executable: true}},
	}
}

func TestArchivesKeepNamesModesAndTheCommitsTime(t *testing.T) {
	check := func(archive file, name string, info fs.FileInfo, body io.Reader, wantFolder, wantExtension string) {
		t.Helper()
		data := string(must(io.ReadAll(body)))
		if archive.name != wantFolder+wantExtension || name != wantFolder+"/tuskfs" || data != "program" ||
			info.Mode() != 0o755 || !info.ModTime().Equal(sample("").committed) {
			t.Errorf("%s holds %s (%v, %v): %q", archive.name, name, info.Mode(), info.ModTime(), data)
		}
	}
	archive := must(sample("linux").pack())
	tarred := tar.NewReader(must(gzip.NewReader(bytes.NewReader(archive.data))))
	header := must(tarred.Next())
	check(archive, header.Name, header.FileInfo(), tarred, "tuskfs_v1.2.3_linux_amd64", ".tar.gz")

	archive = must(sample("windows").pack())
	zipped := must(zip.NewReader(bytes.NewReader(archive.data), int64(len(archive.data)))).File[0]
	check(archive, zipped.Name, zipped.FileInfo(), must(zipped.Open()), "tuskfs_v1.2.3_windows_amd64", ".zip")
}

func TestChecksumsAreInTheFormOfSha256sum(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	if err := publish(folder, []file{{name: "a.zip", data: []byte("abc")}}); err != nil {
		t.Fatal(err)
	}
	const want = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  a.zip\n"
	if got := string(must(os.ReadFile(filepath.Join(folder, "SHA256SUMS")))); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestArchivesHoldTheManualAndEveryLibrarysLicence(t *testing.T) {
	t.Chdir("../..")
	files := append(must(sharedFiles(os.DirFS("."))), must(sample("linux").licences())...)
	for _, want := range []string{"LICENSE", "docs/install.md", "tools/packaging/tuskfs@.service", "licenses/github.com/nats-io/nats.go/LICENSE"} {
		if !slices.ContainsFunc(files, func(f file) bool { return f.name == want && len(f.data) > 0 }) {
			t.Errorf("%s is missing", want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for platform, want := range map[string]string{"plan9/386": "want some of linux/amd64", "linux/amd64": "root of the checkout"} {
		if err := release(t.TempDir(), []string{platform}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", platform, err, want)
		}
	}
}
