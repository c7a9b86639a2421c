// Package feedcmd is the command that publishes the file system's changes to JetStream.
package feedcmd

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/daemon"
	"github.com/tuskfs/tuskfs/tools/telemetry"
)

// DefaultAddress is NATS's usual port, on loopback.
const DefaultAddress = "127.0.0.1:4222"

const help = `Usage: tuskfs feed [--dir DIR] [--listen HOST:PORT | --nats URL] [--stream NAME] [--format json|msgpack]

It follows the JournalNodes that the settings name, until Ctrl-C. Once the stream exists it prints a line that starts
with "ready". A new stream has all of history if none is purged, and else begins with a listing of the namespace.

    --dir DIR            the feed's image of the namespace, and its server's store (default tuskfs-feed)
    --listen HOST:PORT   run a JetStream server there (default ` + DefaultAddress + `). Consumers log in with what
                         'tuskfs journal credentials' prints
    --nats URL           use an existing JetStream instead. List several servers with commas
    --nats-creds FILE    log in to it with a NATS credentials file, if the URL holds no user and password
    --stream NAME        the stream, and the first word of its subjects (default tuskfs)
    --format FORMAT      json (the default) or msgpack
    --replicas N         a new stream's copies (default 1)
    --max-bytes SIZE     where a new stream starts to drop its oldest messages (default 1g)`

// Commands returns `feed`.
func Commands() []*cobra.Command {
	return []*cobra.Command{cli.Hadoop("feed", "Publish every change to JetStream", help, run)}
}

func parse(args []string) (o feed.Options, err error) {
	flags := flag.NewFlagSet("feed", flag.ContinueOnError)
	flags.StringVar(&o.Dir, "dir", "tuskfs-feed", "")
	flags.StringVar(&o.Address, "listen", DefaultAddress, "")
	flags.StringVar(&o.URL, "nats", "", "")
	flags.Func("nats-creds", "", func(file string) error { o.NATS = append(o.NATS, nats.UserCredentials(file)); return nil })
	flags.StringVar(&o.Stream, "stream", "", "")
	flags.StringVar((*string)(&o.Format), "format", "", "")
	flags.IntVar(&o.Replicas, "replicas", 1, "")
	o.MaxBytes = feed.DefaultMaxBytes
	flags.Func("max-bytes", "", func(text string) (err error) { o.MaxBytes, err = config.ParseSize(text); return err })
	others, err := cli.ParseFlags(flags, args)
	switch {
	case err != nil:
	case len(others) > 0:
		err = fmt.Errorf("%q is not a flag; see tuskfs feed --help", others[0])
	case o.MaxBytes < 1 || o.Replicas < 1:
		err = errors.New("--max-bytes and --replicas must be above zero")
	case o.URL != "" && o.Address != DefaultAddress:
		err = errors.New("give --listen or --nats, and not both")
	case o.URL == "" && (len(o.NATS) > 0 || o.Replicas != 1):
		err = errors.New("--nats-creds and --replicas need --nats")
	}
	return o, err
}

func run(ctx context.Context, env *cli.Env, args []string) error {
	o, err := parse(args)
	if err != nil {
		return err
	}
	if o.Logger, err = daemon.NewLog(env.Config, env.Stderr, slog.LevelInfo); err != nil {
		return err
	}
	daemon.PaceCollector()
	running, err := Start(ctx, env.Config, o)
	if err != nil {
		return daemon.UnlessStopped(ctx, err)
	}
	if o.URL == "" {
		fmt.Fprintf(env.Stdout, "ready nats://%s\n", running.Addr())
	} else {
		fmt.Fprintln(env.Stdout, "ready")
	}
	select {
	case <-ctx.Done():
	case <-running.Done():
	}
	return running.Close()
}

// Running is a feed with its connection to the journal.
type Running struct {
	*feed.Feed
	Site    *port.Site
	log     *journal.Log
	watcher *telemetry.Telemetry
}

// Start runs a feed of the file system that the settings name. It fills in the options' journal, NameNodes, secret and guard.
func Start(ctx context.Context, settings *config.Config, o feed.Options) (*Running, error) {
	source, err := settings.FileSystemLog()
	if err != nil {
		return nil, err
	}
	if o.Guard, err = settings.Guard(); err != nil {
		return nil, err
	}
	o.TLS = source.Journal.TLS != nil
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return nil, err
	}
	if o.Journal, err = source.Open(ctx); err != nil {
		return nil, err
	}
	o.Secret, o.NameNodes = source.Journal.Secret, source.NameNodes
	started, err := feed.Start(ctx, o)
	if err != nil {
		return nil, errors.Join(err, o.Journal.Close())
	}
	running := &Running{Feed: started, log: o.Journal}
	if err := running.watch(settings, o); err != nil {
		return nil, errors.Join(err, started.Close(), o.Journal.Close())
	}
	return running, nil
}

// Close stops the feed, and returns why it had stopped by itself, if it had.
func (r *Running) Close() error {
	defer r.watcher.Close()
	return errors.Join(r.Feed.Close(), r.Err(), r.log.Close(), r.Site.Close())
}
