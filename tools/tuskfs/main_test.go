package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

func run(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := cli.Main(t.Context(), commands(), args, strings.NewReader("hello\n"), &stdout, &stderr); status != 0 {
		t.Fatalf("tuskfs %s: status %d\n%s%s", strings.Join(args, " "), status, &stdout, &stderr)
	}
	return stdout.String()
}

func paths(commands []*cobra.Command) (all []string) {
	for _, command := range commands {
		all = append(append(all, command.CommandPath()), paths(command.Commands())...)
	}
	return all
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	for _, path := range append(paths(commands()), "", "version", "completion", "help") {
		_, shown, _ := strings.Cut(run(t, strings.Fields(path+" --help")...), "\nExamples:\n")
		if shown, _, _ = strings.Cut(shown, "\n\n"); !strings.Contains(shown, "tuskfs "+path) {
			t.Errorf("examples.txt needs a line that runs tuskfs %s", path)
		}
	}
}

func TestTheExamplesRun(t *testing.T) {
	cluster := minicluster.New(t, minicluster.Options{HA: true})
	t.Setenv("HADOOP_CONF_DIR", cluster.ConfDir())
	t.Chdir(t.TempDir())
	if err := os.WriteFile("orders.csv", []byte("1,tea\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	asHere := strings.NewReplacer("'", "", "a:8485", cluster.Endpoints("jn1").RPC, "b:8485", cluster.Endpoints("jn2").RPC, "c:8485", cluster.Endpoints("jn3").RPC)
	session, _, _ := strings.Cut(examples, "\n\n")
	for _, line := range strings.Split(session, "\n")[1:] {
		_, args, _ := strings.Cut(asHere.Replace(line), "tuskfs ")
		run(t, strings.Fields(args)...)
	}
}

func TestVersion(t *testing.T) {
	line := run(t, "version")
	if !regexp.MustCompile(`^tuskfs \S+ \w+/\w+ go1\.\d+.*\n$`).MatchString(line) || run(t, "--version") != line {
		t.Errorf("version printed %q, and --version %q", line, run(t, "--version"))
	}
}

func TestCompletion(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if script := run(t, "completion", shell); !strings.Contains(script, cobra.ShellCompRequestCmd) {
			t.Errorf("the script for %s never asks the binary:\n%s", shell, script)
		}
	}
	for typed, want := range map[string][]string{
		"datan":                {"datanode"},
		"journal ta":           {"tail"},
		"up --data":            {"--datanodes"},
		"dfs -ch":              {"-checksum", "-chgrp", "-chmod", "-chown"},
		"dfs -D a=b -rm -s":    {"-safely", "-skipTrash"},
		"dfs -put REA":         nil,
		"dfsadmin -safe":       {"-safemode"},
		"dfsadmin -report -de": {"-dead", "-decommissioning"},
		"namenode -boot":       {"-bootstrapStandby"},
		"fsck / -l":            {"-list-corruptfileblocks", "-locations"},
	} {
		offered := strings.Fields(run(t, append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Fields(typed)...)...))
		if offered = offered[:len(offered)-1]; !slices.Equal(offered, want) { // The last line is for the shell.
			t.Errorf("%s: offered %q, want %q", typed, offered, want)
		}
	}
}
