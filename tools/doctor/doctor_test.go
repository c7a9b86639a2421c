package doctor

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/daemon"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// patient is a real cluster, on memory disks.
type patient struct {
	*minicluster.Cluster
	t     *testing.T
	flags []string // For every run of doctor.
	files int
}

func admit(t *testing.T, options minicluster.Options, settings ...string) *patient {
	definitions, err := cli.Definitions(append([]string{"dfs.heartbeat.interval=50ms", "dfs.blocksize=1m"}, settings...))
	options.Settings, options.MemoryDisks = definitions, true
	p := &patient{t: t}
	p.ok(err)
	p.Cluster = minicluster.New(t, options)
	return p
}

func (p *patient) ok(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func doctor(t *testing.T, args ...string) (output string, status int) {
	var printed strings.Builder
	status = cli.Main(t.Context(), Commands(), append([]string{"doctor"}, args...), nil, &printed, &printed)
	return printed.String(), status
}

func (p *patient) doctor(args ...string) (output string, status int) {
	return doctor(p.t, slices.Concat([]string{"--config", p.ConfDir()}, p.flags, args)...)
}

// problems returns those of one kind, and checks the exit status.
func (p *patient) problems(name string, args ...string) (problems []string) {
	p.t.Helper()
	output, status := p.doctor(append(args, "--json")...)
	var r report
	if err := json.Unmarshal([]byte(output), &r); err != nil || status != min(1, len(r.Findings)) {
		p.t.Fatalf("status %d, %v: %s", status, err, output)
	}
	for _, f := range r.Findings {
		if f.Name == name {
			problems = append(problems, f.Problem)
		}
	}
	return problems
}

// finds waits for a problem of the test's kind whose text has this part.
func (p *patient) finds(part string) {
	p.t.Helper()
	testcluster.Eventually(p.t, func() error {
		problems := p.problems(p.kind(), "--patience", "1ms")
		if !slices.ContainsFunc(problems, func(problem string) bool { return strings.Contains(problem, part) }) {
			return fmt.Errorf("want %q among %q", part, problems)
		}
		return nil
	})
}

// clears waits until there is no problem of the test's kind.
func (p *patient) clears() {
	p.t.Helper()
	testcluster.Eventually(p.t, func() error {
		if problems := p.problems(p.kind(), "--patience", "1ms"); problems != nil {
			return fmt.Errorf("it still finds %q", problems)
		}
		return nil
	})
}

func (p *patient) kind() string { return strings.Split(p.t.Name(), "/")[1] }

func (p *patient) write(files int) {
	p.t.Helper()
	for range files {
		p.files++
		p.ok(p.Client().WriteFile(p.t.Context(), fmt.Sprint("/file", p.files), []byte("data")))
	}
}

// open leaves a file open, with a pipeline.
func (p *patient) open(name string) *client.Writer {
	p.t.Helper()
	writer, err := p.Client().Create(p.t.Context(), name, client.CreateOptions{})
	p.ok(err)
	p.t.Cleanup(writer.Abort)
	_, err = io.WriteString(writer, "data")
	p.ok(err)
	p.ok(writer.Flush())
	return writer
}

// host is for a daemon of the test's own, with settings laid over the cluster's.
func (p *patient) host(on disk.Disk, settings ...map[string]string) daemon.Host {
	host := daemon.Host{Config: p.Config(), Disk: on, Clock: clock.Real{}, Log: slog.New(slog.NewTextHandler(p.t.Output(), nil))}
	for _, more := range settings {
		host.Config = host.Config.With(more)
	}
	return host
}

func (p *patient) started(running *daemon.Daemon, err error) *daemon.Daemon {
	p.t.Helper()
	p.ok(err)
	p.t.Cleanup(func() { _ = running.Close() }) // It may be cut off from the journal.
	return running
}

func TestEachFindingIsProvokedAndDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/doctor.md")
	if err != nil {
		t.Fatal(err)
	}
	if provoked := slices.Sorted(maps.Keys(provocations)); !slices.Equal(provoked, slices.Sorted(slices.Values(checkNames()))) {
		t.Fatalf("the tests provoke %v, and the checks are %v", provoked, checkNames())
	}
	for name, provoke := range provocations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(string(manual), "\n| `"+name+"` |") {
				t.Error("docs/doctor.md has no row for it")
			}
			provoke(t)
		})
	}
}

func TestTheReport(t *testing.T) {
	t.Parallel()
	p := admit(t, minicluster.Options{HA: true})
	p.write(1)
	lenient := []string{"--patience", "2m", "--slow-sync", "1m"}
	if output, status := p.doctor(lenient...); status != 0 || output != "Examined 3 NameNodes, 3 JournalNodes and 3 DataNodes: no findings.\n" {
		t.Errorf("a healthy cluster: status %d: %s", status, output)
	}
	if output, _ := p.doctor(append(lenient, "--json")...); output != `{"nameNodes":3,"journalNodes":3,"dataNodes":3,"findings":[]}`+"\n" {
		t.Errorf("as JSON: %s", output)
	}
	p.flags = []string{"-D", "tuskfs.a=1", "-D", "tuskfs.b=1"}
	const want = `misspelt-setting: there is no setting tuskfs.a
misspelt-setting: there is no setting tuskfs.b
    Correct or remove it, and restart the daemons. Until then the default applies.

Examined 3 NameNodes, 3 JournalNodes and 3 DataNodes: 2 findings.
`
	if output, status := p.doctor(lenient...); status != 1 || output != want {
		t.Errorf("status %d: %s", status, output)
	}
	if output, status := p.doctor(append(lenient, "--skip", "no-racks,misspelt-setting")...); status != 0 {
		t.Errorf("with --skip: %s", output)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	serving := func(handler http.HandlerFunc) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return "-Ddfs.namenode.http-address=" + server.Listener.Addr().String()
	}
	saying := func(body string) string {
		return serving(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	for args, want := range map[string]string{
		"--skip racks":         "want some of namenode-down",
		"--open-for 0s":        "above zero",
		"--patience soon":      "-patience",
		"everything":           "is not a flag",
		serving(http.NotFound): "404",
		saying("<html>"):       "reading /stats",
		saying("{}"):           "no TuskFS NameNode",
	} {
		if output, status := doctor(t, append([]string{"--config", t.TempDir()}, strings.Fields(args)...)...); status != 1 || !strings.Contains(output, want) {
			t.Errorf("%s: status %d, and no %q in: %s", args, status, want, output)
		}
	}
}
