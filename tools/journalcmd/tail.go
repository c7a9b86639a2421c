package journalcmd

import (
	"bufio"
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/tools/cli"
)

func (f *family) tail() *cobra.Command {
	var from uint64
	var follow bool
	command := f.onLog("tail", "Print the committed records, each after its txid and a tab", func(command *cobra.Command, log *journal.Log) error {
		read := log.Tail
		if follow {
			read = log.Follow
		}
		ctx, out := command.Context(), bufio.NewWriter(command.OutOrStdout())
		onTerminal := cli.IsTerminal(command.OutOrStdout())
		for batch, err := range read(ctx, journal.Txid(from)) {
			if follow && ctx.Err() != nil {
				return nil
			}
			if err != nil {
				return err
			}
			for _, record := range batch.Records {
				if !record.Marker {
					fmt.Fprintf(out, recordFormat(record.Data, onTerminal), record.Txid, record.Data)
				}
			}
			if err := out.Flush(); err != nil {
				return err
			}
		}
		return nil
	})
	command.Long = command.Short + `.
A txid is skipped wherever a writer began. A record is quoted if it has a line feed or, on a terminal, is not text.`
	command.Flags().Uint64Var(&from, "from", 0, "start at this `TXID` and not at the oldest")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "wait for more at the end")
	return command
}

func recordFormat(data []byte, onTerminal bool) string {
	isControl := func(r rune) bool { return r != '\t' && unicode.IsControl(r) }
	if bytes.Contains(data, []byte("\n")) || onTerminal && (!utf8.Valid(data) || bytes.ContainsFunc(data, isControl)) {
		return "%d\t%q\n"
	}
	return "%d\t%s\n"
}
