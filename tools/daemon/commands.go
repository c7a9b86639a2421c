package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/admin"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/config"
)

const (
	journalNodeHelp = `Usage: tuskfs journalnode
It keeps logs in dfs.journalnode.edits.dir, and serves them and the cluster's bus on dfs.journalnode.rpc-address.`

	dataNodeHelp = `Usage: tuskfs datanode
It keeps replicas in dfs.datanode.data.dir, and reports on the bus of the file system's JournalNodes.`

	nameNodeHelp = `Usage: tuskfs namenode [-observer | TASK]
It keeps images in dfs.namenode.name.dir. With -observer it serves reads and never stands for election.
Without a qjournal:// address in the settings, it runs a journal of one member inside.

` + admin.NameNodeHelp
)

// Commands returns journalnode, namenode and datanode.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		cli.Hadoop("journalnode", "Run a JournalNode", journalNodeHelp, func(ctx context.Context, env *cli.Env, args []string) error {
			return serve(ctx, env, args, Host.JournalNode)
		}),
		cli.Hadoop("datanode", "Run a DataNode", dataNodeHelp, func(ctx context.Context, env *cli.Env, args []string) error {
			return serve(ctx, env, args, Host.DataNode)
		}),
		cli.Hadoop("namenode", "Run or format a NameNode", nameNodeHelp, nameNode),
	}
}

func nameNode(ctx context.Context, env *cli.Env, args []string) error {
	if ran, err := admin.NameNodeTask(ctx, env, args); ran {
		return err
	}
	observer := len(args) > 0 && strings.EqualFold(args[0], "-observer")
	if observer {
		args = args[1:]
	}
	return serve(ctx, env, args, func(h Host) (*Daemon, error) { return h.NameNode(ctx, observer) })
}

// serve runs a daemon until ctx ends or the daemon gives up.
func serve(ctx context.Context, env *cli.Env, extra []string, start func(Host) (*Daemon, error)) error {
	if len(extra) > 0 {
		return fmt.Errorf("%s is unsupported here; --help lists what is", extra[0])
	}
	log, err := NewLog(env.Config, env.Stderr, slog.LevelInfo)
	if err != nil {
		return err
	}
	PaceCollector()
	FitScheduler()
	running, err := start(Host{Config: env.Config, Disk: disk.OS{}, Clock: clock.Real{}, Log: log})
	if err != nil {
		return UnlessStopped(ctx, err)
	}
	return errors.Join(running.Wait(ctx), running.Close())
}

// NewLog returns a log at the level and in the format that the settings ask for.
// It starts with a warning for each setting that is misspelt.
func NewLog(settings *config.Config, to io.Writer, fallback slog.Level) (*slog.Logger, error) {
	level, err := settings.LogLevel(fallback)
	asJSON, formatErr := settings.LogsJSON()
	options := &slog.HandlerOptions{Level: level}
	log := slog.New(slog.NewTextHandler(to, options))
	if asJSON {
		log = slog.New(slog.NewJSONHandler(to, options))
	}
	for _, setting := range settings.Misspellings() {
		log.Warn(setting.String())
	}
	return log, errors.Join(err, formatErr)
}

// UnlessStopped drops the error of a start that the user has interrupted.
func UnlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
