package glob

import (
	"slices"
	"strings"
	"testing"
)

func TestPatternsMatchAsHadoopsDo(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{"part-*", "part- part-0", "part xpart-0"},
		{"gr?ße", "größe", "grße"},
		{"[a-c]", "a b c", "d -"},
		{"[!a-c]", "d !", "a"},
		{"[^a]", "b", "a"},
		{"[-a][a-]", "-a a-", "ba"},
		{"{a,b{c,d}}e", "ae bce bde", "be e"},
		{"a{,x}", "a ax", "axx"},
		{"{a/b,c}", "a/b c", "a"},
		{`a\*\{`, "a*{", "ab{"},
		{`\[!a]`, "[!a]", "b"},
		{"a,b}+(.)", "a,b}+(.)", "a"},
	} {
		flat, err := Expand(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range strings.Fields(c.matches + " " + c.misses) {
			got := slices.ContainsFunc(flat, func(p string) bool { return Match(p, name) })
			if want := slices.Contains(strings.Fields(c.matches), name); got != want {
				t.Errorf("%s on %s: %t, want %t", c.pattern, name, got, want)
			}
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{"[a", "x{a,b", `a\`, "{a,[}", strings.Repeat("{a,b}", 40)} {
		if _, err := Expand(pattern); err == nil || !strings.HasPrefix(err.Error(), "Illegal file pattern") {
			t.Errorf("%s: %v", pattern, err)
		}
	}
}

func TestLiteralDropsEscapes(t *testing.T) {
	if name, ok := Literal(`a\*b\\`); !ok || name != `a*b\` {
		t.Errorf("got %q, %t", name, ok)
	}
	if _, ok := Literal(`a\\*`); ok {
		t.Error("a wildcard after an escaped backslash was taken for a letter")
	}
}
