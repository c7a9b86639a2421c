package webhdfs

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tuskfs/tuskfs/journal/share"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// stallTimeout is how long a caller may send or take no bytes of a file.
	stallTimeout = 5 * time.Minute
	// rangeStep is how much of a range is fetched at a time.
	rangeStep = 2 << 20
	// MaxDataRequests is how many requests a DataNode serves at once. An upload holds about 5 MiB.
	MaxDataRequests = 256
)

// DataOptions configure a DataNode's half.
type DataOptions struct {
	Options
	// Client reaches the DataNode's own NameNodes. No URL can name others.
	Client client.Options
	// Authority is the file system's nameservice, or its NameNode's host:port.
	Authority string
}

// MountData serves the operations that NameNodes redirect to a DataNode. A URL holds no state, and may be used again.
func MountData(handle func(string, http.Handler), o DataOptions) {
	requests := share.NewPool(MaxDataRequests, "WebHDFS requests that a DataNode serves at once")
	Mount(handle, o.Options, map[string]Operation{
		"GET OPEN":            o.connected(requests, open),
		"GET GETFILECHECKSUM": o.connected(requests, fileChecksum),
		"PUT CREATE":          o.connected(requests, o.create),
		"POST APPEND":         o.connected(requests, appendTo),
	})
}

// connected gives each request a client of its own, and so its own leases.
func (o DataOptions) connected(requests *share.Pool, serve func(http.ResponseWriter, *Request, *client.Client) error) Operation {
	return func(w http.ResponseWriter, r *Request) error {
		place := requests.Of(r.Caller)
		if err := place.Take(1); err != nil {
			return ipc.Errorf(wire.RetriableException, "%v", err)
		}
		defer place.Give(1)
		options := o.Client
		masked, _ := r.Permission(0o644)
		options.User, options.RealUser, options.CallerContext = r.User, r.RealUser, r.CallerContext()
		options.Umask, options.ObserverReads = new(0o777&^masked), false
		c, err := client.New(options)
		if err != nil {
			return err
		}
		defer c.Close()
		return serve(w, r, c)
	}
}

func open(w http.ResponseWriter, r *Request, c *client.Client) error {
	offset, length := r.Int("offset", 0, 0), r.Int("length", math.MaxInt64, 0)
	if err := r.Err(); err != nil {
		return err
	}
	file, err := c.Open(r.Context(), r.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if offset > file.Size() {
		return ipc.Errorf(wire.EOFException, "Cannot seek after EOF")
	}
	length = min(length, file.Size()-offset)
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	sent, err := send(&stream{Writer: w, control: http.NewResponseController(w)}, file, offset, length)
	if err != nil && sent > 0 {
		panic(http.ErrAbortHandler) // Only a broken connection can still tell the caller.
	}
	return err
}

func send(w io.Writer, file *client.Reader, offset, length int64) (int64, error) {
	if offset+length < file.Size() {
		buffer := packet.NewBuffer(int(min(length, rangeStep)))
		defer buffer.Release()
		return io.CopyBuffer(w, io.NewSectionReader(file, offset, length), buffer.Bytes)
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return file.WriteTo(w)
}

func fileChecksum(w http.ResponseWriter, r *Request, c *client.Client) error {
	sum, err := c.Checksum(r.Context(), r.Path)
	if err == nil {
		Reply(w, "FileChecksum", Object{"algorithm": sum.Algorithm, "bytes": hex.EncodeToString(sum.Bytes), "length": len(sum.Bytes)})
	}
	return err
}

func (o DataOptions) create(w http.ResponseWriter, r *Request, c *client.Client) error {
	flags := r.Flags("createflag", "CREATE", "OVERWRITE", "APPEND", "LAZY_PERSIST", "NEW_BLOCK", "NO_LOCAL_WRITE", "SHOULD_REPLICATE")
	_, unmasked := r.Permission(0o644)
	options := client.CreateOptions{
		Overwrite: r.Bool("overwrite", false) || flags["OVERWRITE"], NoParents: !r.Bool("createparent", true), Perm: unmasked,
		Replication: r.Replication(), BlockSize: r.Int("blocksize", 0, 1), LazyPersist: flags["LAZY_PERSIST"],
	}
	if err := r.Err(); err != nil {
		return err
	}
	ctx := context.WithoutCancel(r.Context())
	file, err := c.Create(ctx, r.Path, options)
	if errors.Is(err, fs.ErrExist) && flags["APPEND"] {
		file, err = c.Append(ctx, r.Path, client.AppendOptions{NewBlock: flags["NEW_BLOCK"]})
	}
	if err == nil {
		err = receive(w, r, file)
	}
	if err == nil {
		w.Header().Set("Location", (&url.URL{Scheme: "hdfs", Host: o.Authority, Path: r.Path}).String())
		w.WriteHeader(http.StatusCreated)
	}
	return err
}

func appendTo(w http.ResponseWriter, r *Request, c *client.Client) error {
	file, err := c.Append(context.WithoutCancel(r.Context()), r.Path, client.AppendOptions{})
	if err != nil {
		return err
	}
	return receive(w, r, file)
}

// receive closes the file even if the caller hangs up, so that its next request finds no lease in the way.
func receive(w http.ResponseWriter, r *Request, file *client.Writer) error {
	_, err := file.ReadFrom(&stream{Reader: r.Body, control: http.NewResponseController(w)})
	return cmp.Or(err, file.Close())
}

// A stream is one direction of a request, which fails when the caller stalls.
type stream struct {
	io.Reader
	io.Writer
	control *http.ResponseController
}

// Read fills p, however small the pieces that arrive, so that the pipeline gets several packets at a time.
func (s *stream) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if err = s.control.SetReadDeadline(time.Now().Add(stallTimeout)); err == nil {
			var got int
			got, err = s.Reader.Read(p[n:])
			n += got
		}
	}
	return n, err
}

func (s *stream) Write(p []byte) (int, error) {
	if err := s.control.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return s.Writer.Write(p)
}
