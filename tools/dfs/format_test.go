package dfs

import (
	"math"
	"strings"
	"testing"
)

func TestSizesAreSpelledAsInHadoop(t *testing.T) {
	for n, want := range map[int64]string{
		0: "0", 1023: "1023", 1024: "1 K", 1025: "1.0 K", 1280: "1.3 K", -1536: "-1.5 K", 1<<20 - 1: "1.0 M", 3 << 30: "3 G", math.MaxInt64: "8.0 E",
	} {
		if got := SizeText(n, 1); got != want {
			t.Errorf("%d: %q, want %q", n, got, want)
		}
	}
}

func TestModeChanges(t *testing.T) {
	for text, want := range map[string]string{
		"1750": "rwxr-x--T", "+t": "rw-r--r-T", "-w": "r--r--r--", "a+X": "rw-r--r--", "u+x,go=w": "rwx-w--w-", "a+x,u=r": "r--r-xr-x", "u+t": "rw-r--r--",
	} {
		change, err := parseModeChange(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := change(0o644, false).String(); got != want {
			t.Errorf("%s: %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"", "999", "2755", "u", "u+q", "u+r g+w"} {
		if _, err := parseModeChange(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestHelpNamesEveryOption(t *testing.T) {
	undocumented := map[string]string{"count": "s", "find": "L H", "stat": "R"}
	for _, c := range commands() {
		for name := range strings.FieldsSeq(c.syntax.switches + " " + c.syntax.valued + " " + c.syntax.anywhere) {
			if !strings.Contains(c.helpText(), "-"+name) && !listed(undocumented[c.name], name) {
				t.Errorf("the help of -%s lacks -%s", c.name, name)
			}
		}
	}
}
