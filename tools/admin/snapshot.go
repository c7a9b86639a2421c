package admin

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const minuteFormat = "2006-01-02 15:04"

func snapshotCommands() []*cobra.Command {
	return []*cobra.Command{
		single("lsSnapshottableDir", "List the folders that may have snapshots", "tuskfs lsSnapshottableDir", lsSnapshottableDir),
		single("lsSnapshot", "List a folder's snapshots", "tuskfs lsSnapshot FOLDER", lsSnapshot),
		single("snapshotDiff", "Compare two snapshots", `tuskfs snapshotDiff FOLDER FROM TO
    FROM and TO name snapshots, and "." is the present. M is modified, + created, - deleted and R renamed.`, snapshotDiff),
	}
}

// single makes a command that has no verbs, and fails with status 1.
func single(name, summary, help string, run func(context.Context, *session, arguments) error) *cobra.Command {
	return cli.Hadoop(name, summary, help, func(ctx context.Context, env *cli.Env, args []string) error {
		s := &session{Env: env}
		defer s.close()
		err := run(ctx, s, args)
		if err == nil {
			return nil
		}
		s.warnf("%s: %s\n", name, dfs.Describe(err))
		if _, misused := errors.AsType[usageError](err); misused {
			s.warnf("Usage:\n%s\n", help)
		}
		return cli.Exit(1)
	})
}

func allowSnapshots(doing string, call func(*client.Client, context.Context, string) error) func(context.Context, *session, []string) error {
	return func(ctx context.Context, s *session, args []string) error {
		folder, err := s.connectTo(args[0])
		if err == nil {
			err = call(s.client, ctx, folder)
		}
		if err == nil {
			s.printf("%s snapshot on %s succeeded\n", doing, args[0])
		}
		return err
	}
}

func lsSnapshottableDir(ctx context.Context, s *session, args arguments) error {
	if err := args.exactly(0); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	folders, err := s.client.Snapshottables(ctx)
	if err != nil {
		return err
	}
	var rows []folderRow
	for _, f := range folders {
		rows = append(rows, folderRow{f.FileStatus, f.Snapshots, strconv.Itoa(f.MaxSnapshots)})
	}
	s.printFolders(rows)
	return nil
}

func lsSnapshot(ctx context.Context, s *session, args arguments) error {
	if err := args.exactly(1); err != nil {
		return err
	}
	folder, err := s.connectTo(args[0])
	if err != nil {
		return err
	}
	snapshots, err := s.client.Snapshots(ctx, folder)
	if err != nil {
		return err
	}
	var rows []folderRow
	for _, snapshot := range snapshots {
		rows = append(rows, folderRow{snapshot.FileStatus, snapshot.Number, "ACTIVE"})
	}
	s.printFolders(rows)
	return nil
}

// A folderRow is a line like those of `ls`, with two more columns before the path.
type folderRow struct {
	client.FileStatus
	number int
	note   string
}

func (s *session) printFolders(rows []folderRow) {
	var owner, group, number int
	for _, row := range rows {
		owner, group, number = max(owner, len(row.Owner)), max(group, len(row.Group)), max(number, len(strconv.Itoa(row.number)))
	}
	for _, row := range rows {
		s.printf("d%s 0 %-*s %-*s 0 %s %*d %s %s\n", dfs.ModeText(uint16(row.Perm)), owner, row.Owner, group, row.Group,
			row.ModTime.Format(minuteFormat), number, row.number, row.note, row.Path)
	}
	if len(rows) == 0 {
		s.printf("\n")
	}
}

func snapshotDiff(ctx context.Context, s *session, args arguments) error {
	if err := args.exactly(3); err != nil {
		return err
	}
	folder, err := s.connectTo(args[0])
	if err != nil {
		return err
	}
	from, fromTitle := snapshotNamed(args[1])
	to, toTitle := snapshotNamed(args[2])
	lines, err := s.client.SnapshotDiff(ctx, folder, from, to)
	if err != nil {
		return err
	}
	dotted := func(relative string) string { return strings.TrimSuffix("./"+relative, "/") }
	var report strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&report, "%s\t%s", line.Change, dotted(line.Path))
		if line.To != "" {
			fmt.Fprintf(&report, " -> %s", dotted(line.To))
		}
		report.WriteByte('\n')
	}
	s.printf("Difference between %s and %s under directory %s:\n%s\n", fromTitle, toTitle, folder, &report)
	return nil
}

func snapshotNamed(arg string) (name, title string) {
	if arg == "." {
		return "", "current directory"
	}
	if parent, last := path.Split(arg); parent == ".snapshot/" || parent == "/.snapshot/" {
		arg = last
	}
	return arg, "snapshot " + arg
}
