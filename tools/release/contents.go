package main

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const mainPackage = "./tools/tuskfs"

// contents is what one archive holds.
type contents struct {
	version, system, arch string
	committed             time.Time
	files                 []file
}

type file struct {
	name       string
	data       []byte
	executable bool
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// sharedFiles returns the manual and the packaging files, under the names that the manual links to.
func sharedFiles(checkout fs.FS) (files []file, err error) {
	for _, root := range []string{"LICENSE", "README.md", "docs", "tools/packaging"} {
		err := fs.WalkDir(checkout, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(checkout, name)
			files = append(files, file{name: name, data: data})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// build returns a platform's binary, with the licences of all that is linked into it.
func build(platform string) (c contents, err error) {
	c.system, c.arch, _ = strings.Cut(platform, "/")
	scratch, err := os.MkdirTemp("", "tuskfs-release-")
	if err != nil {
		return c, err
	}
	defer os.RemoveAll(scratch)
	binary := file{name: "tuskfs", executable: true}
	if c.system == "windows" {
		binary.name += ".exe"
	}
	built := filepath.Join(scratch, binary.name)
	if _, err := c.goTool("build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", built, mainPackage); err != nil {
		return c, err
	}
	if binary.data, err = os.ReadFile(built); err != nil {
		return c, err
	}
	if err := c.readStamp(binary.data); err != nil {
		return c, err
	}
	c.files, err = c.licences()
	c.files = append(c.files, binary)
	return c, err
}

func (c *contents) readStamp(binary []byte) error {
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return err
	}
	c.version = info.Main.Version
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			c.committed, err = time.Parse(time.RFC3339, setting.Value)
			return err
		}
	}
	return errors.New("the binary has no version: build from a git clone")
}

var legalFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)(\.md|\.txt)?$`)

func (c *contents) licences() (files []file, err error) {
	listing, err := c.goTool("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", mainPackage)
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(listing))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !legalFile.MatchString(entry.Name()) })
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
		for _, entry := range entries {
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, file{name: path.Join("licenses", module, entry.Name()), data: data})
		}
	}
	return files, nil
}

func (c *contents) goTool(args ...string) (string, error) {
	command := exec.Command("go", args...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+c.system, "GOARCH="+c.arch)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(output), nil
}
