// Package auditcmd is the command that lists who changed what.
package auditcmd

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/audit"
	"github.com/tuskfs/tuskfs/tools/cli"
)

// followPause is the longest that --follow is behind.
const followPause = 100 * time.Millisecond

const help = `Usage: tuskfs audit [--path P] [--user U] [--op O] [--since T] [--until T] [--from TXID] [--follow] [--json] [SEGMENT...]

It reads the JournalNodes that the settings name, or the given segment files and folders of them. No NameNode is needed.
A line has the txid, time, user, address, operation and path, then a rename's destination or a concat's sources.

    --path P            at or below P, as source or destination, and a delete, undelete or rename of a folder above P
    --user U, --op O    each may be repeated; operations may also be listed with commas
    --since T           T is 2027-01-31T14:05:00Z, '2027-01-31 14:05' in local time, or 90m for that long ago
    --until T           up to T, but without it
    --from TXID         start there, and not at the oldest edit kept
    --follow            wait for more at the end
    --json              print an object a line`

// Commands returns `audit`.
func Commands() []*cobra.Command {
	return []*cobra.Command{cli.Hadoop("audit", "List who changed what, from the journal", help, run)}
}

type request struct {
	audit.Filter
	from         uint64
	follow, json bool
	files        []string
}

func parse(args []string) (r request, err error) {
	flags, now := flag.NewFlagSet("audit", flag.ContinueOnError), time.Now()
	flags.Func("path", "", func(text string) error {
		if r.Path = path.Clean(text); !path.IsAbs(text) {
			return errors.New("want a path that starts with /")
		}
		return nil
	})
	flags.Func("user", "", func(text string) error { r.Users = append(r.Users, text); return nil })
	flags.Func("op", "", r.addOps)
	flags.Func("since", "", func(text string) (err error) { r.Since, err = cli.ParseTime(text, now); return err })
	flags.Func("until", "", func(text string) (err error) { r.Until, err = cli.ParseTime(text, now); return err })
	flags.Uint64Var(&r.from, "from", 0, "")
	flags.BoolVar(&r.follow, "follow", false, "")
	flags.BoolVar(&r.json, "json", false, "")
	if r.files, err = cli.ParseFlags(flags, args); err == nil && r.follow && len(r.files) > 0 {
		err = errors.New("--follow needs the JournalNodes, and not files")
	}
	return r, err
}

func (r *request) addOps(list string) error {
	known := audit.OpNames()
	for name := range strings.SplitSeq(list, ",") {
		// Hadoop's audit log says mkdirs.
		at := slices.IndexFunc(known, func(op string) bool { return strings.EqualFold(op, name) || op == "mkdir" && name == "mkdirs" })
		if at < 0 {
			return fmt.Errorf("want one of %s", strings.Join(known, ", "))
		}
		r.Ops = append(r.Ops, known[at])
	}
	return nil
}

func run(ctx context.Context, env *cli.Env, args []string) error {
	r, err := parse(args)
	if err != nil {
		return err
	}
	if len(r.files) > 0 {
		return r.print(ctx, env, audit.ReadFiles(disk.OS{}, r.files, journal.Txid(r.from)))
	}
	source, err := env.Config.FileSystemLog()
	if err != nil {
		return err
	}
	log, err := source.Open(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	if !r.follow {
		return r.print(ctx, env, log.Tail(ctx, journal.Txid(r.from)))
	}
	if err := r.print(ctx, env, log.FollowPaced(ctx, journal.Txid(r.from), followPause)); ctx.Err() == nil {
		return err
	}
	return nil
}

func (r *request) print(ctx context.Context, env *cli.Env, batches iter.Seq2[journal.Batch, error]) (err error) {
	out := bufio.NewWriter(env.Stdout)
	defer func() { err = errors.Join(err, out.Flush()) }()
	format := (*audit.Entry).AppendText
	if r.json {
		format = (*audit.Entry).AppendJSON
	}
	var oldest journal.Txid
	warned := r.from > 0
	for batch, err := range batches {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for _, record := range batch.Records {
			if oldest == 0 {
				oldest = record.Txid
			}
			if record.Marker {
				continue
			}
			e, err := edit.Decode(record.Data)
			if err != nil {
				return fmt.Errorf("txid %d: %w", record.Txid, err)
			}
			// Without this, an empty answer would seem to say that nothing happened.
			if at := time.UnixMilli(e.Time); !warned && oldest > 1 && at.After(r.Since) {
				fmt.Fprintf(env.Stderr, "audit: the edits here begin with txid %d, at %s\n", oldest, at.Format(time.RFC3339))
			}
			if warned = true; r.Picks(e) {
				entry := audit.EntryOf(uint64(record.Txid), e)
				if _, err := out.Write(format(&entry, out.AvailableBuffer())); err != nil {
					return nil // The last Flush reports it.
				}
			}
		}
		if r.follow && out.Flush() != nil {
			return nil
		}
	}
	return nil
}
