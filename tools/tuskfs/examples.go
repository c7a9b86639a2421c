package main

import (
	_ "embed"
	"strings"

	"github.com/spf13/cobra"
)

// examples is one session, which a test runs from top to bottom.
//
//go:embed examples.txt
var examples string

// withExamples gives each command, and each command below it, the lines of the session that call it.
func withExamples(commands []*cobra.Command) []*cobra.Command {
	for _, command := range commands {
		call := "tuskfs " + command.CommandPath() + " "
		for line := range strings.Lines(examples) {
			if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") && strings.Contains(line+" ", call) {
				command.Example = strings.TrimPrefix(command.Example+"\n  "+line, "\n")
			}
		}
		withExamples(command.Commands())
	}
	return commands
}
