package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const runVariable = "TUSKFS_CHAOS_TEST_RUNS_MAIN"

// The test's binary stands in for the program, which spares a build.
func TestMain(m *testing.M) {
	if os.Getenv(runVariable) == "" {
		os.Exit(m.Run())
	}
	main()
}

func TestAShortCampaign(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs twelve processes")
	}
	dir := filepath.Join(t.TempDir(), "run")
	command := exec.CommandContext(t.Context(), os.Args[0], "-seed=2", "-steps=2", "-longest=1s", "-dir="+dir,
		"-faults=kill:nn,partition:jn,power-all,wipe:jn,flip-replica")
	command.Env = append(os.Environ(), runVariable+"=1")
	output, err := command.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == statusUnavailable {
		t.Skipf("%s", output)
	}
	if err != nil || !strings.Contains(string(output), "passed: 1 rounds") {
		faults, _ := os.ReadFile(filepath.Join(dir, "chaos.log"))
		t.Fatalf("%v\n%s\n%s", err, output, faults)
	}
}
