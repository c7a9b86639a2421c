package offline

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unsafe"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/image"
	"github.com/tuskfs/tuskfs/tools/cli"
)

const oivHelp = `tuskfs oiv -i IMAGE [-o FILE] -p PROCESSOR [OPTIONS]
  -p Delimited [-delimiter TEXT] [-sp] [-ec]              a line for each file and folder; -sp adds the storage policy
  -p XML                                                  every inode, with its blocks, ACL and attributes
  -p FileDistribution [-maxSize N] [-step N] [-format]    how many files there are of each size
  -p Web [-addr HOST:PORT]                                read-only WebHDFS, at localhost:5978; this is the default
  -t FOLDER                                               where a compressed image is unpacked meanwhile`

func oiv(ctx context.Context, env *cli.Env, args []string) error {
	o := newOptions("Web")
	var table delimited
	var sizes distribution
	var temp, threads string
	o.StringVar(&table.delimiter, "delimiter", "\t", "")
	o.BoolVar(&table.storagePolicy, "sp", false, "")
	o.BoolVar(&table.erasureCoding, "ec", false, "")
	o.Int64Var(&sizes.maxSize, "maxSize", 0, "")
	o.Int64Var(&sizes.step, "step", 0, "")
	o.BoolVar(&sizes.ranges, "format", false, "")
	address := o.String("addr", "localhost:5978", "")
	o.text(&temp, "t", "temp")
	o.text(&threads, "m", "multiThread") // One is enough.
	if err := o.parse(args); err != nil {
		return err
	}
	return withImage(o.input, temp, func(header image.Header, view *namespace.View) error {
		var run printer
		switch strings.ToLower(o.processor) {
		case "web":
			return serve(ctx, env, view, *address)
		case "delimited":
			run = func(out *bufio.Writer) error { return table.print(out, view) }
		case "filedistribution":
			run = func(out *bufio.Writer) error { return sizes.print(ctx, out, view) }
		case "xml":
			run = func(out *bufio.Writer) error { return printImage(xmlWriter{Writer: out}, header, view) }
		default:
			return fmt.Errorf("the processor %q is unsupported: want Delimited, XML, FileDistribution or Web", o.processor)
		}
		return o.write(ctx, env.Stdout, io.Discard, run)
	})
}

// withImage checks an image, and lends use a view that reads the file in place. Nothing that the view gives may be kept.
func withImage(path, temp string, use func(image.Header, *namespace.View) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := borrow(path, file, use); !errors.Is(err, image.ErrCompressed) {
		return err
	}
	plain, err := os.CreateTemp(temp, "fsimage")
	if err != nil {
		return err
	}
	defer os.Remove(plain.Name())
	defer plain.Close()
	if err := image.Decompress(plain, file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return borrow(path, plain, use)
}

func borrow(path string, file *os.File, use func(image.Header, *namespace.View) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return fmt.Errorf("%s is empty, or not a regular file", path)
	}
	data, release, err := mapFile(file, info.Size())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	header, view, err := image.Borrow(unsafe.String(unsafe.SliceData(data), len(data)))
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", path, err), release())
	}
	return errors.Join(use(header, view.Fork(namespace.Options{Superuser: reader.User, NoPermissions: true}).View()), release())
}
