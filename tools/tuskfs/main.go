// Tuskfs is the one binary: every daemon, the shell and the operator's tools.
package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/admin"
	"github.com/tuskfs/tuskfs/tools/auditcmd"
	"github.com/tuskfs/tuskfs/tools/bench"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/daemon"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/tools/doctor"
	"github.com/tuskfs/tuskfs/tools/feedcmd"
	"github.com/tuskfs/tuskfs/tools/journalcmd"
	"github.com/tuskfs/tuskfs/tools/offline"
	"github.com/tuskfs/tuskfs/tools/up"
)

func main() {
	if len(os.Args) > 1 && slices.ContainsFunc(servers(), func(c *cobra.Command) bool { return c.Name() == os.Args[1] }) {
		daemon.RelaxTimers()
	}
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one ends the process at once.
	context.AfterFunc(ctx, restore)
	os.Exit(cli.Main(ctx, commands(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func servers() []*cobra.Command {
	return slices.Concat(up.Commands(), daemon.Commands(), feedcmd.Commands())
}

func commands() []*cobra.Command {
	return withExamples(slices.Concat(
		servers(),
		dfs.Commands(),
		journalcmd.Commands(),
		admin.Commands(),
		doctor.Commands(),
		auditcmd.Commands(),
		offline.Commands(),
		bench.Commands(),
	))
}
