//go:build compat

package compat

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// Hadoop's file system contract tests, unchanged.
func TestContract(t *testing.T) {
	t.Parallel()
	const contractTests = 275 // Those that run, and pass, on Apache HDFS.
	cluster := testcluster.Start(t, testcluster.Options{Settings: map[string]string{
		"dfs.blocksize": "1024", "dfs.namenode.fs-limits.min-block-size": "0",
	}})
	reports := t.TempDir()
	result := testcluster.Spawn(t, java(t, cluster.ConfDir(), "org.junit.platform.console.ConsoleLauncher", "execute", "--details=none",
		"--reports-dir="+reports, "--select-package=org.apache.hadoop.fs.contract.hdfs", "--include-classname=.*TestHDFSContract.*")).WaitLong()
	text, err := os.ReadFile(filepath.Join(reports, "TEST-junit-jupiter.xml"))
	if err != nil {
		t.Fatal(err, result)
	}
	var report struct {
		Cases []struct {
			Class    string    `xml:"classname,attr"`
			Name     string    `xml:"name,attr"`
			Failures []string  `xml:"failure"`
			Errors   []string  `xml:"error"`
			Skipped  *struct{} `xml:"skipped"`
		} `xml:"testcase"`
	}
	if err := xml.Unmarshal(text, &report); err != nil {
		t.Fatal(err)
	}
	passed := 0
	for _, test := range report.Cases {
		if faults := slices.Concat(test.Failures, test.Errors); len(faults) > 0 {
			t.Errorf("%s.%s: %.800s", test.Class, test.Name, faults[0])
		} else if test.Skipped == nil {
			passed++
		}
	}
	if passed != contractTests {
		t.Errorf("%d tests passed, want %d", passed, contractTests)
	}
}

// excuse names cases of testHDFSConf.xml that may fail, and why.
type excuse struct {
	first, last int
	why         string
}

var shellExcuses = []excuse{
	{612, 612, "it fails on Apache HDFS too"},
	{629, 629, "it fails on Apache HDFS too"},
	{624, 624, "a checkpoint needs no safe mode here"},
	{646, 647, "there is no balancer, and no upgrade to finalize"},
}

// Hadoop's recorded shell cases, through its shell and through ours.
func TestShellCases(t *testing.T) {
	t.Parallel()
	t.Run("stock", func(t *testing.T) { shellCases(t, "stock", shellExcuses) })
	t.Run("tuskfs", func(t *testing.T) {
		shellCases(t, testcluster.Binary(t), append([]excuse{{593, 603, "our help text is our own"}}, shellExcuses...))
	})
}

var caseOutcome = regexp.MustCompile(`(?m)^(pass|FAIL) (\S+) .*(?:\n    .*)*`)

func shellCases(t *testing.T, program string, excuses []excuse) {
	t.Parallel()
	const recordedCases = 722
	cluster := testcluster.Start(t, testcluster.Options{Settings: map[string]string{
		"dfs.replication": "1", "dfs.namenode.posix.acl.inheritance.enabled": "false", "dfs.namenode.fs-limits.min-block-size": "0",
	}})
	// Some cases write beside their data, so each run needs a copy of its own.
	data := t.TempDir()
	if err := os.CopyFS(data, os.DirFS(filepath.Join(installed(t, hadoopHome), "sources"))); err != nil {
		t.Fatal(err)
	}
	command := java(t, cluster.ConfDir(), "ShellCases", data, program, "",
		"testHDFSConf.xml", "testAclCLI.xml", "testXAttrConf.xml")
	command.Env = append(command.Env, "HADOOP_CONF_DIR="+cluster.ConfDir())
	var output strings.Builder
	command.Stdout = &output
	testcluster.Spawn(t, command).WaitLong().Must(t)

	excused := map[string]string{}
	for _, excuse := range excuses {
		for number := excuse.first; number <= excuse.last; number++ {
			excused[fmt.Sprint("testHDFSConf.xml#", number)] = excuse.why
		}
	}
	outcomes := caseOutcome.FindAllStringSubmatch(output.String(), -1)
	for _, outcome := range outcomes {
		if failed, why := outcome[1] == "FAIL", excused[outcome[2]]; failed && why != "" {
			t.Logf("%s fails, as %s", outcome[2], why)
		} else if failed {
			t.Error(outcome[0])
		}
	}
	if len(outcomes) != recordedCases {
		t.Errorf("%d cases ran, want %d", len(outcomes), recordedCases)
	}
}
