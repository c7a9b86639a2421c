package journalcmd

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/journal"
)

func (f *family) status() *cobra.Command {
	var asJSON bool
	command := f.onLog("status", "Show each member's epochs, range and lag", func(command *cobra.Command, log *journal.Log) error {
		status, err := log.Status(command.Context())
		if err != nil {
			return err
		}
		if !asJSON {
			return printStatus(command.OutOrStdout(), status)
		}
		encoder := json.NewEncoder(command.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(status)
	})
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, with every segment")
	return command
}

func printStatus(out io.Writer, status journal.Status) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	writer := "none"
	if status.Leased {
		writer = "holds the lease"
	}
	fmt.Fprintf(table, "Application:\t%s\nCommitted:\t%s\nSegments:\t%d\nEpoch:\t%d\nWriter:\t%s\n",
		status.Application, span(status.First, status.Committed), len(status.Segments), status.Epoch, writer)
	for _, name := range slices.Sorted(maps.Keys(status.Cursors)) {
		fmt.Fprintf(table, "Cursor %s:\t%d\n", name, status.Cursors[name])
	}
	fmt.Fprint(table, "\nMEMBER\tPROMISED EPOCH\tWRITER EPOCH\tHOLDS\tLAG\tSTATE\n")
	for _, m := range status.Members {
		if m.Error != "" {
			fmt.Fprintf(table, "%s\t-\t-\t-\t-\t%s\n", m.Address, m.Error)
			continue
		}
		state := "voting"
		if !m.Voting {
			state = "rejoining"
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%d\t%s\n", m.Address, m.PromisedEpoch, m.WriterEpoch, span(m.First, m.Last), m.Lag, state)
	}
	return table.Flush()
}

func span(first, last journal.Txid) string {
	if last < first || last == 0 {
		return "none"
	}
	return fmt.Sprintf("%d-%d", first, last)
}
