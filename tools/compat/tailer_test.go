//go:build compat

package compat

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

const pythonExample = "../../journal/examples/python/"

func TestThePythonTailerSeesWhatOursDoes(t *testing.T) {
	t.Parallel()
	python := python(t, pythonExample+"requirements.txt")
	c := testcluster.Start(t, testcluster.Options{JournalOnly: true})
	uri := c.JournalURI("events")
	c.Run("journal", "create", uri).Must(t)
	startTailer := func(credentials, uri string) *testcluster.Process {
		command := exec.Command(python, pythonExample+"tail.py", uri)
		command.Env = append(testcluster.Environ(), "JOURNAL_CREDENTIALS="+strings.TrimSpace(credentials))
		return testcluster.Spawn(t, command)
	}
	credentials := c.Run("journal", "credentials").Must(t)
	tailer := startTailer(credentials, uri)

	// Each member is away in turn, so the tailer must move at least once.
	for _, member := range []string{"jn1", "jn2", "jn3"} {
		c.Kill(member)
		command := c.Command("journal", "append", uri)
		command.Stdin = strings.NewReader(strings.Repeat(strings.Repeat("größe ", 100)+"\n\n", 1000) + "without " + member)
		txids := strings.Fields(testcluster.Run(t, command).Must(t))
		tailer.Line(fmt.Sprintf("%s\twithout %s", txids[len(txids)-1], member))
		c.Restart(member)
	}
	if got, want := tailer.Stop().Must(t), c.Run("journal", "tail", uri).Must(t); got != want {
		t.Errorf("Python printed %d bytes that differ from our %d", len(got), len(want))
	}

	for cause, refused := range map[string]*testcluster.Process{
		"refuses the credentials": startTailer("reader:mistyped", uri),
		"does not exist":          startTailer(credentials, c.JournalURI("absent")),
	} {
		if result := refused.Wait(); result.Status == 0 || !strings.Contains(result.Stderr, cause) {
			t.Errorf("want %q, got %v", cause, result)
		}
	}
}
