// Package doctor names the failures that a running cluster does not complain of, each with its remedy.
package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/cli"
)

const help = `Usage: tuskfs doctor [--json] [--skip NAME,...] [--open-for TIME] [--slow-sync TIME] [--patience TIME]

It asks the NameNodes that the settings name, over HTTP, and changes nothing. The exit status is 1 if it finds anything.

    --json             print one object, with a list of findings
    --skip NAME,...    leave out these kinds of finding
    --open-for TIME    how long a file may be open for writing (default 24h)
    --slow-sync TIME   how long a JournalNode may take over 19 in 20 of its syncs (default 100ms)
    --patience TIME    how long a NameNode or a JournalNode may take to catch up (default 5s)`

// Commands returns `doctor`.
func Commands() []*cobra.Command {
	return []*cobra.Command{cli.Hadoop("doctor", "Name what is quietly going wrong, and the remedy", help, run)}
}

type options struct {
	json                        bool
	skip                        []string
	openFor, slowSync, patience time.Duration
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("doctor", flag.ContinueOnError)
	flags.BoolVar(&o.json, "json", false, "")
	flags.DurationVar(&o.openFor, "open-for", 24*time.Hour, "")
	flags.DurationVar(&o.slowSync, "slow-sync", 100*time.Millisecond, "")
	flags.DurationVar(&o.patience, "patience", 5*time.Second, "")
	flags.Func("skip", "", func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			if !slices.Contains(checkNames(), name) {
				return fmt.Errorf("want some of %s", strings.Join(checkNames(), ", "))
			}
			o.skip = append(o.skip, name)
		}
		return nil
	})
	others, err := cli.ParseFlags(flags, args)
	switch {
	case err != nil:
	case len(others) > 0:
		err = fmt.Errorf("%q is not a flag; see tuskfs doctor --help", others[0])
	case min(o.openFor, o.slowSync, o.patience) <= 0:
		err = errors.New("--open-for, --slow-sync and --patience must be above zero")
	}
	return o, err
}

type report struct {
	// These count what was examined.
	NameNodes    int `json:"nameNodes"`
	JournalNodes int `json:"journalNodes"`
	DataNodes    int `json:"dataNodes"`

	Findings []finding `json:"findings"`
}

type finding struct {
	Name    string `json:"name"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

func run(ctx context.Context, env *cli.Env, args []string) error {
	o, err := parse(args)
	if err != nil {
		return err
	}
	c, err := examine(ctx, env.Config, o)
	if err != nil {
		return err
	}
	r := diagnose(c)
	if o.json {
		err = json.NewEncoder(env.Stdout).Encode(r)
	} else {
		err = r.print(env.Stdout)
	}
	if err == nil && len(r.Findings) > 0 {
		return cli.Exit(1)
	}
	return err
}

func diagnose(c *cluster) report {
	r := report{NameNodes: len(c.answered()), JournalNodes: len(c.lead.Journal.Members), DataNodes: len(c.lead.DataNodes), Findings: []finding{}}
	for _, check := range checks {
		if slices.Contains(c.skip, check.name) {
			continue
		}
		check.find(c, func(format string, args ...any) {
			r.Findings = append(r.Findings, finding{Name: check.name, Problem: fmt.Sprintf(format, args...), Remedy: check.remedy})
		})
	}
	return r
}

// print gives a remedy once, after the last finding of its kind.
func (r report) print(to io.Writer) error {
	var text strings.Builder
	for i, f := range r.Findings {
		fmt.Fprintf(&text, "%s: %s\n", f.Name, f.Problem)
		if i+1 == len(r.Findings) || r.Findings[i+1].Name != f.Name {
			fmt.Fprintf(&text, "    %s\n\n", f.Remedy)
		}
	}
	fmt.Fprintf(&text, "Examined %s, %s and %s: %s.\n",
		counted(r.NameNodes, "NameNode"), counted(r.JournalNodes, "JournalNode"), counted(r.DataNodes, "DataNode"), counted(len(r.Findings), "finding"))
	_, err := io.WriteString(to, text.String())
	return err
}

func counted[N int | int64 | uint64](n N, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
