// Package dfs is `tuskfs dfs`, the file system shell. Its flags, output and exit codes are those of `hdfs dfs`.
package dfs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/telemetry"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	exitFailed      = cli.Exit(1)
	exitInterrupted = cli.Exit(130)
	exitMisused     = cli.Exit(255)
)

// Commands returns the dfs command.
func Commands() []*cobra.Command {
	usages := map[string]string{}
	for _, c := range commands() {
		if c.replacedBy == "" {
			usages["-"+c.name] = c.usage
		}
	}
	return []*cobra.Command{cli.Verbs(cli.Hadoop("dfs", "Work with files, as `hdfs dfs` does", overview(), run), usages)}
}

// A shell is one run of one command.
type shell struct {
	env      *cli.Env
	settings config.ShellSettings
	name     string // The command, without its dash.
	systems  map[string]fileSystem
	progress progress

	mu      sync.Mutex // Copies report from many goroutines.
	out     *bufio.Writer
	failed  bool
	misused error
}

func run(ctx context.Context, env *cli.Env, args []string) error {
	if len(args) == 0 {
		fmt.Fprint(env.Stderr, overview())
		return exitMisused
	}
	name, dashed := strings.CutPrefix(args[0], "-")
	chosen, known := lookUpCommand(name)
	if !known || !dashed {
		fmt.Fprintf(env.Stderr, "%s: Unknown command\n", args[0])
		if known {
			fmt.Fprintf(env.Stderr, "Did you mean -%s?  This command begins with a dash.\n", name)
		}
		fmt.Fprint(env.Stderr, overview())
		return exitMisused
	}
	s, err := newShell(env, name)
	if err != nil {
		return err
	}
	watcher := telemetry.Start("dfs", slog.New(slog.NewTextHandler(env.Stderr, nil)))
	defer watcher.Close()
	_ = watcher.Trace(ctx, "dfs -"+name, func(ctx context.Context) error {
		s.ok(s.execute(ctx, chosen, args[1:]))
		if s.close(); s.failed {
			return exitFailed
		}
		return nil
	}) // The shell has reported it.
	switch {
	case ctx.Err() != nil:
		s.warn("Interrupted")
		return exitInterrupted
	case s.misused != nil:
		fmt.Fprintf(env.Stderr, "-%s: %v\n%s", name, s.misused, chosen.usageLine())
		return exitMisused
	case s.failed:
		return exitFailed
	}
	return nil
}

func newShell(env *cli.Env, name string) (*shell, error) {
	settings, err := env.Config.Shell()
	return &shell{env: env, settings: settings, name: name, systems: map[string]fileSystem{}, out: bufio.NewWriter(env.Stdout)}, err
}

func (s *shell) close() {
	s.ok(s.out.Flush())
	for _, system := range s.systems {
		if c, ok := system.(*cluster); ok {
			s.ok(c.Close())
		}
	}
}

func (s *shell) execute(ctx context.Context, c command, args []string) error {
	if c.replacedBy != "" {
		s.warn("DEPRECATED: Please use '%s' instead.", c.replacedBy)
		words := strings.Fields(c.replacedBy)
		c, _ = lookUpCommand(strings.TrimPrefix(words[0], "-"))
		args = append(words[1:], args...)
	}
	given, operands, err := c.syntax.parse(args)
	if err != nil {
		return err
	}
	return c.run(s, ctx, given, operands)
}

// ok reports a failure, which does not stop the command from doing the rest of its work.
func (s *shell) ok(err error) bool {
	if err == nil {
		return true
	}
	mistake, isMistake := errors.AsType[usageError](err)
	if !isMistake && !errors.Is(err, context.Canceled) {
		s.warn("%s", Describe(err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed = true; isMistake {
		s.misused = mistake
	}
	return false
}

func (s *shell) warn(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
	s.progress.clear()
	fmt.Fprintf(s.env.Stderr, "%s: %s\n", s.name, fmt.Sprintf(format, args...))
}

func (s *shell) printf(format string, args ...any) { fmt.Fprintf(s.out, format, args...) }

// flush shows what has been printed. The buffer keeps any error for the last flush, which reports it.
func (s *shell) flush() { _ = s.out.Flush() }

// stdin is standard input that an interrupt cuts short, even while it is silent.
func (s *shell) stdin(ctx context.Context) io.Reader {
	from, to := io.Pipe()
	go func() { to.CloseWithError(pump(ctx, to, s.env.Stdin)) }()
	context.AfterFunc(ctx, func() { to.CloseWithError(ctx.Err()) })
	return from
}

// fileSystem gives the one value that stands for a file system. An empty scheme or authority means the default.
func (s *shell) fileSystem(scheme, authority string) (fileSystem, error) {
	if scheme == "" || scheme == "hdfs" && authority == "" {
		fallback, err := s.env.Config.DefaultFS()
		if err != nil {
			return nil, err
		}
		scheme, authority = cmp.Or(scheme, fallback.Scheme), fallback.Host
	}
	key := scheme + "://" + authority
	if known, ok := s.systems[key]; ok {
		return known, nil
	}
	system, err := s.connect(scheme, authority)
	if err == nil {
		s.systems[key] = system
	}
	return system, err
}

func (s *shell) connect(scheme, authority string) (fileSystem, error) {
	if scheme == "file" && authority == "" {
		dir, err := os.Getwd()
		return local{dir: filepath.ToSlash(dir)}, err
	}
	if scheme != "hdfs" {
		return nil, fmt.Errorf("%s://%s is unsupported: use hdfs:// or file:///", scheme, authority)
	}
	options, err := s.env.Config.Client(authority)
	if err != nil {
		return nil, err
	}
	c, err := client.New(options)
	if err != nil {
		return nil, err
	}
	return &cluster{Client: c, authority: authority, home: path.Join("/", s.settings.HomePrefix, c.User())}, nil
}
