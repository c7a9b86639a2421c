package check

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// spareGoroutines is how many more may run one function than did at the start, for each daemon. It allows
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

// censusOf adds up the daemons of a kind, because a DataNode's connection moves from one JournalNode to another.
func (c *Checker) censusOf(ctx context.Context, kind layout.Kind) (census, error) {
	total := census{}
	for _, name := range c.cluster.Names(kind) {
		found, err := c.cluster.Inspect(ctx, name)
		if err != nil {
			return nil, err
		}
		for function, count := range takeCensus(found.Stacks) {
			total[function] += count
		}
	}
	return total, nil
}

func (c *Checker) learnGoroutines(ctx context.Context) (err error) {
	for _, kind := range cluster.Kinds {
		if c.usual[kind], err = c.censusOf(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checker) checkGoroutines(ctx context.Context) error {
	for _, kind := range cluster.Kinds {
		now, err := c.censusOf(ctx, kind)
		if err != nil {
			return err
		}
		for function, count := range now {
			if usual := c.usual[kind][function]; count > usual+spareGoroutines*len(c.cluster.Names(kind)) {
				return fmt.Errorf("%v leak goroutines: %d run %s, and %d did at the start", c.cluster.Names(kind), count, function, usual)
			}
		}
	}
	return nil
}
