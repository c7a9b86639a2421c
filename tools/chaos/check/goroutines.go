package check

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// spareGoroutines is how many more may run one function than did in any daemon of that kind at the start. It allows
// for what comes and goes, such as a checkpoint or an idle connection.
const spareGoroutines = 3

// A census counts goroutines by the function that they were started on.
type census map[string]int

// takeCensus reads a goroutine profile's text: for each stack a count, and its frames from the innermost outwards.
func takeCensus(stacks string) census {
	counts := census{}
	for stack := range strings.SplitSeq(stacks, "\n\n") {
		count, function := 0, ""
		for line := range strings.Lines(stack) {
			switch fields := strings.Fields(line); {
			case len(fields) > 1 && fields[1] == "@":
				count, _ = strconv.Atoi(fields[0])
			case len(fields) > 2 && fields[0] == "#" && !strings.HasPrefix(fields[2], "sync."):
				function, _, _ = strings.Cut(fields[2], "+")
			}
		}
		if count > 0 {
			counts[function] += count
		}
	}
	return counts
}

func (c *Checker) learnGoroutines(ctx context.Context) error {
	for _, name := range c.cluster.Names(cluster.Kinds...) {
		found, err := c.cluster.Inspect(ctx, name)
		if err != nil {
			return err
		}
		kind := layout.KindOf(name)
		if c.usual[kind] == nil {
			c.usual[kind] = census{}
		}
		for function, count := range takeCensus(found.Stacks) {
			c.usual[kind][function] = max(c.usual[kind][function], count)
		}
	}
	return nil
}

func (c *Checker) checkGoroutines(ctx context.Context) error {
	for _, name := range c.cluster.Names(cluster.Kinds...) {
		found, err := c.cluster.Inspect(ctx, name)
		if err != nil {
			return err
		}
		for function, count := range takeCensus(found.Stacks) {
			if usual := c.usual[layout.KindOf(name)][function]; count > usual+spareGoroutines {
				return fmt.Errorf("%s leaks goroutines: %d run %s, and %d did at the start\n%s", name, count, function, usual, found.Stacks)
			}
		}
	}
	return nil
}
