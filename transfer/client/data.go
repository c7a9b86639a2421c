package client

import (
	"context"
	"errors"
	"io"
)

// CreateOptions varies a Create. Zero values mean the client's settings.
type CreateOptions struct {
	Overwrite bool
	// NoParents fails if the folder is missing, where otherwise it is made.
	NoParents bool
	// Perm is 0o666 by default. The umask applies.
	Perm        Perm
	Replication int
	BlockSize   int64
	// FavoredNodes holds the host:port of DataNodes that should get the replicas.
	FavoredNodes []string
}

// AppendOptions varies an Append.
type AppendOptions struct {
	// NewBlock leaves the last block as it is, even if it has room.
	NewBlock bool
}

// FileChecksum is a digest of a file's content, as Hadoop's shell prints it.
type FileChecksum struct {
	Algorithm string
	Bytes     []byte
}

// Writer writes a file.
type Writer struct{}

// Reader reads a file.
type Reader struct{}

func (c *Client) Create(ctx context.Context, name string, options CreateOptions) (*Writer, error) {
	return nil, errors.ErrUnsupported
}
func (c *Client) Append(ctx context.Context, name string, options AppendOptions) (*Writer, error) {
	return nil, errors.ErrUnsupported
}
func (c *Client) Open(ctx context.Context, name string) (*Reader, error) {
	return nil, errors.ErrUnsupported
}
func (c *Client) ReadFile(ctx context.Context, name string) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
func (c *Client) WriteFile(ctx context.Context, name string, data []byte) error {
	return errors.ErrUnsupported
}
func (c *Client) Checksum(ctx context.Context, name string) (FileChecksum, error) {
	return FileChecksum{}, errors.ErrUnsupported
}
func (c *Client) CompositeChecksum(ctx context.Context, name string) (FileChecksum, error) {
	return FileChecksum{}, errors.ErrUnsupported
}
func (w *Writer) Write(p []byte) (int, error)                  { return 0, errors.ErrUnsupported }
func (w *Writer) ReadFrom(r io.Reader) (int64, error)          { return 0, errors.ErrUnsupported }
func (w *Writer) Flush() error                                 { return errors.ErrUnsupported }
func (w *Writer) Sync() error                                  { return errors.ErrUnsupported }
func (w *Writer) Close() error                                 { return errors.ErrUnsupported }
func (w *Writer) Abort()                                       {}
func (r *Reader) Read(p []byte) (int, error)                   { return 0, errors.ErrUnsupported }
func (r *Reader) ReadAt(p []byte, offset int64) (int, error)   { return 0, errors.ErrUnsupported }
func (r *Reader) Seek(offset int64, whence int) (int64, error) { return 0, errors.ErrUnsupported }
func (r *Reader) WriteTo(w io.Writer) (int64, error)           { return 0, errors.ErrUnsupported }
func (r *Reader) Size() int64                                  { return 0 }
func (r *Reader) SkipChecksums()                               {}
func (r *Reader) Close() error                                 { return errors.ErrUnsupported }
