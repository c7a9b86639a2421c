// Sweep times each feature through each interface, small and large, on any HDFS cluster, and compares two such runs.
// See docs/performance.md.
//
//	sweep [flags] > result.json
//	sweep compare apache.json tuskfs.json
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"
)

type options struct {
	conf         string
	classPath    string
	tuskfs       program
	loseDataNode string
	only, skip   *regexp.Regexp // Nil if not given.
	length       time.Duration
	shrink       int
}

func main() {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore) // The first signal lets it clean up.
	if err := run(ctx, os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "sweep:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var o options
	pattern := func(into **regexp.Regexp) func(string) error {
		return func(text string) (err error) {
			*into, err = regexp.Compile(text)
			return err
		}
	}
	flags := flag.NewFlagSet("sweep", flag.ExitOnError)
	flags.StringVar(&o.conf, "conf", os.Getenv("HADOOP_CONF_DIR"), "the `folder` of the cluster's site files")
	flags.StringVar(&o.classPath, "java", "", "the `classpath` of Hadoop's client; without it the java cells are left out")
	flags.Func("tuskfs", "the tuskfs `binary`; without it the dfs cells are left out", func(path string) error {
		o.tuskfs = binary(path)
		return nil
	})
	flags.StringVar(&o.loseDataNode, "lose-datanode", "", "a shell `command` that kills one DataNode; without it the repair cell is left out")
	flags.Func("only", "run the cells whose names, such as read/1MB/java, match this `regexp`", pattern(&o.only))
	flags.Func("skip", "do not run the cells that match this `regexp`", pattern(&o.skip))
	flags.DurationVar(&o.length, "time", time.Second, "how long a cell warms up, and how long it is then measured; 0 runs it once")
	flags.IntVar(&o.shrink, "shrink", 1, "divide the large sizes by this `number`; cells keep their names")
	_ = flags.Parse(args) // It exits on an error.
	switch {
	case flags.NArg() == 3 && flags.Arg(0) == "compare":
		return compare(stdout, flags.Arg(1), flags.Arg(2))
	case flags.NArg() > 0:
		return errors.New("want flags alone, or `compare BASE.json OTHER.json`")
	case o.conf == "":
		return errors.New("name the folder of the cluster's site files with -conf")
	case o.shrink < 1:
		return fmt.Errorf("-shrink %d: want 1 or more", o.shrink)
	}
	return o.report(ctx, stdout, stderr)
}

// report writes what was measured even if some cells failed.
func (o options) report(ctx context.Context, stdout, progress io.Writer) error {
	cells, err := sweep(ctx, o, progress)
	if len(cells) == 0 {
		return err
	}
	out := json.NewEncoder(stdout)
	out.SetIndent("", " ")
	return errors.Join(err, out.Encode(report{Version: reportVersion, Shrink: o.shrink, Cells: cells}))
}
