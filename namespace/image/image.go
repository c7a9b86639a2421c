// Package image saves a view of the namespace to a stream, and loads it again.
//
//	image:  "TUSKFSIM" | version (4 bytes) | header frame | section frame... | end frame
//	frame:  length (4 bytes) | CRC32C of its position, its length and its bytes (4 bytes) | bytes
//
// The header is a msgpack map, and the end frame is empty. Each section is compressed alone. Numbers are big-endian.
package image

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"

	"github.com/tuskfs/tuskfs/namespace"
)

// Header opens an image.
type Header struct {
	Txid        uint64 // Save takes it from the view.
	ClusterID   string
	PoolID      string
	NamespaceID uint32
	Created     int64 // When the cluster was formatted, in milliseconds since 1970.
	Compression Compression
}

// ErrCorrupt marks an image that is damaged or cut short.
var ErrCorrupt = errors.New("corrupt image")

// ErrFormat marks a file of another format or version, such as an image of Apache HDFS.
var ErrFormat = errors.New("unsupported image format")

func corrupt(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrCorrupt, err)
}

// Save writes the view, on all cores. The same view and header give the same bytes.
func Save(w io.Writer, header Header, view *namespace.View) error {
	header.Txid = view.Txid()
	out := &frameWriter{w: w}
	if err := out.start(header); err != nil {
		return err
	}
	if err := inParallel(view.Sections(), header.Compression.compress, out.write); err != nil {
		return err
	}
	return out.write(nil)
}

// Load reads an image to its end, on all cores.
func Load(r io.Reader) (Header, *namespace.View, error) {
	var sections []*namespace.Section
	header, err := scan(r, func(s *namespace.Section) { sections = append(sections, s) })
	if err != nil {
		return header, nil, err
	}
	return assemble(header, sections)
}

func assemble(header Header, sections []*namespace.Section) (Header, *namespace.View, error) {
	view, err := namespace.Assemble(sections)
	if err != nil {
		return header, nil, corrupt(err)
	}
	if view.Txid() != header.Txid {
		return header, nil, fmt.Errorf("%w: its header says txid %d, and its contents %d", ErrCorrupt, header.Txid, view.Txid())
	}
	return header, view, nil
}

// Verify checks the checksum and the structure of every section, in constant memory.
func Verify(r io.Reader) (Header, error) { return scan(r, func(*namespace.Section) {}) }

func scan(r io.Reader, visit func(*namespace.Section)) (Header, error) {
	in := &frameReader{r: r}
	header, err := in.start()
	if err != nil {
		return header, err
	}
	parse := func(stored []byte) (*namespace.Section, error) {
		data, err := header.Compression.decompress(stored)
		if err != nil {
			return nil, corrupt(err)
		}
		section, err := namespace.ParseSection(data)
		return section, corrupt(err)
	}
	err = inParallel(in.sections, parse, func(s *namespace.Section) error {
		visit(s)
		return nil
	})
	return header, errors.Join(err, in.err)
}

// inParallel transforms a few inputs at a time, and consumes the results in order. Only transform runs on other
// goroutines, and none outlives the call.
func inParallel[T any](inputs iter.Seq[[]byte], transform func([]byte) (T, error), consume func(T) error) error {
	type job struct {
		done   chan struct{}
		result T
		err    error
	}
	var running []*job
	var err error
	finishOldest := func() {
		oldest := running[0]
		running[0], running = nil, running[1:]
		if <-oldest.done; err == nil {
			err = oldest.err
		}
		if err == nil {
			err = consume(oldest.result)
		}
	}
	for input := range inputs {
		j := &job{done: make(chan struct{})}
		running = append(running, j)
		go func() {
			defer close(j.done)
			j.result, j.err = transform(input)
		}()
		if len(running) > min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) {
			finishOldest()
		}
		if err != nil {
			break
		}
	}
	for len(running) > 0 {
		finishOldest()
	}
	return err
}
