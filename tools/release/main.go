// Release builds the archives that people download. Run it at the root of a checkout:
//
//	go run ./tools/release [-o FOLDER] [OS/ARCH...]
//
// The version is the one that the Go tool stamps into the binary: the commit's tag, or else its time and hash.
// One commit and one Go release always give the same bytes.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

func main() {
	log.SetFlags(0)
	log.SetPrefix("release: ")
	folder := flag.String("o", "dist", "write the archives and SHA256SUMS to `FOLDER`")
	flag.Parse()
	wanted := platforms
	if flag.NArg() > 0 {
		wanted = flag.Args()
	}
	if err := release(*folder, wanted); err != nil {
		log.Fatal(err)
	}
}

func release(folder string, wanted []string) error {
	for _, platform := range wanted {
		if !slices.Contains(platforms, platform) {
			return fmt.Errorf("%q: want some of %s", platform, strings.Join(platforms, ", "))
		}
	}
	shared, err := sharedFiles(os.DirFS("."))
	if err != nil {
		return fmt.Errorf("%w; run this at the root of the checkout", err)
	}
	// Nothing is written until all is built: a new file in the checkout would mark the later binaries as modified.
	var archives []file
	for _, platform := range wanted {
		log.Print("building for ", platform)
		contents, err := build(platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		contents.files = append(contents.files, shared...)
		archive, err := contents.pack()
		if err != nil {
			return err
		}
		archives = append(archives, archive)
	}
	return publish(folder, archives)
}

func publish(folder string, archives []file) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	sums := file{name: "SHA256SUMS"}
	for _, archive := range archives {
		sums.data = fmt.Appendf(sums.data, "%x  %s\n", sha256.Sum256(archive.data), archive.name)
	}
	for _, f := range append(archives, sums) {
		path := filepath.Join(folder, f.name)
		if err := os.WriteFile(path, f.data, f.mode()); err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
