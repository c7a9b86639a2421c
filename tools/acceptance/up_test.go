package acceptance

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// wantRefusal checks that a command failed, and named the cause.
func wantRefusal(t *testing.T, result testcluster.Result, causes ...string) {
	t.Helper()
	for _, cause := range causes {
		if result.Status == 0 || !strings.Contains(result.Stderr, cause) {
			t.Errorf("want a failure that says %q, got %s", cause, result)
		}
	}
}

func TestUpStopsCleanlyAndReopensItsFolder(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new, with a space")
	up := testcluster.StartUp(t, dir, "--datanodes", "4")
	up.Run("dfs", "-put", "up_test.go", "/").Must(t)
	wantRefusal(t, testcluster.Run(t, testcluster.Command(t, "up", "--port", "0", "--dir", dir)), dir, "in use by another process")
	up.Run("dfs", "-mv", "/up_test.go", "/moved").Must(t)
	ended := up.Stop()
	if !regexp.MustCompile(`^ready hdfs://127\.0\.0\.1:\d+ http://127\.0\.0\.1:\d+ .*\n$`).MatchString(ended.Must(t)) {
		t.Errorf("want one line and nothing else, got %s", ended)
	}

	wantRefusal(t, testcluster.Run(t, testcluster.Command(t, "up", "--port", "0", "--dir", dir, "--datanodes", "3")), "4 DataNodes")
	up = testcluster.StartUp(t, dir, "--ha")
	want, err := os.ReadFile("up_test.go")
	if err != nil {
		t.Fatal(err)
	}
	if got := up.Run("dfs", "-cat", "/moved").Must(t); got != string(want) {
		t.Errorf("read %d bytes that are not the %d written", len(got), len(want))
	}
	states := up.Run("haadmin", "-getAllServiceState").Must(t)
	for _, state := range []string{"active", "standby", "observer"} {
		if strings.Count(states, state) != 1 {
			t.Errorf("want one %s, got:\n%s", state, states)
		}
	}
	up.Stop().Must(t)
}

func TestUpDeletesItsTemporaryFolder(t *testing.T) {
	t.Parallel()
	up := testcluster.Ready(testcluster.Spawn(t, testcluster.Command(t, "up", "--temp", "--port", "0", "--datanodes", "1")))
	up.Run("dfs", "-put", "up_test.go", "/").Must(t)
	up.Stop().Must(t)
	if _, err := os.Stat(filepath.Dir(up.ConfDir)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder of %s is still there: %v", up.ConfDir, err)
	}
}

func TestUpNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	foreign := t.TempDir()
	if err := os.WriteFile(filepath.Join(foreign, "thesis"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for cause, args := range map[string][]string{
		taken.Addr().String():                    {"--temp", "--port", port},
		"holds thesis and no cluster":            {"--dir", foreign},
		"--dir is empty":                         {"--dir", ""},
		"--port 70000":                           {"--temp", "--port", "70000"},
		"--datanodes 0":                          {"--temp", "--datanodes", "0"},
		"chooses its own folders":                {"--temp", "-D", "dfs.data.dir=" + foreign},
		"--base-port 65530":                      {"--temp", "--base-port", "65530"},
		"--advertise needs --bind":               {"--temp", "--advertise", "localhost"},
		"needs --advertise":                      {"--temp", "--bind", "0.0.0.0"},
		"needs --trust":                          {"--temp", "--bind", "0.0.0.0", "--advertise", "localhost"},
		"--bind 127.0.0.1:1":                     {"--temp", "--bind", "127.0.0.1:1"},
		"nobody can connect":                     {"--temp", "--bind", "127.0.0.1", "--advertise", "0.0.0.0"},
		`"office": want networks`:                {"--temp", "--trust", "office"},
		"min-block-size, which is 1048576":       {"--temp", "-Ddfs.blocksize=4k"},
		"no multiple of":                         {"--temp", "-Ddfs.blocksize=2000001"},
		"above the number of DataNodes":          {"--temp", "-Ddfs.namenode.replication.min=4"},
		"only 1 to 2 are allowed":                {"--temp", "-Ddfs.replication.max=2"},
		"want KEY=VALUE":                         {"--temp", "-D", "dfs.replication"},
		`dfs.blocksize: "big"`:                   {"--temp", "-Ddfs.blocksize=big"},
		"unsupported, as TuskFS has no Kerberos": {"--temp", "-D", "hadoop.security.authentication=kerberos"},
	} {
		wantRefusal(t, testcluster.Run(t, testcluster.Command(t, append([]string{"up", "--port", "0"}, args...)...)), cause)
	}
}

func TestUpIsReadyOnlyOnceAWriteHasSomewhereToGo(t *testing.T) {
	t.Parallel()
	exclude := filepath.Join(t.TempDir(), "exclude")
	if err := os.WriteFile(exclude, []byte("127.0.0.1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	waiting := func(dir, setting string) *testcluster.Process {
		process := testcluster.Spawn(t, testcluster.Command(t, "up", "--port", "0", "--dir", dir, "--datanodes", "1", "-D", setting))
		testcluster.Eventually(t, func() error {
			if !strings.Contains(process.Stderr(), "not ready: a write needs 134217728 bytes free") {
				return errors.New("no warning in: " + process.Stderr())
			}
			return nil
		})
		return process
	}
	if full := waiting(t.TempDir(), "dfs.datanode.du.reserved=1e").Stop(); full.Status != 0 || full.Stdout != "" {
		t.Errorf("with a full disk: %s", full)
	}

	dir := t.TempDir()
	excluded := waiting(dir, "dfs.hosts.exclude="+exclude)
	if err := os.WriteFile(exclude, nil, 0o600); err != nil || excluded.Stdout() != "" {
		t.Fatalf("%v; it printed %q", err, excluded.Stdout())
	}
	testcluster.Run(t, testcluster.Command(t, "dfsadmin", "--config", filepath.Join(dir, "conf"), "-refreshNodes")).Must(t)
	testcluster.Ready(excluded).Run("dfs", "-put", "up_test.go", "/").Must(t)
}

// BenchmarkUp measures the time from starting the binary on a new folder to its ready line.
func BenchmarkUp(b *testing.B) {
	testcluster.Binary(b)
	for b.Loop() {
		up := testcluster.StartUp(b, b.TempDir())
		b.StopTimer()
		up.Stop().Must(b)
		b.StartTimer()
	}
}
