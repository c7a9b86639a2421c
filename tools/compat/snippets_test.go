//go:build compat

package compat

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

var snippet = regexp.MustCompile("(?ms)^## ([^\n]+)\n.*?^```(\\w+)\n(.*?)^```")

// The snippets of the manual run as printed, but for the ports.
func TestSnippets(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/clients.md")
	snippets := snippet.FindAllStringSubmatch(string(manual), -1)
	if err != nil || len(snippets) == 0 || len(snippets) != strings.Count(string(manual), "\n## ") {
		t.Fatalf("found %d snippets, want one for each heading: %v", len(snippets), err)
	}
	cluster := testcluster.Start(t, testcluster.Options{})
	_, rpc, _ := net.SplitHostPort(cluster.Endpoints("nn1").RPC)
	_, web, _ := net.SplitHostPort(cluster.Endpoints("nn1").HTTP)
	ports := strings.NewReplacer("8020", rpc, "9870", web)
	for _, found := range snippets {
		t.Run(found[1], func(t *testing.T) {
			command := snippetCommand(t, found[2], ports.Replace(found[3]))
			want := "hello\n"
			if command.Args[1] == "test" {
				want = "ok"
			}
			if got := testcluster.Run(t, command).Must(t); !strings.HasPrefix(got, want) {
				t.Errorf("it printed %q, want %q", got, want)
			}
		})
	}
}

func snippetCommand(t *testing.T, language, code string) *exec.Cmd {
	dir := t.TempDir()
	save := func(name string) string {
		file := filepath.Join(dir, name)
		if err := os.WriteFile(file, []byte(code), 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	var command *exec.Cmd
	switch {
	case language == "java":
		return java(t, dir, save("Hello.java"))
	case language == "go" && strings.HasPrefix(code, "package main"):
		return exec.Command("go", "run", save("main.go"))
	case language == "go":
		return exec.Command("go", "test", save("hello_test.go"))
	case language == "python":
		command = exec.Command(python(t, "requirements.txt"), save("hello.py"))
	default:
		command = exec.Command(language, "-e", save("hello.sh"))
	}
	tuskfs := testcluster.Command(t)
	command.Dir = dir
	command.Env = tuskfs.Env
	command.Env = append(command.Env, "PATH="+filepath.Dir(tuskfs.Path)+string(os.PathListSeparator)+os.Getenv("PATH"),
		"PYSPARK_PYTHON="+command.Path, "SPARK_LOCAL_IP=127.0.0.1", "RCLONE_CONFIG="+os.DevNull, "no_proxy=127.0.0.1,localhost")
	return command
}
