package cli

import (
	"io"
	"os"

	"golang.org/x/term"
)

// IsTerminal tells whether a person is watching this output.
func IsTerminal(output io.Writer) bool {
	file, ok := output.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
