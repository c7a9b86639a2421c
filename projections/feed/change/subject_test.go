package change

import (
	"slices"
	"strings"
	"testing"
)

func TestANameIsAlwaysOnePlainToken(t *testing.T) {
	deep := strings.Repeat("/d", maxSubjectDepth)
	for want, c := range map[string]Change{
		"s.create.file":                       {Op: "create", Path: "/a"},
		"s.setOwner.folder":                   {Op: "setOwner", Path: "/", Folder: true},
		"s.mkdir.day=1.a%2Eb%20%2A%3E.folder": {Op: "mkdir", Path: "/day=1/a.b *>", Folder: true},
		"s.close.%C3%B6%0D%0A%25%40%5B.file":  {Op: "close", Path: "/ö\r\n%@[/x"},
		"s.rename.b.file":                     {Op: "rename", Path: "/a/x", Dest: "/b/x", Side: To},
		"s.mkdir.a.folder":                    {Op: "mkdir", Path: "/a/" + strings.Repeat(".", maxSubjectBytes), Folder: true},
		"s.mkdir." + dotted(deep) + ".folder": {Op: "mkdir", Path: deep + "/deeper", Folder: true},
	} {
		if got := c.Subject("s"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func dotted(path string) string { return strings.ReplaceAll(path[1:], "/", ".") }

func TestFilters(t *testing.T) {
	for folder, want := range map[string][]string{
		"/":     {"s.*.>"},
		"/a/b/": {"s.*.a.b.>", "s.rename.a.folder", "s.delete.a.folder"},
	} {
		if got := Filters("s", folder); !slices.Equal(got, want) {
			t.Errorf("%s: %v", folder, got)
		}
	}
	// JetStream refuses filters that overlap.
	if got := Filters("s", strings.Repeat("/d", maxSubjectDepth+3)); len(got) != 1+2*(maxSubjectDepth-1) {
		t.Errorf("a deep folder: %v", got)
	}
}
