package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/config"
)

const genericHelp = `
Options that come before the others:
  -D KEY=VALUE   change one setting
  -conf FILE     read more settings from FILE
  -fs URI        use this file system, such as hdfs://host:8020
  --config DIR   read the site files from DIR instead of $HADOOP_CONF_DIR
`

// Hadoop makes a command with the single-dash flags of `hdfs`. It takes the generic options off the front of the
// arguments, loads the settings, and leaves the rest to run. The help is printed for `--help` and `tuskfs help NAME`.
func Hadoop(name, summary, help string, run func(ctx context.Context, env *Env, args []string) error) *cobra.Command {
	command := &cobra.Command{
		Use:                name,
		Short:              summary,
		DisableFlagParsing: true,
		ValidArgsFunction: func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return completeFlags(help+genericHelp, typed)
		},
		RunE: func(command *cobra.Command, args []string) error {
			sources, args, err := genericOptions(args)
			if err != nil {
				return err
			}
			if len(args) > 0 && args[0] == "--help" {
				return command.Help()
			}
			settings, err := config.Load(sources)
			if err != nil {
				return err
			}
			env := &Env{Stdin: command.InOrStdin(), Stdout: command.OutOrStdout(), Stderr: command.ErrOrStderr(), Config: settings}
			return run(command.Context(), env, args)
		},
	}
	command.SetHelpFunc(func(command *cobra.Command, _ []string) {
		fmt.Fprintf(command.OutOrStdout(), "%s\n\n%s\n%s\nExamples:\n%s\n", summary, strings.TrimSpace(help), genericHelp, command.Example)
	})
	return command
}

// genericOptions stops at the first argument that is not one, as Hadoop does: later ones may be file names.
func genericOptions(args []string) (sources config.Sources, rest []string, err error) {
	var definitions []string
	for len(args) > 0 {
		if definition, ok := strings.CutPrefix(args[0], "-D"); ok && definition != "" {
			definitions, args = append(definitions, definition), args[1:]
			continue
		}
		if !slices.Contains([]string{"-D", "-conf", "-fs", "--config"}, args[0]) {
			break
		}
		if len(args) == 1 {
			return sources, nil, fmt.Errorf("%s needs a value", args[0])
		}
		switch value := args[1]; args[0] {
		case "-D":
			definitions = append(definitions, value)
		case "-conf":
			sources.Files = append(sources.Files, value)
		case "-fs":
			sources.FS = value
		case "--config":
			sources.Dir = value
		}
		args = args[2:]
	}
	sources.Overrides, err = Definitions(definitions)
	return sources, args, err
}

// Definitions reads the values of -D flags.
func Definitions(definitions []string) (map[string]string, error) {
	settings := map[string]string{}
	for _, definition := range definitions {
		key, value, ok := strings.Cut(definition, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return nil, fmt.Errorf("-D %s: want KEY=VALUE", definition)
		}
		settings[key] = value
	}
	return settings, nil
}
