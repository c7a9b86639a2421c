package journalcmd

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/journal"
)

// Lines that arrive during one commit share the next, up to these bounds.
const (
	maxWaitingLines = 256
	maxBatchBytes   = 1 << 20
	maxBatchLines   = 1 << 14
)

var errInterrupted = errors.New("interrupted")

func (f *family) append() *cobra.Command {
	return f.onLog("append", "Append each line of standard input, and print its txid once it is committed", func(command *cobra.Command, log *journal.Log) error {
		return f.asWriter(command.Context(), log, func(writer *journal.Writer) error {
			return appendLines(command.Context(), writer, command.InOrStdin(), command.OutOrStdout())
		})
	})
}

func appendLines(ctx context.Context, writer *journal.Writer, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := make(chan []byte, maxWaitingLines)
	var inputErr error
	go func() {
		defer close(lines)
		inputErr = readLines(ctx, in, lines)
	}()
	txids := bufio.NewWriter(out)
	for reported := writer.Marker(); ; {
		select {
		case <-ctx.Done():
			return errInterrupted
		case <-writer.Done():
			return writer.Err()
		case line, more := <-lines:
			if !more {
				return inputErr
			}
			last, err := commit(ctx, writer, line, lines)
			if err != nil {
				return fmt.Errorf("from line %d on: %w", reported+1-writer.Marker(), err)
			}
			for ; reported < last; reported++ {
				fmt.Fprintln(txids, reported+1)
			}
			if err := txids.Flush(); err != nil {
				return err
			}
		}
	}
}

// readLines keeps every byte of a line but its line feed.
func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	buffered := bufio.NewReaderSize(in, journal.MaxRecordBytes+2)
	for number := 1; ; number++ {
		line, err := buffered.ReadSlice('\n')
		record := bytes.TrimSuffix(line, []byte("\n"))
		switch {
		case len(record) > journal.MaxRecordBytes:
			return fmt.Errorf("line %d is longer than the limit of %d bytes", number, journal.MaxRecordBytes)
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(line) == 0:
			return nil
		}
		select {
		case lines <- bytes.Clone(record):
		case <-ctx.Done():
			return errInterrupted
		}
		if err != nil {
			return nil
		}
	}
}

// commit appends a line and those that are waiting behind it, and gives the last txid.
func commit(ctx context.Context, writer *journal.Writer, line []byte, waiting <-chan []byte) (journal.Txid, error) {
	last, err := writer.Stage(line)
	for count, size := 1, len(line); err == nil && len(waiting) > 0 && count < maxBatchLines && size < maxBatchBytes; count++ {
		line = <-waiting
		size += len(line)
		last, err = writer.Stage(line)
	}
	if err != nil {
		return 0, err
	}
	outcome := make(chan error, 1)
	writer.Flush(func(err error) { outcome <- err })
	select {
	case err := <-outcome:
		return last, err
	case <-ctx.Done():
		return 0, fmt.Errorf("%w: %w", errInterrupted, journal.ErrInDoubt)
	}
}
