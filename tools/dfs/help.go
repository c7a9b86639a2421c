package dfs

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

func lookUpCommand(name string) (command, bool) {
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.name == name }); i >= 0 {
		return all[i], true
	}
	return command{}, false
}

func (c command) usageLine() string {
	return strings.TrimSpace(fmt.Sprintf("Usage: tuskfs dfs [generic options] -%s %s", c.name, c.usage)) + "\n"
}

func (c command) helpText() string {
	if c.replacedBy != "" {
		c.help = "An old name for " + c.replacedBy + "."
	}
	return fmt.Sprintf("-%s %s :\n  %s\n", c.name, c.usage, strings.ReplaceAll(c.help, "\n", "\n  "))
}

func overview() string {
	var text strings.Builder
	text.WriteString("Usage: tuskfs dfs [generic options] COMMAND\n")
	for _, c := range commands() {
		if c.replacedBy == "" {
			fmt.Fprintf(&text, "\t[-%s %s]\n", c.name, c.usage)
		}
	}
	text.WriteString(`
A path is /absolute, relative to your home in the cluster, hdfs://HOST:PORT/path or file:///path.
It may be a pattern with *, ?, [a-z], [!a-z] and {one,two}. -help NAME explains a command.
`)
	return text.String()
}

// explain is both -help and -usage.
func (s *shell) explain(_ context.Context, _ flags, names []string) error {
	if len(names) == 0 {
		s.printf("%s", overview())
		for _, c := range commands() {
			if s.name == "help" {
				s.printf("\n%s", c.helpText())
			}
		}
	}
	for _, name := range names {
		switch c, known := lookUpCommand(name); {
		case !known:
			return misuse("`%s': Unknown command", name)
		case s.name == "help":
			s.printf("%s", c.helpText())
		default:
			s.printf("%s", c.usageLine())
		}
	}
	return nil
}
