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

func (t *tally) String() string {
	return fmt.Sprintf("%d rounds, %d faults (%d beside others) and %d acknowledged calls in %v",
		t.rounds, t.faults, t.overlapped, t.calls, time.Since(t.started).Round(time.Second))
}

func (t *tally) printTable(to io.Writer) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "fault\ttimes")
	for _, target := range cluster.Kinds {
		fmt.Fprint(table, "\t", target)
	}
	for _, name := range fault.Names() {
		total := 0
		for _, count := range t.byKind[name] {
			total += count
		}
		fmt.Fprint(table, "\n", name, "\t", total)
		for _, target := range cluster.Kinds {
			fmt.Fprint(table, "\t", t.byKind[name][target])
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}
