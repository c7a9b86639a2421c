package image

import (
	"errors"
	"io"
	"strings"

	"github.com/tuskfs/tuskfs/namespace"
)

// ErrCompressed means that an image needs Decompress before Borrow.
var ErrCompressed = errors.New("a compressed image cannot be used in place")

// Borrow is Load for an image that is in memory, such as a mapped file. The view points into data, and needs only an
// index of its own.
func Borrow(data string) (Header, *namespace.View, error) {
	rest := strings.NewReader(data)
	in := &frameReader{r: rest}
	header, err := in.start()
	if err != nil {
		return header, nil, err
	}
	if header.Compression != None {
		return header, nil, ErrCompressed
	}
	var sections []*namespace.Section
	for checked := range in.sections {
		end := len(data) - rest.Len()
		section, err := namespace.BorrowSection(data[end-len(checked) : end])
		if err != nil {
			return header, nil, corrupt(err)
		}
		sections = append(sections, section)
	}
	if in.err != nil {
		return header, nil, in.err
	}
	return assemble(header, sections)
}

// Decompress copies an image to one without compression, in constant memory.
func Decompress(w io.Writer, r io.Reader) error {
	in, out := &frameReader{r: r}, &frameWriter{w: w}
	header, err := in.start()
	if err != nil {
		return err
	}
	compression := header.Compression
	header.Compression = None
	if err := out.start(header); err != nil {
		return err
	}
	err = inParallel(in.sections, func(stored []byte) ([]byte, error) {
		section, err := compression.decompress(stored)
		return section, corrupt(err)
	}, out.write)
	if err := errors.Join(err, in.err); err != nil {
		return err
	}
	return out.write(nil)
}
