package acceptance

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// A kvReplica is one process of journal/examples/kv.
type kvReplica struct {
	*testcluster.Process
	address string
}

// ask gives the answer's status and body.
func (r kvReplica) ask(method, key, value string) (string, error) {
	request, err := http.NewRequest(method, "http://"+r.address+"/"+key, strings.NewReader(value))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return strings.TrimSpace(fmt.Sprintf("%d %s", response.StatusCode, body)), err
}

// served repeats a request for as long as the replica is not the leader.
func (r kvReplica) served(t *testing.T, method, key, value, want string) {
	t.Helper()
	var got string
	testcluster.Eventually(t, func() (err error) {
		if got, err = r.ask(method, key, value); strings.HasPrefix(got, "5") {
			return fmt.Errorf("%s %s: %s", method, key, got)
		}
		return err
	})
	if !strings.HasPrefix(got, want) {
		t.Fatalf("%s %s: %q, want %q", method, key, got, want)
	}
}

func TestTheKeyValueExampleFailsOver(t *testing.T) {
	l, dir := newSharedLog(t), t.TempDir()
	program, secretFile := filepath.Join(dir, "kv"), filepath.Join(dir, "secret")
	testcluster.Run(t, exec.Command("go", "build", "-o", program, "../../journal/examples/kv")).Must(t)
	secret, err := l.Config().Secret()
	if err == nil {
		err = os.WriteFile(secretFile, secret, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	start := func() kvReplica {
		process := testcluster.Spawn(t, exec.Command(program, "-log", l.JournalURI("kv"), "-secret", secretFile, "-listen", "127.0.0.1:0"))
		return kvReplica{process, strings.TrimPrefix(process.Line("listening on "), "listening on ")}
	}
	first := start()
	first.served(t, "PUT", "colour", "blue", "200")
	first.served(t, "PUT", "gone", "soon", "200")
	first.served(t, "DELETE", "gone", "", "200")
	second := start()

	first.Freeze()
	second.served(t, "GET", "colour", "", "200 blue")
	second.served(t, "GET", "gone", "", "404")
	second.served(t, "PUT", "colour", "green", "200")
	first.Thaw()
	if got, err := first.ask("GET", "colour", ""); err != nil || got == "200 blue" {
		t.Fatalf("the deposed leader gave %q, %v", got, err)
	}

	second.Kill()
	first.served(t, "GET", "colour", "", "200 green")
}
