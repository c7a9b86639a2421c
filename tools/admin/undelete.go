package admin

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const undeleteHelp = `tuskfs undelete [--to PATH] [--txid N] PATH
    Bring back the file or tree that was last deleted or overwritten under PATH, or the one with this txid.
tuskfs undelete --list [PATH]
    List what is held of the deletes at or below PATH, oldest first.
tuskfs undelete --purge PATH
    Erase all of those now, for good.`

func undelete(ctx context.Context, s *session, args arguments) error {
	to, toErr := args.value("-to", "")
	txidText, txidErr := args.value("-txid", "0")
	if err := cmp.Or(toErr, txidErr); err != nil {
		return err
	}
	txid, err := strconv.ParseUint(txidText, 10, 64)
	if err != nil {
		return misuse("%q is not a txid", txidText)
	}
	list, purge := args.flag("-list"), args.flag("-purge")
	if list && purge || (list || purge) && (to != "" || txid != 0) {
		return misuse("--list and --purge take no other option")
	}
	if list && len(args) == 0 {
		args = arguments{"/"}
	}
	if err := args.exactly(1); err != nil {
		return err
	}
	name, err := s.connectTo(args[0])
	switch {
	case err != nil:
		return err
	case list:
		return listDeleted(ctx, s, name)
	case purge:
		purged, err := s.client.PurgeDeleted(ctx, name)
		if err == nil {
			s.printf("Deletes purged: %d\n", purged)
		}
		return err
	case to != "" && !path.IsAbs(to):
		return misuse("--to needs an absolute path, with no scheme")
	}
	if err = s.client.Undelete(ctx, name, client.UndeleteOptions{To: to, Txid: txid}); err == nil {
		s.printf("Undeleted %s\n", cmp.Or(to, name))
	}
	return err
}

func listDeleted(ctx context.Context, s *session, name string) error {
	table := tabwriter.NewWriter(s.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TXID\tDELETED\tBY\tINODES\tSPACE\tPATH")
	var inodes, space int64
	for d, err := range s.client.ListDeleted(ctx, name) {
		if err != nil {
			return err
		}
		inodes, space = inodes+d.Inodes, space+d.Space
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%s\t%s\n",
			d.Txid, d.Time.Format(time.DateTime), dfs.Printable(d.User), d.Inodes, dfs.BytesText(d.Space), dfs.Printable(d.Path))
	}
	fmt.Fprintf(table, "Held: %d files and folders, %s with all replicas\n", inodes, dfs.BytesText(space))
	return table.Flush()
}
