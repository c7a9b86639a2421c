package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

const reportVersion = 1

type report struct {
	Version int    `json:"version"`
	Shrink  int    `json:"shrink"`
	Cells   []cell `json:"cells"`
}

// A cell is one feature at one size through one interface. It has a time, or says why not.
type cell struct {
	Name    string  `json:"name"`
	Trials  int     `json:"trials,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	LeftOut string  `json:"left_out,omitempty"`
	Error   string  `json:"error,omitempty"`
}

func (c cell) milliseconds() float64 { return 1000 * c.Seconds / float64(c.Trials) }

func (c cell) outcome() string {
	switch {
	case c.Error != "":
		return "FAILED: " + c.Error
	case c.LeftOut != "":
		return "left out: " + c.LeftOut
	case c.Trials == 0:
		return "not run"
	}
	return fmt.Sprintf("%.3f ms (mean of %d)", c.milliseconds(), c.Trials)
}

func readReport(file string) (r report, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("%s: %w", file, err)
	}
	if r.Version != reportVersion {
		return r, fmt.Errorf("%s is not a sweep's result of version %d", file, reportVersion)
	}
	return r, nil
}

// compare prints how many times as fast the other run is as the base, worst first, and then the cells that have no ratio.
func compare(w io.Writer, baseFile, otherFile string) error {
	base, err := readReport(baseFile)
	if err != nil {
		return err
	}
	other, err := readReport(otherFile)
	if err != nil {
		return err
	}
	if base.Shrink != other.Shrink {
		return fmt.Errorf("the runs differ in -shrink: %d and %d", base.Shrink, other.Shrink)
	}
	var names, measured, rest []string
	pairs := map[string][2]cell{}
	for side, r := range []report{base, other} {
		for _, c := range r.Cells {
			pair, seen := pairs[c.Name]
			if !seen {
				names = append(names, c.Name)
			}
			pair[side] = c
			pairs[c.Name] = pair
		}
	}
	for _, name := range names {
		if pair := pairs[name]; pair[0].Trials > 0 && pair[1].Trials > 0 {
			measured = append(measured, name)
		} else {
			rest = append(rest, name)
		}
	}
	ratio := func(name string) float64 { return pairs[name][0].milliseconds() / pairs[name][1].milliseconds() }
	slices.SortStableFunc(measured, func(a, b string) int { return cmp.Compare(ratio(a), ratio(b)) })
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "cell\tratio\t%s\t%s\n", baseFile, otherFile)
	for _, name := range measured {
		fmt.Fprintf(table, "%s\t%.2f\t%s\t%s\n", name, ratio(name), pairs[name][0].outcome(), pairs[name][1].outcome())
	}
	fmt.Fprintln(table)
	for _, name := range rest {
		fmt.Fprintf(table, "%s\t%s\n", name, strings.Join(slices.Compact([]string{pairs[name][0].outcome(), pairs[name][1].outcome()}), " | "))
	}
	return table.Flush()
}
