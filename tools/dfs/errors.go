package dfs

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tuskfs/tuskfs/transfer/client"
)

// Scripts match on these texts, so they are Hadoop's.
var (
	errNotFound    = errors.New("No such file or directory")
	errExists      = errors.New("File exists")
	errIsDirectory = errors.New("Is a directory")
	errNotDir      = errors.New("Is not a directory")
)

// A usageError is a mistake in the command line. It ends the command, with the usage and status 255.
type usageError string

func (e usageError) Error() string { return string(e) }

func misuse(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

func pathError(name string, cause error) error { return fmt.Errorf("`%s': %w", name, cause) }

// Describe gives a failure's one line: of several joined, the first. A server's message names the path itself.
func Describe(err error) string {
	switch wrapper := err.(type) { //nolint:errorlint // Only the outermost wrappers are dropped.
	case interface{ Unwrap() []error }:
		if first := wrapper.Unwrap()[0]; strings.HasPrefix(err.Error()+"\n", first.Error()+"\n") {
			return Describe(first)
		}
	case *fs.PathError:
		if remote, ok := errors.AsType[*client.RemoteError](wrapper); ok {
			err = remote
		}
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
