// Package admin holds the operator's commands that `hdfs` has too, with its flags, output and exit statuses.
package admin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/dfs"
)

// failure is Java's exit status -1.
const failure = cli.Exit(255)

// Commands returns the family.
func Commands() []*cobra.Command {
	return append(snapshotCommands(),
		dfsadmin().command(), haadmin().command(), getconf().command(), debug().command(),
		cli.Hadoop("fsck", "Check the files below a path", fsckHelp, fsck),
		cli.Hadoop("secondarynamenode", "Explain why none is needed", noSecondary, secondaryNameNode),
		single("undelete", "Bring back what was deleted or overwritten", undeleteHelp, undelete),
	)
}

const noSecondary = `TuskFS needs no Secondary NameNode. A standby takes the checkpoints if one is up, and otherwise the active
takes them, without a pause. To take one now, run: tuskfs dfsadmin -saveNamespace`

func secondaryNameNode(_ context.Context, env *cli.Env, _ []string) error {
	fmt.Fprintln(env.Stderr, noSecondary)
	return cli.Exit(1)
}

// A tool is a command whose first argument picks one of its verbs.
type tool struct {
	name, summary string
	verbs         []verb
	unsupported   []string // Verbs that only Apache HDFS has.
	failure       cli.Exit
	// before takes the tool's own options off the front of the arguments.
	before func(*session, []string) ([]string, error)
}

type verb struct {
	name        string
	operands    string
	least, most int // How many arguments it takes.
	help        string
	run         func(ctx context.Context, s *session, args []string) error
}

const unlimited = 1 << 30

// A usageError is a mistake in the command line, so the verb's usage follows it.
type usageError struct{ error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func (v verb) synopsis() string { return strings.TrimSpace(v.name + " " + v.operands) }

func (t tool) help(verbs ...verb) string {
	var text strings.Builder
	for _, v := range verbs {
		fmt.Fprintf(&text, "tuskfs %s %s\n    %s\n", t.name, v.synopsis(), v.help)
	}
	return text.String()
}

func (t tool) command() *cobra.Command {
	usages := map[string]string{}
	for _, v := range t.verbs {
		usages[v.name] = v.operands
	}
	return cli.Verbs(cli.Hadoop(t.name, t.summary, t.help(t.verbs...), func(ctx context.Context, env *cli.Env, args []string) error {
		s := &session{Env: env}
		defer s.close()
		label, usage, err := t.dispatch(ctx, s, args)
		if _, said := errors.AsType[cli.Exit](err); said || err == nil {
			return err
		}
		fmt.Fprintf(env.Stderr, "%s: %s\n", label, dfs.Describe(err))
		if _, misused := errors.AsType[usageError](err); misused {
			fmt.Fprintf(env.Stderr, "Usage:\n%s", t.help(usage...))
		}
		return t.failure
	}), usages)
}

// dispatch also returns the word that a failure's line starts with, and the verbs whose usage would help.
func (t tool) dispatch(ctx context.Context, s *session, args []string) (label string, usage []verb, err error) {
	if t.before != nil {
		if args, err = t.before(s, args); err != nil {
			return t.name, t.verbs, err
		}
	}
	if len(args) == 0 {
		return t.name, t.verbs, misuse("Missing command")
	}
	wantsHelp := args[0] == "-help"
	if wantsHelp && len(args) == 1 {
		s.printf("%s", t.help(t.verbs...))
		return t.name, nil, nil
	} else if wantsHelp {
		args = args[1:]
	}
	label = strings.TrimPrefix(args[0], "-")
	at := slices.IndexFunc(t.verbs, func(v verb) bool { return strings.EqualFold(strings.TrimPrefix(v.name, "-"), label) })
	switch {
	case slices.Contains(t.unsupported, label):
		return label, nil, errors.New("TuskFS does not support this command")
	case at < 0:
		return label, t.verbs, misuse("Unknown command")
	}
	v, args := t.verbs[at], args[1:]
	switch {
	case wantsHelp:
		s.printf("%s", t.help(v))
	case len(args) < v.least || len(args) > v.most:
		err = misuse("incorrect number of arguments")
	default:
		err = v.run(ctx, s, args)
	}
	return label, []verb{v}, err
}

// arguments are what is left of a command line, as options are taken out of it.
type arguments []string

// flag takes out an option. Like Hadoop's parsers it accepts a second dash, and ignores case.
func (a *arguments) flag(name string) bool {
	before := len(*a)
	*a = slices.DeleteFunc(slices.Clone(*a), isOption(name))
	return len(*a) < before
}

// value takes out an option and the argument after it.
func (a *arguments) value(name, fallback string) (string, error) {
	at := slices.IndexFunc(*a, isOption(name))
	if at < 0 {
		return fallback, nil
	}
	if at == len(*a)-1 {
		return "", misuse("option %s requires 1 argument.", name)
	}
	value := (*a)[at+1]
	*a = slices.Delete(slices.Clone(*a), at, at+2)
	return value, nil
}

func isOption(name string) func(string) bool {
	return func(arg string) bool { return strings.EqualFold(arg, name) || strings.EqualFold(arg, "-"+name) }
}

// exactly fails unless n arguments are left, none of them an option.
func (a arguments) exactly(n int) error {
	if at := slices.IndexFunc(a, func(arg string) bool { return strings.HasPrefix(arg, "-") }); at >= 0 {
		return misuse("Illegal option %s", a[at])
	}
	if len(a) != n {
		return misuse("incorrect number of arguments")
	}
	return nil
}

// confirm asks until it gets a yes or a no. The end of the input is a no, and so is Ctrl-C.
func confirm(ctx context.Context, in io.Reader, out io.Writer, question string) bool {
	answer := make(chan bool, 1)
	fmt.Fprintf(out, "%s (Y or N) ", question)
	go func() {
		defer close(answer)
		for lines := bufio.NewScanner(in); lines.Scan(); fmt.Fprint(out, "Please answer Y or N: ") {
			switch strings.ToLower(strings.TrimSpace(lines.Text())) {
			case "y", "yes":
				answer <- true
				return
			case "n", "no":
				return
			}
		}
	}()
	select {
	case yes := <-answer:
		return yes
	case <-ctx.Done():
		return false
	}
}
