package cli

import (
	"flag"
	"fmt"
	"io"
)

// ParseFlags parses flags that may stand before, between and after the other arguments, and returns those.
func ParseFlags(flags *flag.FlagSet, args []string) (others []string, err error) {
	flags.SetOutput(io.Discard)
	for {
		if err := flags.Parse(args); err != nil {
			return nil, fmt.Errorf("%w; see tuskfs %s --help", err, flags.Name())
		}
		if flags.NArg() == 0 {
			return others, nil
		}
		others, args = append(others, flags.Arg(0)), flags.Args()[1:]
	}
}
