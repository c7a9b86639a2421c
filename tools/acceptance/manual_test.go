package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var localLink = regexp.MustCompile(`\]\(([\w./@-]+)(?:#[\w-]+)?\)`)

func TestTheReadingOrderHasEveryPageAndNoLinkIsBroken(t *testing.T) {
	order, err := os.ReadFile("../../docs/README.md")
	noError(t, err)
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md") {
		if name := filepath.Base(page); name != "README.md" && !strings.Contains(string(order), "("+name+")") {
			t.Errorf("docs/README.md needs a link to %s", name)
		}
		text, err := os.ReadFile(page)
		noError(t, err)
		for _, link := range localLink.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
