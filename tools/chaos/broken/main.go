// Broken shows that the fault campaign's checks can fail. It builds the campaign with one bug at a time, laid over the
// sources by `go build -overlay`, and wants each bug to be caught. Run it in the module's root folder:
//
//	go run ./tools/chaos/broken [BUG...]
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// campaign stops at its first finding, so these are only its bounds.
var campaign = []string{"-seed", "1", "-steps", "4", "-longest", "4s", "-duration", "5m", "-patience", "1m"}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "broken:", err)
		os.Exit(1)
	}
}

func run(chosen []string) (err error) {
	var names []string
	for _, b := range bugs {
		names = append(names, b.name)
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no bug named %q: want some of %s", name, strings.Join(names, ", "))
		}
	}
	for _, b := range bugs {
		if len(chosen) == 0 || slices.Contains(chosen, b.name) {
			if problem := b.try(); problem != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", b.name, problem))
			}
		}
	}
	return err
}

func (b bug) try() error {
	dir, err := os.MkdirTemp("", "tuskfs-broken-")
	if err != nil {
		return err
	}
	program, err := b.build(dir)
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	began := time.Now()
	output, err := exec.Command(program, slices.Concat(campaign, strings.Fields(b.flags), []string{"-dir", filepath.Join(dir, "run")})...).CombinedOutput()
	finding := regexp.MustCompile(`(?m)^.*(` + b.finding + `).*$`).Find(output)
	if err == nil || finding == nil {
		return fmt.Errorf("it was not caught by the check for it:\n%s", output)
	}
	fmt.Printf("%s was caught in %v: %.300s\n", b.name, time.Since(began).Round(time.Second), finding)
	return os.RemoveAll(dir)
}

func (b bug) build(dir string) (program string, err error) {
	source, err := b.apply(".")
	if err != nil {
		return "", err
	}
	program = filepath.Join(dir, "chaos")
	changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	mapping, err := json.Marshal(map[string]any{"Replace": map[string]string{b.file: changed}})
	if err := errors.Join(err, os.WriteFile(changed, []byte(source), 0o600), os.WriteFile(overlay, mapping, 0o600)); err != nil {
		return "", err
	}
	if output, err := exec.Command("go", "build", "-overlay", overlay, "-o", program, "./tools/chaos").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return program, nil
}

// apply returns the bug's file, with the bug in it.
func (b bug) apply(root string) (string, error) {
	original, err := os.ReadFile(filepath.Join(root, b.file))
	if err != nil {
		return "", fmt.Errorf("run this in the module's root folder: %w", err)
	}
	source := string(original)
	for _, c := range b.changes {
		if count := strings.Count(source, c.from); count != 1 {
			return "", fmt.Errorf("%s has %q %d times, and should have it once", b.file, c.from, count)
		}
		source = strings.Replace(source, c.from, c.to, 1)
	}
	return source, nil
}
