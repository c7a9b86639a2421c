//go:build !race

package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each rule is broken by editing the product's source in a build overlay, so
// the product carries no switch for it. In an edit, BROKEN is true for that rule alone.
var rules = []struct{ name, file, sound, edited, caughtAs string }{
	{
		"a commit needs a majority", "../protocol/peer.go",
		"return held[len(held)-w.majority]", "if BROKEN { return held[len(held)-1] }; return held[len(held)-w.majority]",
		"history changed",
	},
	{
		"a member syncs before it acknowledges", "../../segment/writer.go",
		"return w.file.Datasync()", "if BROKEN { return nil }; return w.file.Datasync()",
		"history changed",
	},
	{
		"a member refuses an older epoch", "../member/log.go",
		`refused := l.gate.check(r); refused != ""`, `refused := l.gate.check(r); refused != "" && !(BROKEN && refused == protocol.Fenced)`,
		"history changed|fenced writer",
	},
	{
		"recovery takes the longest copy", "../protocol/election.go",
		"cmp.Compare(votedLast(a), votedLast(b))", "cmp.Compare(votedLast(a), votedLast(b)) * map[bool]int{false: 1, true: -1}[BROKEN]",
		"history changed",
	},
	{
		"a wiped member does not vote", "../member/host.go",
		"r.Op == protocol.OpCreate}", "r.Op == protocol.OpCreate || BROKEN}",
		"history changed",
	},
	{
		"tailers get committed records only", "../member/read.go",
		"to = s.committed\n", "if !BROKEN { to = s.committed }\n",
		"history changed|fenced writer",
	},
	{
		"a commit notice covers its own segment and epoch only", "../member/store.go",
		"if s.open != nil && s.newest().Same(of) {", "if s.open != nil && (BROKEN || s.newest().Same(of)) {",
		"history changed|fenced writer",
	},
	{
		"recovery prefers the higher epoch", "../protocol/election.go",
		"cmp.Compare(rank(a), rank(b))", "map[bool]int{false: cmp.Compare(rank(a), rank(b))}[BROKEN]",
		"history changed",
	},
	{
		"recovery heeds an accepted decision", "../protocol/election.go",
		"p.vote = *vote", "if p.vote = *vote; BROKEN { p.vote.Accepted = nil }",
		"history changed|no progress",
	},
	{
		"no epoch is granted while a lease runs", "../member/gate.go",
		"until.After(g.leaseUntil) {", "until.After(g.leaseUntil) && !BROKEN {",
		"two leases",
	},
}

func TestEachBrokenRuleIsCaught(t *testing.T) {
	binary := buildBreakable(t)
	for _, rule := range rules {
		t.Run(rule.name, func(t *testing.T) {
			t.Parallel()
			run := exec.CommandContext(t.Context(), binary, "-test.run=TestSeeds", "-seeds=1000", "-catch="+rule.caughtAs)
			run.Env = append(os.Environ(), "BROKEN_RULE="+rule.name, "GOMAXPROCS=1")
			out, _ := run.CombinedOutput() // It should fail.
			found := regexp.MustCompile(`violation: .*(` + rule.caughtAs + `).*`).Find(out)
			if found == nil {
				t.Fatalf("not caught as %q:\n%s", rule.caughtAs, out)
			}
			t.Logf("%s", found)
		})
	}
}

func buildBreakable(t *testing.T) (binary string) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	overlay := map[string]string{}
	for i, rule := range rules {
		source, err := os.ReadFile(cmp.Or(overlay[rule.file], rule.file))
		check(err)
		if strings.Count(string(source), rule.sound) != 1 {
			t.Fatalf("%s must hold %q once", rule.file, rule.sound)
		}
		flag := fmt.Sprint("broken", i)
		edited := strings.Replace(string(source), rule.sound, strings.ReplaceAll(rule.edited, "BROKEN", flag), 1)
		edited = strings.Replace(edited, "import (", fmt.Sprintf(`import ( os%d "os";`, i), 1)
		edited += fmt.Sprintf("var %s = os%d.Getenv(%q) == %q\n", flag, i, "BROKEN_RULE", rule.name)
		overlay[rule.file] = filepath.Join(dir, flag+".go")
		check(os.WriteFile(overlay[rule.file], []byte(edited), 0o600))
	}
	description, err := json.Marshal(map[string]any{"Replace": overlay})
	check(err)
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "simulation.exe")
	check(os.WriteFile(overlayFile, description, 0o600))
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlayFile, "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}
