//go:build compat

package compat

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

var screenshots = flag.String("screenshots", "", "a folder to keep the web page's screenshots in")

// The steps are in browser/visit.py. It uses the standby's page, which outlives the active.
func TestTheWebPageInChromium(t *testing.T) {
	t.Parallel()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	interpreter := python(t, "browser/requirements.txt")
	cluster := testcluster.Start(t, testcluster.Options{
		HA: true, DataNodes: 4, Racks: []string{"/east", "/east", "/west", "/west"},
		Settings: map[string]string{"dfs.blocksize": "1m", "tuskfs.journal.lease": "2000"},
	})
	files, active := cluster.Client(), cluster.Active()
	standby := map[string]string{"nn1": "nn2", "nn2": "nn1"}[active]
	for i := range 205 {
		err = errors.Join(err, files.MkdirAll(t.Context(), fmt.Sprintf("/warehouse/day=%03d", i), 0o755))
	}
	_, openErr := files.Create(t.Context(), "/logs/<i>open.log", client.CreateOptions{})
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}

	command := exec.Command(interpreter, "browser/visit.py", "--chromium", chromium, "--url", "http://"+cluster.Endpoints(standby).HTTP,
		"--superuser", files.User(), "--active", active, "--standby", standby, "--screenshots", *screenshots)
	input, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	visit := testcluster.Spawn(t, command)
	for _, name := range []string{active, standby} {
		visit.Line("kill " + name)
		cluster.Kill(name)
		_, _ = io.WriteString(input, "killed\n") // Its exit says why it could not read this.
	}
	visit.Wait().Must(t)
}
