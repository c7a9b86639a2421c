// Package cli gives the binary's commands one shape. A family of commands is a package with one function,
// `Commands() []*cobra.Command`, which main mounts. Those that `hdfs` also has are built with Hadoop.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/config"
)

// Env is what a command may use of its process.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Config         *config.Config
}

// Exit is an error that ends the process with this status and prints nothing: the command has said what went wrong.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const firstSteps = `  tuskfs up --temp &
  tuskfs dfs -put README.md /
  tuskfs help dfs`

// Main runs the command that args name, and returns the process's exit status.
// Any error but an Exit is printed after the command's name, and gives status 1.
func Main(ctx context.Context, commands []*cobra.Command, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "tuskfs",
		Short:         "TuskFS is a file system for Hadoop's clients, in one binary.",
		Example:       firstSteps,
		Version:       Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate(versionLine())
	root.AddCommand(commands...)
	root.AddCommand(versionCommand())
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Cobra would add these two later, without examples. The first takes its output from the root now.
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for name, example := range map[string]string{"completion": "  source <(tuskfs completion bash)", "help": "  tuskfs help journal tail"} {
		if command, _, err := root.Find([]string{name}); err == nil {
			command.Example = example
		}
	}
	command, err := root.ExecuteContextC(ctx)
	if exit, ok := errors.AsType[Exit](err); ok {
		return int(exit)
	}
	if err != nil {
		fmt.Fprintf(stderr, "%s: %v\n", command.CommandPath(), err)
		return 1
	}
	return 0
}
