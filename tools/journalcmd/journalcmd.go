// Package journalcmd is `tuskfs journal`, which works on the journal's logs with no file system.
package journalcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/config"
)

// application marks the logs that this command made. It writes to no others.
const application = "tuskfs-journal"

// A family holds the flags that all its commands take.
type family struct {
	definitions []string
	timeout     time.Duration
}

// Commands returns the journal command.
func Commands() []*cobra.Command {
	f := &family{}
	root := &cobra.Command{
		Use:   "journal",
		Short: "Create, write, read and check the journal's logs",
		Long:  "A log's URI is 'qjournal://HOST:PORT;HOST:PORT;HOST:PORT/NAME'. Quote it, for its semicolons.",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	root.PersistentFlags().StringArrayVarP(&f.definitions, "define", "D", nil, "change one setting, as `KEY=VALUE`")
	root.PersistentFlags().DurationVar(&f.timeout, "timeout", 30*time.Second, "how long to wait for a majority, and for another writer's lease")
	root.AddCommand(f.create(), f.append(), f.tail(), f.status(), f.roll(), f.purge(), f.forget(), f.verify(), f.credentials())
	return []*cobra.Command{root}
}

func (f *family) options() (journal.Options, error) {
	overrides, err := cli.Definitions(f.definitions)
	if err != nil {
		return journal.Options{}, err
	}
	settings, err := config.Load(config.Sources{Overrides: overrides})
	if err != nil {
		return journal.Options{}, err
	}
	options, err := settings.Journal()
	options.Application = application
	return options, err
}

// onLog makes a command whose argument is a log that exists.
func (f *family) onLog(name, summary string, run func(*cobra.Command, *journal.Log) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " URI", Short: summary, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options, err := f.options()
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(command.Context(), f.timeout)
			defer cancel()
			log, err := journal.Open(ctx, args[0], options)
			if err != nil {
				return err
			}
			return errors.Join(run(command, log), log.Close())
		},
	}
}

// asWriter holds the log's lease while write runs, and gives it back even after an interrupt.
func (f *family) asWriter(ctx context.Context, log *journal.Log, write func(*journal.Writer) error) error {
	waiting, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	writer, err := log.Acquire(waiting)
	if err != nil {
		return err
	}
	err = write(writer)
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.timeout)
	defer cancel()
	return cmp.Or(err, writer.Release(releasing))
}

func (f *family) create() *cobra.Command {
	return &cobra.Command{
		Use: "create URI", Short: "Make an empty log; all its members must be up", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options, err := f.options()
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(command.Context(), f.timeout)
			defer cancel()
			return journal.Create(ctx, args[0], options, journal.CreateOptions{})
		},
	}
}

func (f *family) roll() *cobra.Command {
	return f.onLog("roll", "Finalize the open segment of a log that has no writer, and print the next txid", func(command *cobra.Command, log *journal.Log) error {
		return f.asWriter(command.Context(), log, func(writer *journal.Writer) error {
			next, err := writer.Roll(command.Context())
			if err == nil {
				_, err = fmt.Fprintf(command.OutOrStdout(), "The next segment starts at txid %d.\n", next)
			}
			return err
		})
	})
}

func (f *family) purge() *cobra.Command {
	var before uint64
	command := f.onLog("purge", "Delete the segments that end before a txid, unless a cursor needs them", func(command *cobra.Command, log *journal.Log) error {
		oldest, err := log.Purge(command.Context(), journal.Txid(before), math.MaxInt64)
		if err == nil {
			_, err = fmt.Fprintf(command.OutOrStdout(), "The log now starts at txid %d.\n", oldest)
		}
		return err
	})
	command.Flags().Uint64Var(&before, "before", 0, "the oldest `TXID` that must be kept")
	cobra.CheckErr(command.MarkFlagRequired("before"))
	return command
}

func (f *family) forget() *cobra.Command {
	var name string
	command := f.onLog("forget", "Delete the cursor of a tailer that is gone for good", func(command *cobra.Command, log *journal.Log) error {
		status, err := log.Status(command.Context())
		if err != nil {
			return err
		}
		if _, ok := status.Cursors[name]; !ok {
			_, err = fmt.Fprintf(command.OutOrStdout(), "The log has no cursor %q. `tuskfs journal status` lists them.\n", name)
			return err
		}
		return log.DeleteCursor(command.Context(), name)
	})
	command.Flags().StringVar(&name, "cursor", "", "its `NAME`, as status shows it")
	cobra.CheckErr(command.MarkFlagRequired("cursor"))
	return command
}

func (f *family) verify() *cobra.Command {
	return f.onLog("verify", "Check every frame, and compare the members", func(command *cobra.Command, log *journal.Log) error {
		result, err := log.Verify(command.Context())
		if err != nil {
			return err
		}
		if len(result.Problems) > 0 {
			return errors.New(strings.Join(result.Problems, "\n"))
		}
		_, err = fmt.Fprintf(command.OutOrStdout(), "All members hold the same undamaged records: %s.\n", span(result.First, result.Last))
		return err
	})
}

func (f *family) credentials() *cobra.Command {
	return &cobra.Command{
		Use: "credentials", Short: "Print USER:PASSWORD for a tailer in another language; they cannot write", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options, err := f.options()
			if err == nil {
				reader := bus.ReadOnly(options.Secret)
				_, err = fmt.Fprintf(command.OutOrStdout(), "%s:%s\n", reader.User, reader.Password)
			}
			return err
		},
	}
}
