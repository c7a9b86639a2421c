package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var settingRow = regexp.MustCompile("(?m)^\\| `([a-z][\\w.-]*)` \\| (?:`([^`]*)`)?[^|]*\\|")

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := map[string]string{}
	for _, row := range settingRow.FindAllStringSubmatch(string(manual), -1) {
		if !strings.HasSuffix(row[1], ".NAMESERVICE") {
			listed[row[1]] = row[2]
		}
	}
	for key, fallback := range defaults() {
		suffixed := strings.HasSuffix(key, ".") || strings.HasSuffix(key, defaultRPCAddress)
		if documented, ok := listed[key]; !suffixed && key != "user.name" && (!ok || documented != fallback && fallback != "") {
			t.Errorf("docs/settings.md needs the row: | `%s` | `%s` | … |", key, fallback)
		}
		delete(listed, key)
	}
	for key := range listed {
		t.Errorf("docs/settings.md lists %s, which nothing in defaults() reads", key)
	}
}

var keyLiteral = regexp.MustCompile(`"((?:tuskfs|dfs|fs|hadoop|net|io|ipc)\.[\w.-]*\w)"`)

// A mapping that defaults() left out would escape the test above, and its settings would count as misspelt.
func TestDefaultsRunsEveryMapping(t *testing.T) {
	known := New(nil).knownKeys()
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(file, "_test.go") || file == "layout.go" { // That one also writes keys for other programs.
			continue
		}
		for _, literal := range keyLiteral.FindAllStringSubmatch(string(source), -1) {
			if !slices.Contains(known, literal[1]) {
				t.Errorf("%s has the key %s, which nothing in defaults() reads", file, literal[1])
			}
		}
	}
}

func TestGetOrDefault(t *testing.T) {
	c := New(map[string]string{"dfs.replication": "2", "hadoop.tmp.dir": "/t"})
	for key, want := range map[string]string{
		"dfs.replication": "2", "dfs.block.size": "134217728", "dfs.heartbeat.interval": "3", "dfs.namenode.name.dir": "/t/dfs/name", "dfs.hosts": "",
	} {
		if got, found, err := c.GetOrDefault(key); got != want || found != (want != "") || err != nil {
			t.Errorf("%s: got %q, %t, %v, want %q", key, got, found, err, want)
		}
	}
}

func TestReloadSeesChangedFilesAndKeepsFlags(t *testing.T) {
	dir := siteFolder(t, map[string]string{coreSite: site(property("a", "old"))})
	c, err := Load(Sources{Dir: dir, Overrides: map[string]string{"b": "flag"}})
	if err != nil {
		t.Fatal(err)
	}
	if err := New(map[string]string{"a": "new", "b": "file"}).WriteSite(dir); err != nil {
		t.Fatal(err)
	}
	if c, err = c.reload(); err != nil || c.values["a"] != "new" || c.values["b"] != "flag" {
		t.Errorf("got %v, %v", c, err)
	}
}

func TestSecurityThatWeLackStopsADaemon(t *testing.T) {
	harmless := New(map[string]string{"hadoop.security.authentication": "Simple", "ha.zookeeper.quorum": "zk:2181", "dfs.http.policy": "HTTP_ONLY"})
	if err := harmless.CheckServed(); err != nil {
		t.Error(err)
	}
	for _, setting := range unserved {
		wantComplaint(t, harmless.With(map[string]string{setting.key: "true"}).CheckServed(), setting.key, "unsupported")
	}
}
