// Package image saves a view of the namespace to a stream, and loads it again.
package image

import (
	"errors"
	"io"

	"github.com/tuskfs/tuskfs/namespace"
)

// Compression says how an image's sections are stored.
type Compression uint8

// The compressions.
const (
	None Compression = iota
	Zstd
	Gzip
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

// Save writes the view, on all cores. The same view and header give the same bytes.
func Save(w io.Writer, header Header, view *namespace.View) error { panic("pending") }

// Load reads an image to its end, on all cores.
func Load(r io.Reader) (Header, *namespace.View, error) { panic("pending") }

// Verify checks every checksum of an image, in constant memory.
func Verify(r io.Reader) (Header, error) { panic("pending") }

// ReadHeader reads only the start of an image.
func ReadHeader(r io.Reader) (Header, error) { panic("pending") }
