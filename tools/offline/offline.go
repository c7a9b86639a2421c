// Package offline holds the commands that read images and edits themselves, and put no work on a NameNode's namespace.
package offline

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/tools/cli"
)

const (
	// failure is Java's exit status -1.
	failure           = cli.Exit(255)
	outputBufferBytes = 64 << 10
)

// reader is the superuser of the views that these commands make for themselves.
var reader = &namespace.Caller{User: "reader"}

// Commands returns the family.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		cli.Hadoop("history", "Show the namespace as it was", historyHelp, history),
		viewer("oiv", "Print or serve an image file", oivHelp, oiv),
		viewer("oev", "Print a segment of edits", oevHelp, oev),
	}
}

// viewer makes a command that fails as Apache's viewers do.
func viewer(name, summary, help string, run func(context.Context, *cli.Env, []string) error) *cobra.Command {
	return cli.Hadoop(name, summary, help, func(ctx context.Context, env *cli.Env, args []string) error {
		err := flag.ErrHelp
		if len(args) > 0 {
			err = run(ctx, env, args)
		}
		if errors.Is(err, flag.ErrHelp) {
			fmt.Fprintln(env.Stdout, help)
		} else if err != nil {
			fmt.Fprintf(env.Stderr, "%s: %v\n", name, err)
			return failure
		}
		return nil
	})
}

// options are the flags that both viewers have, and the set to add the others to.
type options struct {
	*flag.FlagSet
	input, output, processor string
}

func newOptions(processor string) *options {
	o := &options{FlagSet: flag.NewFlagSet("", flag.ContinueOnError), output: "-", processor: processor}
	o.SetOutput(io.Discard)
	o.text(&o.input, "i", "inputFile", "inputFilename")
	o.text(&o.output, "o", "outputFile", "outputFilename")
	o.text(&o.processor, "p", "processor")
	return o
}

func (o *options) text(value *string, names ...string) {
	for _, name := range names {
		o.StringVar(value, name, *value, "")
	}
}

func (o *options) parse(args []string) error {
	switch err := o.Parse(args); {
	case err != nil:
		return err
	case o.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", o.Arg(0))
	case o.input == "":
		return errors.New("name the input with -i FILE")
	}
	input, inputErr := os.Stat(o.input)
	if output, err := os.Stat(o.output); inputErr == nil && err == nil && os.SameFile(input, output) {
		return fmt.Errorf("%s is the input, and will not be overwritten", o.output)
	}
	return inputErr
}

// write runs a printer on the output file and on copyTo, or else on standard output.
func (o *options) write(ctx context.Context, stdout, copyTo io.Writer, run printer) error {
	if o.output == "-" {
		return buffered(ctx, stdout, run)
	}
	file, err := os.Create(o.output)
	if err != nil {
		return err
	}
	return errors.Join(buffered(ctx, io.MultiWriter(file, copyTo), run), file.Close())
}

// A printer need not check each write: the buffer keeps the first error.
type printer func(*bufio.Writer) error

// buffered makes the printer's writes fail once ctx ends.
func buffered(ctx context.Context, w io.Writer, run printer) error {
	out := bufio.NewWriterSize(interruptible{ctx, w}, outputBufferBytes)
	err := run(out)
	if flushErr := out.Flush(); err == nil {
		return flushErr
	}
	return err
}

type interruptible struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}

// failed returns the error of an earlier write, which the buffer keeps.
func failed(out *bufio.Writer) error {
	_, err := out.Write(nil)
	return err
}
