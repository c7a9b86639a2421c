//go:build compat && linux

package compat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// synced is a file or folder that must be synced on so many daemons. The pattern's group names the daemon.
type synced struct {
	pattern string
	daemons int
}

// P9, on the real disk. strace holds up each sync, and logs it before the daemon goes on, so a sync that an answer did not wait
// for is missing from the log when the answer comes.
func TestAnswersWaitForTheirSyncs(t *testing.T) {
	t.Parallel()
	trace := filepath.Join(t.TempDir(), "trace")
	command := testcluster.Command(t, "up", "--port", "0", "--dir", t.TempDir())
	traced := exec.Command("strace", append([]string{
		"--daemonize", "--follow-forks", "--successful-only", "--decode-fds=path", "--output=" + trace,
		"--signal=none", "--trace=fsync,fdatasync", "--inject=fsync,fdatasync:delay_enter=40ms",
	}, command.Args...)...)
	traced.Env = command.Env
	c := testcluster.Ready(testcluster.Spawn(t, traced)).Client()

	answered := func(call string, do func() error, want ...synced) {
		t.Helper()
		before, _ := os.ReadFile(trace)
		if err := do(); err != nil {
			t.Fatal(err)
		}
		after, _ := os.ReadFile(trace)
		syncs := string(after[len(before):])
		for _, want := range want {
			daemons := map[string]bool{}
			for _, match := range regexp.MustCompile(fmt.Sprintf(`sync\(\d+<.*/%s>`, want.pattern)).FindAllStringSubmatch(syncs, -1) {
				daemons[match[1]] = true
			}
			if len(daemons) < want.daemons {
				t.Errorf("%s was answered when %d daemons had synced %s, want %d:\n%s", call, len(daemons), want.pattern, want.daemons, syncs)
			}
		}
	}
	commit := synced{`(jn\d)/.*/edits_inprogress_\d+`, 2}
	data, checksums := synced{`(dn\d)/.*/blk_\d+`, 3}, synced{`(dn\d)/.*/blk_\d+_\d+\.meta`, 3}

	var file *client.Writer
	answered("create", func() (err error) {
		file, err = c.Create(t.Context(), "/file", client.CreateOptions{})
		return err
	}, commit)
	writeThen := func(end func() error) func() error {
		return func() error {
			if _, err := file.Write(make([]byte, 1000)); err != nil {
				return err
			}
			return end()
		}
	}
	answered("the first hsync", writeThen(file.Sync), data, checksums, synced{`(dn\d)/.*/rbw`, 3})
	answered("the second hsync", writeThen(file.Sync), data, checksums)
	answered("close", writeThen(file.Close), commit, data, checksums, synced{`(dn\d)/.*/finalized/subdir\d+/subdir\d+`, 3})
}
