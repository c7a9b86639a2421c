// Package up is the command that runs a whole cluster in one process.
package up

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"net"
	"os"
	"path/filepath"
	"syscall"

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
	defaultBasePort = 9900
	maxDataNodes    = 100
)

type flags struct {
	dir                      string
	temp, ha, feed           bool
	port, httpPort, basePort int
	bind, advertise          string
	trust                    []string
	dataNodes                int
	definitions              []string
}

// Commands returns `up`.
func Commands() []*cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "up",
		Short: "Run a whole cluster in this process",
		Long: `Run three JournalNodes, a NameNode and three DataNodes in this process, on loopback, until Ctrl-C.

A new folder is formatted. An old one is reopened, with the daemons that it had. Once a write would succeed, one
line that starts with "ready" gives the addresses, and the folder to give other clients as HADOOP_CONF_DIR.

For clients on other hosts, or outside its container, give --bind, --advertise and --trust. They need ports 8020, 9870
and 9920 to 9928, and with --ha 9912 to 9918. Whoever is in a trusted network can act as any user.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("datanodes") && (f.dataNodes < 1 || f.dataNodes > maxDataNodes) {
				return fmt.Errorf("--datanodes %d: want 1 to %d", f.dataNodes, maxDataNodes)
			}
			if !command.Flags().Changed("http-port") && f.port != defaultPort {
				f.httpPort = 0 // So that a second cluster needs only --port.
			}
			if !command.Flags().Changed("base-port") && f.port != defaultPort && (f.port == 0 || f.bind == "") {
				f.basePort = 0
			}
			return f.run(command.Context(), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	set := command.Flags()
	set.StringVar(&f.dir, "dir", defaultDir, "keep the data in `DIR`")
	set.BoolVar(&f.temp, "temp", false, "keep the data in a new folder, and delete it at the end")
	set.IntVar(&f.port, "port", defaultPort, "serve Hadoop RPC on port `N`, or on a free one for 0")
	set.IntVar(&f.httpPort, "http-port", defaultHTTPPort, "serve HTTP and WebHDFS on port `N`; with another --port, on a free one")
	set.IntVar(&f.basePort, "base-port", defaultBasePort, "number the other ports from `N`; with another --port and no --bind, take free ones")
	set.StringVar(&f.bind, "bind", "", "listen on `IP`, such as 0.0.0.0, instead of loopback")
	set.StringVar(&f.advertise, "advertise", "", "tell clients to connect to `HOST` (default that of --bind)")
	set.StringSliceVar(&f.trust, "trust", nil, "let these `NETWORKS` connect, such as 10.1.0.0/16")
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
	if options.Exposure, err = f.exposure(ctx, options.Settings); err != nil {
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
	if last := layout.LastPort(f.basePort, options.DataNodes); last > math.MaxUint16 {
		return fmt.Errorf("--base-port %d: the last port would be %d", f.basePort, last)
	}
	var write room
	if write.replicas, write.bytes, err = config.New(options.Settings).WriteNeeds(options.DataNodes); err != nil {
		return err
	}
	if err := provideSecret(&options); err != nil {
		return err
	}
	daemon.PaceCollector()
	daemon.FitScheduler()
	cluster, err := minicluster.Start(ctx, options)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("%w; see --port, --http-port and --base-port", err)
	}
	if err != nil {
		return daemon.UnlessStopped(ctx, err)
	}
	if err = daemon.UnlessStopped(ctx, write.await(ctx, cluster, options.Log)); err == nil && ctx.Err() == nil {
		err = f.serve(ctx, cluster, options, stdout)
	}
	return errors.Join(err, cluster.Close())
}

// serve announces a running cluster, and returns when it should stop.
func (f flags) serve(ctx context.Context, cluster *minicluster.Cluster, options minicluster.Options, stdout io.Writer) (err error) {
	web, err := cluster.Config().HTTPClient()
	if err != nil {
		return err
	}
	addresses := cluster.URI() + " " + web.URL(cluster.Endpoints(layout.NameNode.Name(1)).HTTP, "")
	var feedEnded <-chan struct{}
	if f.feed {
		host, port, _ := net.SplitHostPort(feedcmd.DefaultAddress)
		if f.port != defaultPort {
			port = "0"
		}
		o := feed.Options{Dir: filepath.Join(options.Dir, "feed"), Address: net.JoinHostPort(cmp.Or(f.bind, host), port), Logger: options.Log}
		running, startErr := feedcmd.Start(ctx, cluster.Config(), o)
		if startErr != nil {
			return daemon.UnlessStopped(ctx, startErr)
		}
		defer func() { err = errors.Join(err, running.Close()) }()
		_, port, _ = net.SplitHostPort(running.Addr())
		addresses, feedEnded = addresses+" nats://"+net.JoinHostPort(cmp.Or(options.Exposure.Host, host), port), running.Done()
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
	for flag, port := range map[string]int{"--port": f.port, "--http-port": f.httpPort, "--base-port": f.basePort} {
		if port < 0 || port > math.MaxUint16 {
			return options, fmt.Errorf("%s %d: want 0 to %d", flag, port, math.MaxUint16)
		}
	}
	if f.dir == "" {
		return options, errors.New("--dir is empty: want a folder")
	}
	options = minicluster.Options{Dir: f.dir, Port: f.port, HTTPPort: f.httpPort, BasePort: f.basePort, DataNodes: f.dataNodes, HA: f.ha}
	if options.Settings, err = cli.Definitions(f.definitions); err != nil {
		return options, err
	}
	if err := config.CheckLocal(options.Settings); err != nil {
		return options, fmt.Errorf("%w; see --dir, --port and --bind", err)
	}
	if len(f.trust) > 0 {
		maps.Copy(options.Settings, config.Trusting(f.trust))
	}
	options.Log, err = daemon.NewLog(config.New(options.Settings), stderr, slog.LevelWarn)
	return options, err
}
