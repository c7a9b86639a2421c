package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/chaos/fault"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// tally is what a campaign has done in the rounds that passed.
type tally struct {
	started                           time.Time
	rounds, faults, overlapped, calls int
	byKind                            map[string]map[layout.Kind]int
}

func (t *tally) add(round []fault.Step, calls int) {
	t.rounds++
	t.calls += calls
	for _, step := range round {
		if t.faults += len(step); len(step) > 1 {
			t.overlapped += len(step)
		}
		for _, f := range step {
			if t.byKind[f.Kind()] == nil {
				t.byKind[f.Kind()] = map[layout.Kind]int{}
			}
			t.byKind[f.Kind()][f.Target]++
		}
	}
}

func (t *tally) times(kind string) (total int) {
	for _, count := range t.byKind[kind] {
		total += count
	}
	return total
}

func (t *tally) rarest(kinds []string) int {
	least := t.faults
	for _, kind := range kinds {
		least = min(least, t.times(kind))
	}
	return least
}

func (t *tally) String() string {
	return fmt.Sprintf("%d rounds, %d faults (%d in a step with others) and %d acknowledged calls in %v",
		t.rounds, t.faults, t.overlapped, t.calls, time.Since(t.started).Round(time.Second))
}

func (t *tally) printTable(to io.Writer) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "fault\ttimes")
	for _, target := range cluster.Kinds {
		fmt.Fprint(table, "\t", target)
	}
	for _, name := range fault.Names() {
		fmt.Fprint(table, "\n", name, "\t", t.times(name))
		for _, target := range cluster.Kinds {
			fmt.Fprint(table, "\t", t.byKind[name][target])
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}
