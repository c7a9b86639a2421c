// Package up is the command that runs a whole cluster in one process.
package up

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/projections/feed"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/daemon"
	"github.com/tuskfs/tuskfs/tools/feedcmd"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

const (
	defaultDir      = "tuskfs-data"
	defaultPort     = 8020
	defaultHTTPPort = 9870
	maxDataNodes    = 100
)

type flags struct {
	dir            string
	temp, ha, feed bool
	port, httpPort int
	dataNodes      int
	definitions    []string
}

// Commands returns `up`.
func Commands() []*cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "up",
		Short: "Run a whole cluster in this process",
		Long: `Run three JournalNodes, a NameNode and three DataNodes in this process, on loopback, until Ctrl-C.

A new folder is formatted. An old one is reopened, with the daemons that it had. Once a write would succeed, one
line that starts with "ready" gives the addresses, and the folder to give other clients as HADOOP_CONF_DIR.`,
		Example: "  tuskfs up\n  tuskfs up --temp --port 0 --ha -D dfs.blocksize=16m",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("datanodes") && (f.dataNodes < 1 || f.dataNodes > maxDataNodes) {
				return fmt.Errorf("--datanodes %d: want 1 to %d", f.dataNodes, maxDataNodes)
			}
			if !command.Flags().Changed("http-port") && f.port != defaultPort {
				f.httpPort = 0 // So that a second cluster needs only --port.
			}
			return f.run(command.Context(), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	set := command.Flags()
	set.StringVar(&f.dir, "dir", defaultDir, "keep the data in `DIR`")
	set.BoolVar(&f.temp, "temp", false, "keep the data in a new folder, and delete it at the end")
	set.IntVar(&f.port, "port", defaultPort, "serve Hadoop RPC on port `N`, or on a free one for 0")
	set.IntVar(&f.httpPort, "http-port", defaultHTTPPort, "serve HTTP and WebHDFS on port `N`; with another --port, on a free one")
	set.IntVar(&f.dataNodes, "datanodes", 0, "run `N` DataNodes (default 3, or as many as the folder has)")
	set.BoolVar(&f.ha, "ha", false, "add a standby and an observer NameNode")
	set.BoolVar(&f.feed, "feed", false, "publish every change on a JetStream server; only with port 8020 is that on 4222")
	set.StringArrayVarP(&f.definitions, "define", "D", nil, "change a setting, as `KEY=VALUE`")
	command.MarkFlagsMutuallyExclusive("dir", "temp")
	return []*cobra.Command{command}
}

func (f flags) run(ctx context.Context, stdout, stderr io.Writer) (err error) {
	options, err := f.options(stderr)
	if err != nil {
		return err
	}
	if f.temp {
		if options.Dir, err = os.MkdirTemp("", "tuskfs-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(options.Dir)) }()
	}
	lock, err := claim(options.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := keepDaemons(&options); err != nil {
		return err
	}
	daemon.PaceCollector()
	cluster, err := minicluster.Start(ctx, options)
	if err != nil {
		return daemon.UnlessStopped(ctx, err)
	}
	return errors.Join(f.serve(ctx, cluster, options, stdout), cluster.Close())
}

// serve announces a running cluster, and returns when it should stop.
func (f flags) serve(ctx context.Context, cluster *minicluster.Cluster, options minicluster.Options, stdout io.Writer) (err error) {
	addresses := fmt.Sprintf("%s http://%s", cluster.URI(), cluster.Endpoints(layout.NameNode.Name(1)).HTTP)
	var feedEnded <-chan struct{}
	if f.feed {
		o := feed.Options{Dir: filepath.Join(options.Dir, "feed"), Address: "127.0.0.1:0", Logger: options.Log}
		if f.port == defaultPort {
			o.Address = feedcmd.DefaultAddress
		}
		running, startErr := feedcmd.Start(ctx, cluster.Config(), o)
		if startErr != nil {
			return daemon.UnlessStopped(ctx, startErr)
		}
		defer func() { err = errors.Join(err, running.Close()) }()
		addresses, feedEnded = addresses+" nats://"+running.Addr(), running.Done()
	}
	fmt.Fprintf(stdout, "ready %s HADOOP_CONF_DIR=%s\n", addresses, cluster.ConfDir())
	select {
	case <-ctx.Done():
	case <-feedEnded:
	case err = <-cluster.Failed():
	}
	return err
}

func (f flags) options(stderr io.Writer) (options minicluster.Options, err error) {
	for flag, port := range map[string]int{"--port": f.port, "--http-port": f.httpPort} {
		if port < 0 || port > math.MaxUint16 {
			return options, fmt.Errorf("%s %d: want 0 to %d", flag, port, math.MaxUint16)
		}
	}
	if f.dir == "" {
		return options, errors.New("--dir is empty: want a folder")
	}
	options = minicluster.Options{Dir: f.dir, Port: f.port, HTTPPort: f.httpPort, DataNodes: f.dataNodes, HA: f.ha}
	if options.Settings, err = cli.Definitions(f.definitions); err != nil {
		return options, err
	}
	if err := config.CheckLocal(options.Settings); err != nil {
		return options, fmt.Errorf("%w; see --dir, --port and --http-port", err)
	}
	options.Log, err = daemon.NewLog(config.New(options.Settings), stderr, slog.LevelWarn)
	return options, err
}
