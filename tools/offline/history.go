package offline

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/checkpoint"
	"github.com/tuskfs/tuskfs/tools/cli"
)

const historyHelp = `tuskfs history ls --at TXID|TIME [-R] PATH...
tuskfs history stat --at TXID|TIME [-R] PATH...
TIME is like 2027-01-04T12:30:00Z, "2027-01-04 12:30", or 90m for that long ago. ` + "`tuskfs audit`" + ` gives txids.
It needs the cluster's secret, the JournalNodes, and one NameNode of any role.`

func history(ctx context.Context, env *cli.Env, args []string) error {
	flags := flag.NewFlagSet("history", flag.ContinueOnError)
	at, recursive := flags.String("at", "", ""), flags.Bool("R", false, "")
	words, err := cli.ParseFlags(flags, args)
	if err != nil {
		return err
	}
	if len(words) < 2 || words[0] != "ls" && words[0] != "stat" || *at == "" {
		return fmt.Errorf("want ls or stat, --at, and a path\n%s", historyHelp)
	}
	verb, paths := words[0], words[1:]
	for _, name := range paths {
		if !path.IsAbs(name) {
			return fmt.Errorf("%q: want a path that starts with /", name)
		}
	}
	view, err := viewAt(ctx, env, *at)
	if err != nil {
		return err
	}
	fmt.Fprintf(env.Stderr, "As of txid %d:\n", view.Txid())
	return buffered(ctx, env.Stdout, func(out *bufio.Writer) (errs error) {
		for _, name := range paths {
			errs = errors.Join(errs, show(out, view, path.Clean(name), verb == "ls", *recursive))
		}
		return errs
	})
}

func viewAt(ctx context.Context, env *cli.Env, when string) (*namespace.View, error) {
	var moment checkpoint.Moment
	var err error
	if moment.Txid, err = strconv.ParseUint(when, 10, 63); err != nil {
		if moment.Time, err = cli.ParseTime(when, time.Now()); err != nil {
			return nil, fmt.Errorf("--at: %w; or a txid", err)
		}
	}
	source, err := env.Config.FileSystemLog()
	if err != nil {
		return nil, err
	}
	log, err := source.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	return checkpoint.At(ctx, log, source.NameNodes, moment)
}

// show prints a path or, for a listing of a folder, what is in it.
func show(out *bufio.Writer, view *namespace.View, top string, listing, recursive bool) error {
	status, err := view.Stat(reader, top)
	if err != nil {
		return err
	}
	visit := func(name string, s *namespace.Status) error {
		if !listing {
			printStatus(out, view, name, s)
		} else if name != top || !s.Folder {
			printRow(out, name, s)
		}
		return failed(out)
	}
	switch {
	case recursive:
		return view.Walk(reader, top, visit)
	case listing && status.Folder:
		_, err := view.List(reader, top, "", func(s *namespace.Status) bool { return visit(path.Join(top, s.Name), s) == nil })
		return err
	}
	return visit(top, &status)
}

func printRow(out *bufio.Writer, name string, s *namespace.Status) {
	copies := "-"
	if !s.Folder {
		copies = strconv.Itoa(int(s.Replication))
	}
	fmt.Fprintf(out, "%-11s%3s %-8s %-10s %10d %s %s\n", permissions(s), copies, harmless(s.Owner), harmless(s.Group), s.Length,
		time.UnixMilli(s.Modified).Format(minuteLayout), harmless(name))
}

func printStatus(out *bufio.Writer, view *namespace.View, name string, s *namespace.Status) {
	field := func(label string, value any) {
		fmt.Fprintf(out, "  %-12s %s\n", label+":", harmless(fmt.Sprint(value)))
	}
	fmt.Fprintln(out, harmless(name))
	field("Inode", s.ID)
	field("Permissions", permissions(s))
	field("Owner", s.Owner)
	field("Group", s.Group)
	for _, entry := range view.Inspect(s.ID).ACL {
		field("ACL", aclText(entry))
	}
	field("Modified", time.UnixMilli(s.Modified).Format(time.RFC3339Nano))
	if s.Folder {
		field("Entries", s.Children)
		return
	}
	field("Length", s.Length)
	field("Replication", s.Replication)
	field("Blocks", s.Blocks)
	if file, open := view.OpenFile(s.ID); open {
		field("Writer", file.Holder)
	}
}

// harmless quotes text that could forge a line, or act on a terminal.
func harmless(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.Quote(text)
	}
	return text
}
