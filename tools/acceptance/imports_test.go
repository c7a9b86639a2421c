package acceptance

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module     = "github.com/tuskfs/tuskfs/"
	moduleRoot = "../.."
	natsServer = "github.com/nats-io/nats-server/"
)

// mayImport lists what each top-level folder may import from the others.
var mayImport = map[string][]string{
	"journal":     {},
	"namespace":   {},
	"blocks":      {"namespace/edit", "journal/disk", "journal/meter", "journal/clock"},
	"transfer":    {"blocks", "namespace/edit", "journal/bus", "journal/tracing", "journal/meter", "journal/disk", "journal/clock", "journal/port", "journal/share"},
	"projections": {"journal", "namespace", "blocks", "transfer"},
	"tools":       {"journal", "namespace", "blocks", "transfer", "projections"},
}

// mayLinkNATSServer keeps the server out of programs that only use a client.
var mayLinkNATSServer = []string{"journal/embedded", "journal/node", "projections/feed", "tools/bench"}

func within(folders []string, name string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

// Tests are exempt, so that they can run against the real parts above them.
func TestImportsPointOneWay(t *testing.T) {
	files := 0
	err := fs.WalkDir(os.DirFS(moduleRoot), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		files++
		top, _, _ := strings.Cut(name, "/")
		allowed, known := mayImport[top]
		if !known {
			t.Errorf("%s is outside the known folders", name)
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(moduleRoot, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			own, isOwn := strings.CutPrefix(imported, module)
			if isOwn && !within(append([]string{top}, allowed...), own) || strings.HasPrefix(imported, natsServer) && !within(mayLinkNATSServer, name) {
				t.Errorf("%s may not import %s", name, imported)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}
