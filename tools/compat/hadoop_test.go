//go:build compat

package compat

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
)

// stockCommands are the classes behind Apache's `hdfs` script.
var stockCommands = map[string]string{
	"dfs":      "org.apache.hadoop.fs.FsShell",
	"dfsadmin": "org.apache.hadoop.hdfs.tools.DFSAdmin",
	"haadmin":  "org.apache.hadoop.hdfs.tools.DFSHAAdmin",
	"fsck":     "org.apache.hadoop.hdfs.tools.DFSck",
	"debug":    "org.apache.hadoop.hdfs.tools.DebugAdmin",
	"getconf":  "org.apache.hadoop.hdfs.tools.GetConf",
}

// hdfs runs one of Apache's commands, such as `dfs -ls /`, on the site files in confDir.
func hdfs(t testing.TB, confDir, command string, args ...string) testcluster.Result {
	t.Helper()
	return testcluster.Run(t, java(t, confDir, stockCommands[command], args...))
}

// java prepares a run of a class of Hadoop's, or of the java folder, on the site files in confDir.
func java(t testing.TB, confDir, class string, args ...string) *exec.Cmd {
	t.Helper()
	home := installed(t, hadoopHome)
	classPath := []string{confDir, installed(t, ownClasses), filepath.Join(home, "lib", "*")}
	command := exec.Command("java", append([]string{
		"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", // These programs are short, so a quick start matters most.
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-opens=java.base/java.io=ALL-UNNAMED",
		"-Djava.net.preferIPv4Stack=true", "-cp", strings.Join(classPath, string(os.PathListSeparator)), class,
	}, args...)...)
	command.Dir = t.TempDir()
	command.Env = append(testcluster.Environ(), "LC_ALL=C.UTF-8")
	return command
}

func installed(t testing.TB, install func() (string, error)) string {
	t.Helper()
	dir, err := install()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// hadoopHome holds the jars in lib, and the data of Hadoop's tests in sources.
var hadoopHome = sync.OnceValues(func() (string, error) {
	return cached("hadoop", []string{"pom.xml"}, func(dir string) error {
		lib := filepath.Join(dir, "lib")
		if err := tool("mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory="+lib); err != nil {
			return err
		}
		jars, err := fs.Glob(os.DirFS(lib), "*-test-sources.jar")
		if err != nil || len(jars) != 1 {
			return errors.Join(err, fmt.Errorf("want one jar of test sources, and Maven gave %q", jars))
		}
		sources, err := zip.OpenReader(filepath.Join(lib, jars[0]))
		if err != nil {
			return err
		}
		return errors.Join(os.CopyFS(filepath.Join(dir, "sources"), sources), sources.Close(), os.Remove(filepath.Join(lib, jars[0])))
	})
})

// ownClasses holds the java folder, compiled, and the resources that it needs.
var ownClasses = sync.OnceValues(func() (string, error) {
	home, err := hadoopHome()
	if err != nil {
		return "", err
	}
	programs, err := filepath.Glob("java/*.java")
	if err != nil {
		return "", err
	}
	return cached("classes", append([]string{"pom.xml", "java/log4j.properties"}, programs...), func(dir string) error {
		return errors.Join(
			os.CopyFS(dir, os.DirFS("java")),
			os.CopyFS(filepath.Join(dir, "contract"), os.DirFS(filepath.Join(home, "sources", "contract"))),
			tool("javac", append([]string{"-nowarn", "-proc:none", "-cp", filepath.Join(home, "lib", "*"), "-d", dir}, programs...)...))
	})
})

// cached returns a folder in the user's cache that fill has filled for this content of the inputs.
func cached(name string, inputs []string, fill func(dir string) error) (string, error) {
	digest := sha256.New()
	for _, input := range inputs {
		content, err := os.ReadFile(input)
		if err != nil {
			return "", err
		}
		digest.Write(content)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "tuskfs-compat", fmt.Sprintf("%s-%.6x", name, digest.Sum(nil)))
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir + ".done"); err == nil {
		return dir, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(dir+".done", nil, 0o644)
}

// tool runs an installer.
func tool(name string, args ...string) error {
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}
