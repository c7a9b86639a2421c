package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/tools/chaos/check"
	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/chaos/fault"
	"github.com/tuskfs/tuskfs/tools/chaos/workload"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// callsBetweenSteps must be acknowledged before the next faults begin.
const callsBetweenSteps = 50

// roundsToCoverAll are enough for every kind of call to succeed, even on a slow machine.
const roundsToCoverAll = 5

type campaign struct {
	options
	log, clientLog *slog.Logger
	cluster        *cluster.Cluster
	checker        *check.Checker
	java           *workload.Java // Nil with Go clients alone.
	tally          tally
}

func (o options) run(ctx context.Context) error {
	schedule, err := fault.NewSchedule(o.seed, o.faults, o.longest)
	if err != nil {
		return err
	}
	temporary := o.dir == ""
	if o.dir, err = newFolder(o.dir); err != nil {
		return err
	}
	c := &campaign{options: o}
	for name, log := range map[string]**slog.Logger{"chaos.log": &c.log, "clients.log": &c.clientLog} {
		file, err := os.Create(filepath.Join(o.dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		*log = slog.New(slog.NewTextHandler(file, nil))
	}
	c.say("seed %d, logs in %s", o.seed, o.dir)
	c.log.Info("flags", "given", strings.Join(os.Args[1:], " "))
	if err := c.run(ctx, schedule); err != nil {
		c.log.Error("FAILED", "error", err)
		return fmt.Errorf("%w\nFAILED with seed %d; the history and the logs are in %s", err, o.seed, o.dir)
	}
	coverage, gap := c.checker.Coverage()
	if c.say("%s", coverage); gap != nil && c.tally.rounds >= roundsToCoverAll {
		return gap
	}
	c.say("passed: %s", &c.tally)
	if temporary {
		err = os.RemoveAll(o.dir)
	}
	return errors.Join(err, c.tally.printTable(os.Stdout))
}

func newFolder(name string) (string, error) {
	if name == "" {
		return os.MkdirTemp("", "tuskfs-chaos-")
	}
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return name, os.Mkdir(name, 0o700)
}

func (c *campaign) say(format string, args ...any) {
	c.log.Info(fmt.Sprintf(format, args...))
	fmt.Printf(format+"\n", args...)
}

func (c *campaign) run(ctx context.Context, schedule *fault.Schedule) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := c.patiently(ctx, "start", func(ctx context.Context) (err error) {
		c.cluster, err = cluster.Start(ctx, cluster.Options{Dir: c.dir, Seed: c.seed, Settings: c.settings})
		return err
	}); err != nil {
		return err
	}
	defer c.cluster.Close()
	go func() {
		select {
		case err := <-c.cluster.Failures():
			cancel(err)
		case <-ctx.Done():
		}
	}()
	err := c.runRounds(ctx, schedule)
	if err == nil {
		return context.Cause(ctx)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return errors.Join(err, c.saveEvidence(context.WithoutCancel(ctx)))
}

func (c *campaign) runRounds(ctx context.Context, schedule *fault.Schedule) error {
	if c.options.java != "" {
		log, err := os.Create(filepath.Join(c.dir, "java.log"))
		if err != nil {
			return err
		}
		defer log.Close()
		if c.java, err = workload.StartJava(ctx, c.options.java, c.cluster.ConfDir(), log); err != nil {
			return err
		}
		defer c.java.Close()
	}
	if err := c.patiently(ctx, "start the checker", func(ctx context.Context) (err error) {
		c.checker, err = check.New(ctx, c.cluster)
		return err
	}); err != nil {
		return err
	}
	c.tally = tally{started: time.Now(), byKind: map[string]map[layout.Kind]int{}}
	for c.tally.rounds < c.rounds || c.tally.rarest(schedule.Kinds()) < c.each || time.Since(c.tally.started) < c.duration {
		if err := c.round(ctx, schedule.Round(c.steps, c.overlap)); err != nil {
			return fmt.Errorf("round %d: %w", c.tally.rounds+1, err)
		}
		c.say("%s", &c.tally)
		c.log.Info("so far", "faults", c.tally.byKind)
	}
	return nil
}

func (c *campaign) round(ctx context.Context, steps []fault.Step) error {
	clients, err := workload.Start(ctx, workload.Options{Settings: c.cluster.Config(), Java: c.java, Round: c.tally.rounds + 1, Seed: c.seed, Log: c.clientLog})
	if err != nil {
		return err
	}
	faultErr := c.takeSteps(ctx, steps, clients)
	stopCtx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	history, err := clients.Stop(stopCtx)
	if err = errors.Join(c.checker.History(history), faultErr, err); err == nil {
		c.log.Info("checking")
		err = c.patiently(ctx, "check", func(ctx context.Context) error {
			if err := c.checkJournal(ctx); err != nil {
				return err
			}
			return c.checker.Healed(ctx)
		})
	}
	if err = errors.Join(c.cluster.CheckLogs(), err); err != nil {
		err = errors.Join(err, history.Save(filepath.Join(c.dir, "history.txt")))
	}
	if err == nil {
		_, acknowledged, _ := history.Count()
		c.tally.add(steps, acknowledged)
	}
	return err
}

// takeSteps leaves in each step the faults that met something, since only those count.
func (c *campaign) takeSteps(ctx context.Context, steps []fault.Step, clients *workload.Workload) error {
	serves := func(ctx context.Context) error {
		if err := c.cluster.AwaitRunning(ctx); err != nil {
			return err
		}
		before := clients.Acknowledged()
		return layout.Poll(ctx, func() error {
			if count := clients.Acknowledged() - before; count < callsBetweenSteps {
				return fmt.Errorf("only %d calls were acknowledged", count)
			}
			return nil
		})
	}
	for i, step := range steps {
		if err := c.patiently(ctx, "serve between faults", serves); err != nil {
			return err
		}
		if err := c.patiently(ctx, "inject", func(ctx context.Context) (err error) {
			steps[i], err = step.Run(ctx, c.cluster, clients, c.log)
			return err
		}); err != nil {
			return err
		}
	}
	return c.patiently(ctx, "serve after the faults", serves)
}

func (c *campaign) patiently(ctx context.Context, task string, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.patience, fmt.Errorf("%v have passed", c.patience))
	defer cancel()
	if err := do(ctx); err != nil {
		return fmt.Errorf("%s: %w", task, err)
	}
	return nil
}

// checkJournal waits until every member votes, and holds the same undamaged records.
func (c *campaign) checkJournal(ctx context.Context) error {
	const pause = 250 * time.Millisecond
	source, err := c.cluster.Config().FileSystemLog()
	if err != nil {
		return err
	}
	log, err := source.Open(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	return layout.Poll(ctx, func() error {
		found, err := log.Verify(ctx)
		if err == nil && len(found.Problems) > 0 {
			err = fmt.Errorf("the journal is not whole: %s", strings.Join(found.Problems, "; "))
		}
		if err != nil {
			_ = clock.Sleep(ctx, clock.Real{}, pause) // Poll sees the end of ctx.
		}
		return err
	})
}
