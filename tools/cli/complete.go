package cli

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var flagWord = regexp.MustCompile(`(?:^|[\s\[{|])(--?[A-Za-z][A-Za-z-]*)`)

// Verbs makes the shell complete a Hadoop command's first word from the keys of usages, and then the flags in that verb's usage.
func Verbs(command *cobra.Command, usages map[string]string) *cobra.Command {
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		for _, arg := range args {
			if usage, ok := usages[arg]; ok {
				return completeFlags(usage, typed)
			}
		}
		return startingWith(typed, slices.Collect(maps.Keys(usages))), cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

// completeFlags offers the flags that a usage names, or leaves the shell to offer files.
func completeFlags(usage, typed string) ([]string, cobra.ShellCompDirective) {
	if !strings.HasPrefix(typed, "-") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var flags []string
	for _, match := range flagWord.FindAllStringSubmatch(usage, -1) {
		flags = append(flags, match[1])
	}
	return startingWith(typed, flags), cobra.ShellCompDirectiveNoFileComp
}

func startingWith(typed string, words []string) []string {
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return !strings.HasPrefix(word, typed) })
}
