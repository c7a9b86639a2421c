// Chaos runs a fault campaign against a whole cluster, and checks the promises of docs/guarantees.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/chaos/fault"
	"github.com/tuskfs/tuskfs/tools/chaos/network"
)

// The exit status. A mistake in the flags gives 2.
const (
	statusFailed      = 1
	statusUnavailable = 3
)

type options struct {
	seed          uint64
	duration      time.Duration
	rounds, steps int
	overlap, each int
	faults        []string
	longest       time.Duration
	patience      time.Duration
	java          string
	dir           string
	settings      map[string]string
}

func parseFlags() options {
	o := options{settings: map[string]string{}}
	flag.Uint64Var(&o.seed, "seed", uint64(rand.Uint32()), "decides the faults and the clients' calls")
	flag.DurationVar(&o.duration, "duration", 0, "begin new rounds for this long")
	flag.IntVar(&o.rounds, "rounds", 1, "the least number of rounds; each ends with healing and all checks")
	flag.IntVar(&o.each, "each", 0, "go on until each kind of fault has come this often")
	flag.IntVar(&o.steps, "steps", 8, "steps in a round; the clients must be served between two")
	flag.IntVar(&o.overlap, "overlap", 3, "the most faults in a step")
	flag.Func("faults", "use only these, each as FAULT or FAULT:jn, nn, dn or feed: "+strings.Join(fault.Names(), ","), func(list string) error {
		o.faults = strings.Split(list, ",")
		return nil
	})
	flag.DurationVar(&o.longest, "longest", 5*time.Second, "the longest that most faults last; one in 16 lasts five times as long")
	flag.DurationVar(&o.patience, "patience", 3*time.Minute, "how long the cluster may take to serve again, and to heal")
	flag.StringVar(&o.java, "java", "", "the class path of Hadoop's client; without it only Go clients run")
	flag.StringVar(&o.dir, "dir", "", "a new folder for the logs and a failure's history (default a temporary one, removed after a pass)")
	flag.Func("D", "a setting for every daemon and client, as KEY=VALUE", func(pair string) error {
		key, value, found := strings.Cut(pair, "=")
		if o.settings[key] = value; !found {
			return errors.New("want KEY=VALUE")
		}
		return nil
	})
	flag.Parse()
	if flag.NArg() > 0 || min(o.rounds, o.steps, o.overlap) < 1 {
		fmt.Fprintln(os.Stderr, "chaos takes only flags, and at least one round of one step of one fault; see -help")
		os.Exit(2)
	}
	return o
}

func main() {
	cluster.RunIfDaemon()
	o := parseFlags()
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	run := isolate
	if network.Isolated() {
		run = o.run
	}
	err := run(ctx)
	restore()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !network.Isolated() {
		os.Exit(exit.ExitCode())
	}
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "chaos:", err)
	if errors.Is(err, network.ErrUnavailable) {
		os.Exit(statusUnavailable)
	}
	os.Exit(statusFailed)
}

// isolate runs this program again, away from the machine's network.
func isolate(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, program, os.Args[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	if err := network.Isolate(command); err != nil {
		return err
	}
	return command.Wait()
}
