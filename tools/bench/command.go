package bench

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/daemon"
)

const (
	maxThreads = 4096
	maxSeconds = 24 * 60 * 60
)

const help = `Usage: tuskfs bench [hdfs://ADDRESS] [GROUP | WORKLOAD:THREADS]... [--seconds S] [--rounds N] [--dir PATH] [--json]

It loads any HDFS cluster from one client, checks every answer, and prints rates and latencies. Each workload is a closed
loop that warms up for S seconds and is then measured for S. It works in a new folder, which it erases at the end.

    --seconds S    the length of a round (default 4)
    --rounds N     run each workload N times, and keep the fastest (default 1)
    --dir PATH     make the new folder below PATH (default /tmp)
    --json         print an object a line

Groups, of which the first three run by default:
    metadata   stat, list (100 entries), locate (a block), mkdir, create (an empty file), rename
    small      write-small and read-small (a file of 4 KiB), hflush and hsync (4 KiB each)
    bulk       read and write (1 MiB in order, so ops/s is MiB/s), pread (64 KiB at random); up to 256 MiB a thread
    observer   observer-stat, write-then-observe (a mkdir, then its stat); the cluster needs an observer`

var groups = map[string]string{
	"metadata": "stat:1 stat:32 list:8 locate:32 mkdir:1 mkdir:32 create:1 create:32 rename:32",
	"small":    "write-small:1 write-small:16 read-small:8 hflush:1 hsync:1 hsync:8",
	"bulk":     "read:1 read:4 pread:8 write:1 write:4",
	"observer": "observer-stat:32 write-then-observe:1 write-then-observe:16",
}

// Commands returns `bench`.
func Commands() []*cobra.Command {
	return []*cobra.Command{cli.Hadoop("bench", "Measure a cluster, TuskFS or Apache HDFS", help, run)}
}

type request struct {
	authority, dir string
	specs          []spec
	length         time.Duration
	rounds         int
	json           bool
}

// A spec is a workload on so many threads.
type spec struct {
	name    string
	threads int
}

func (s spec) String() string { return fmt.Sprint(s.name, ":", s.threads) }

func parse(args []string) (r request, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	seconds := flags.Float64("seconds", 4, "")
	flags.IntVar(&r.rounds, "rounds", 1, "")
	flags.StringVar(&r.dir, "dir", "/tmp", "")
	flags.BoolVar(&r.json, "json", false, "")
	words, err := cli.ParseFlags(flags, args)
	switch {
	case err != nil:
		return r, err
	case !(*seconds > 0 && *seconds <= maxSeconds):
		return r, fmt.Errorf("--seconds %v: want more than 0, and at most %d", *seconds, maxSeconds)
	case r.rounds < 1:
		return r, fmt.Errorf("--rounds %d: want 1 or more", r.rounds)
	}
	r.length = time.Duration(*seconds * float64(time.Second))
	if len(words) > 0 && strings.HasPrefix(words[0], "hdfs://") {
		r.authority, words = strings.TrimSuffix(strings.TrimPrefix(words[0], "hdfs://"), "/"), words[1:]
		if strings.Contains(r.authority, "/") {
			return r, errors.New("the address has a path: give that as --dir")
		}
	}
	if len(words) == 0 {
		words = []string{"metadata", "small", "bulk"}
	}
	r.specs, err = parseSpecs(words)
	return r, err
}

func parseSpecs(words []string) (specs []spec, err error) {
	for _, word := range words {
		if members, ok := groups[word]; ok {
			more, _ := parseSpecs(strings.Fields(members))
			specs = append(specs, more...)
			continue
		}
		name, count, _ := strings.Cut(word, ":")
		if _, ok := workloads[name]; !ok {
			return nil, fmt.Errorf("%q is no group or workload: want one of %s", name, strings.Join(slices.Sorted(maps.Keys(workloads)), ", "))
		}
		threads, err := strconv.Atoi(count)
		if err != nil || threads < 1 || threads > maxThreads {
			return nil, fmt.Errorf("%q: want %s:THREADS, with 1 to %d threads", word, name, maxThreads)
		}
		specs = append(specs, spec{name, threads})
	}
	return specs, nil
}

func run(ctx context.Context, env *cli.Env, args []string) error {
	r, err := parse(args)
	if err != nil {
		return err
	}
	daemon.PaceCollector() // Its own garbage would otherwise show in the latencies.
	return r.run(ctx, env, fullScale)
}

func (r request) run(ctx context.Context, env *cli.Env, size scale) (err error) {
	options, err := env.Config.Client(r.authority)
	if err != nil {
		return err
	}
	s, err := openSite(ctx, options, r.dir, size)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close(ctx)) }()
	if !r.json {
		fmt.Fprintf(env.Stdout, "%-22s %10s %9s %9s %9s %9s\n", "workload", "ops/s", "p50 ms", "p99 ms", "p99.9 ms", "max ms")
	}
	for _, spec := range r.specs {
		best, err := s.measure(ctx, spec, r.length, r.rounds)
		if err != nil {
			return fmt.Errorf("%s: %w", spec, err)
		}
		if err := best.print(env.Stdout, r.json); err != nil {
			return err
		}
	}
	return nil
}

func (r result) print(w io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(w).Encode(r)
	}
	_, err := fmt.Fprintf(w, "%-22s %10.0f %9.3f %9.3f %9.3f %9.3f\n", r.Workload, r.Rate, r.P50, r.P99, r.P999, r.Max)
	return err
}
