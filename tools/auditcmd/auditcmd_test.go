package auditcmd

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/tuskfs/tuskfs/projections/audit"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/minicluster"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const hostile = "/x\n9\tforged\x1b[2J\u009b\u202e"

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func runIn(ctx context.Context, cluster *minicluster.Cluster, out io.Writer, args ...string) error {
	return run(ctx, &cli.Env{Stdout: out, Stderr: io.Discard, Config: cluster.Config()}, args)
}

func stranger(t *testing.T, cluster *minicluster.Cluster) *client.Client {
	c, err := client.New(client.Options{NameNodes: []string{cluster.Endpoints("nn1").RPC}, User: "mallory", CallerContext: "job\t7"})
	must(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func TestAuditNeedsNoNameNode(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1})
	c, ctx := cluster.Client(), t.Context()
	roll := func() error { _, err := c.RollEdits(ctx); return err }
	must(t, c.Chmod(ctx, "/", 0o777), c.MkdirAll(ctx, "/a/b/c", 0o777), c.Mkdir(ctx, "/a/bb", 0o777), c.Mkdir(ctx, "/other", 0o777), roll(),
		c.Rename(ctx, "/other", "/a/b/new"), c.Chown(ctx, "/a", "mallory", ""), roll(), c.Rename(ctx, "/a", "/z"), c.Rename(ctx, "/z", "/a"),
		c.Mkdir(ctx, hostile, 0o777), c.RemoveAll(ctx, "/a/bb"), c.RemoveAll(ctx, "/a"), stranger(t, cluster).Mkdir(ctx, "/m", 0o700), cluster.Stop("nn1"))
	output := func(args ...string) string {
		t.Helper()
		var out strings.Builder
		must(t, runIn(ctx, cluster, &out, args...))
		if strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }) {
			t.Errorf("%v printed a control code: %q", args, out.String())
		}
		return out.String()
	}
	for args, want := range map[string]string{
		"--path /a/b/":                           "mkdir /a/b/c;rename /other/a/b/new;rename /a/z;rename /z/a;delete /a;",
		"--user mallory":                         "mkdir /m;",
		"--op setOwner,SETPERMISSION --since 1h": "setPermission /;setOwner /a;",
		"--op mkdirs --from 10":                  "mkdir " + hostile + ";mkdir /m;",
		"--until 1h":                             "",
	} {
		got := ""
		for line := range strings.Lines(output(append(strings.Fields(args), "--json")...)) {
			var e audit.Entry
			must(t, json.Unmarshal([]byte(line), &e))
			got += e.Op + " " + e.Path + e.Dest + ";"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
	all := output()
	if !regexp.MustCompile(`(?m)^\d+\t\d{4}-.*Z\tmallory\t127\.0\.0\.1\tmkdir\t/m$`).MatchString(all) || strings.Contains(all, "\n9\tforged") {
		t.Errorf("as text:\n%s", all)
	}

	must(t, cluster.Stop("jn1", "jn2", "jn3"))
	// The members' copies overlap, and any one of them may lack the last edits.
	folders, _ := filepath.Glob(filepath.Join(filepath.Dir(cluster.DataDir("jn1")), "jn?", "tuskfs"))
	if got := output(folders...); len(folders) != 3 || got != all {
		t.Errorf("from the files in %v:\n%s", folders, got)
	}
	segments, _ := filepath.Glob(filepath.Join(folders[0], "*", "edits_*"))
	if err := runIn(ctx, cluster, io.Discard, segments[0], segments[2]); err == nil || !strings.Contains(err.Error(), "no segment holds txids") {
		t.Errorf("a gap: %v", err)
	}
	must(t, os.Truncate(segments[0], 100))
	if err := runIn(ctx, cluster, io.Discard, segments[0]); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a segment cut short: %v", err)
	}
}

func TestFollowPrintsEditsAsTheyCome(t *testing.T) {
	t.Parallel()
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true})
	ctx, stop := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(runIn(ctx, cluster, writer, "--follow")) }()
	lines := bufio.NewScanner(reader)
	for i := range 3 {
		must(t, cluster.Client().Mkdir(ctx, fmt.Sprint("/", i), 0o755))
		if !lines.Scan() || !strings.HasSuffix(lines.Text(), fmt.Sprint("\tmkdir\t/", i)) {
			t.Fatalf("got %q, %v", lines.Text(), lines.Err())
		}
	}
	if stop(); lines.Scan() || lines.Err() != nil {
		t.Errorf("after the interrupt: %q, %v", lines.Text(), lines.Err())
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"--op remove": "want one of", "--path a": "starts with /", "--since soon": "soon", "--follow file": "--follow", "--nope": "nope",
	} {
		if _, err := parse(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func TestReadsAndRefusalsGoToTheAuditLog(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "audit.log")
	cluster := minicluster.New(t, minicluster.Options{DataNodes: 1, MemoryDisks: true, Settings: map[string]string{"tuskfs.namenode.audit.file": file}})
	c, ctx := stranger(t, cluster), t.Context()
	must(t, cluster.Client().WriteFile(ctx, hostile, []byte("x")))
	_, err := c.ReadFile(ctx, hostile)
	if must(t, err); c.Rename(ctx, hostile, "/größe") == nil {
		t.Fatal("the rename was allowed")
	}
	must(t, cluster.Stop("nn1"))
	text, err := os.ReadFile(file)
	must(t, err)
	const who, what = "\tugi=mallory (auth:SIMPLE)\tip=/127.0.0.1\tcmd=", "\tsrc=" + `/x\n9\tforged\u001B[2J\u009B\u202E` + "\tdst="
	for _, want := range []string{
		" INFO FSNamesystem.audit: allowed=true" + who + "open" + what + "null\tperm=null\tproto=rpc\tcallerContext=job\\t7\n",
		" INFO FSNamesystem.audit: allowed=false" + who + "rename" + what + `/gr\u00F6\u00DFe` + "\t",
	} {
		if !strings.Contains(string(text), want) || strings.Contains(string(text), "cmd=create") {
			t.Errorf("want %q, and no edit, in:\n%s", want, text)
		}
	}
}
