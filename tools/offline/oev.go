package offline

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/segment"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/tools/cli"
)

const oevHelp = `tuskfs oev -i SEGMENT [-o FILE] [-p XML|stats] [-v] [-r]
  -p XML     every edit; this is the default
  -p stats   how many there are of each operation
  -v         print to standard output as well as to FILE
  -r         skip an edit that cannot be decoded, and say so`

// editsVersion stands where Apache's viewer prints its layout version, which is negative.
const editsVersion = 1

func oev(ctx context.Context, env *cli.Env, args []string) error {
	o := newOptions("XML")
	var verbose, skip bool
	for name, value := range map[string]*bool{"v": &verbose, "verbose": &verbose, "r": &skip, "recover": &skip} {
		o.BoolVar(value, name, false, "")
	}
	if err := o.parse(args); err != nil {
		return err
	}
	// Before the output is replaced, make sure that the input is a segment.
	probe, err := segment.Open(disk.OS{}, o.input)
	if err != nil {
		return fmt.Errorf("%s is not a segment of TuskFS's (those of Apache HDFS are unsupported): %w", o.input, err)
	}
	_ = probe.Close() // It was only read.
	records := func(visit func(txid segment.Txid, e *edit.Edit) error) error {
		for record, err := range segment.Records(disk.OS{}, o.input) {
			if err != nil {
				return err
			}
			var e *edit.Edit // A marker has none.
			if !record.Marker {
				e, err = edit.Decode(record.Data)
			}
			if err != nil && skip {
				fmt.Fprintf(env.Stderr, "oev: skipping txid %d: %v\n", record.Txid, err)
			} else if err != nil {
				return fmt.Errorf("txid %d: %w; -r skips it", record.Txid, err)
			} else if err := visit(record.Txid, e); err != nil {
				return err
			}
		}
		return nil
	}
	copyTo := io.Discard
	if verbose {
		copyTo = env.Stdout
	}
	switch strings.ToLower(o.processor) {
	case "xml":
		return o.write(ctx, env.Stdout, copyTo, edits(records).printXML)
	case "stats":
		return o.write(ctx, env.Stdout, copyTo, edits(records).printCounts)
	}
	return fmt.Errorf("the processor %q is unsupported: want XML or stats", o.processor)
}

// edits visits a segment's edits, until one cannot be read or visit fails.
type edits func(visit func(segment.Txid, *edit.Edit) error) error

// printXML leaves the document open after an error, so that no parser takes it for whole.
func (all edits) printXML(out *bufio.Writer) error {
	w := xmlWriter{out, "\n  "}
	w.raw(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>`, "\n<EDITS>")
	w.number("EDITS_VERSION", editsVersion)
	err := all(func(txid segment.Txid, e *edit.Edit) error {
		w.element("RECORD", func(w xmlWriter) {
			w.text("OPCODE", opcodeOf(e).name)
			w.element("DATA", func(w xmlWriter) {
				if w.number("TXID", int64(txid)); e != nil {
					printEdit(w, e)
				}
			})
		})
		return failed(out)
	})
	if err == nil {
		w.raw("\n</EDITS>")
	}
	w.raw("\n")
	return err
}

func (all edits) printCounts(out *bufio.Writer) error {
	counts := map[opcode]int{markerOpcode: 0, setACLOpcode: 0, disallowOpcode: 0}
	for _, known := range opcodes {
		counts[known] = 0
	}
	err := all(func(_ segment.Txid, e *edit.Edit) error {
		counts[opcodeOf(e)]++
		return nil
	})
	fmt.Fprintf(out, "    %-30s      : %d\n", "VERSION", editsVersion)
	for _, op := range slices.SortedFunc(maps.Keys(counts), func(a, b opcode) int { return a.number - b.number }) {
		fmt.Fprintf(out, "    %-30s (%3d): %d\n", op.name, op.number, counts[op])
	}
	if err != nil {
		fmt.Fprintf(out, "EXITING ON ERROR: %v\n", err)
	}
	return err
}
