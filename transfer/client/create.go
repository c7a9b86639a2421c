package client

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"

	"github.com/tuskfs/tuskfs/blocks/checksum"
	"github.com/tuskfs/tuskfs/transfer/packet"
	"github.com/tuskfs/tuskfs/transfer/wire"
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
	// LazyPersist asks for replicas in memory, which a server is free to ignore.
	LazyPersist bool
	// FavoredNodes holds the host:port of DataNodes that should get the replicas.
	FavoredNodes []string
}

// AppendOptions varies an Append.
type AppendOptions struct {
	// NewBlock leaves the last block as it is, even if it has room.
	NewBlock bool
}

// Create makes a file and opens it for writing. ctx governs every later write.
func (c *Client) Create(ctx context.Context, name string, options CreateOptions) (*Writer, error) {
	defaults, err := c.ServerDefaults(ctx)
	if err != nil {
		return nil, pathError("create", name, err)
	}
	blockSize := cmp.Or(options.BlockSize, c.options.BlockSize, defaults.BlockSize)
	replication := cmp.Or(options.Replication, c.options.Replication, defaults.Replication)
	shape, err := c.shape(defaults)
	if err == nil {
		err = cmp.Or(shape.checkBlockSize(blockSize), checkReplication(replication))
	}
	if err != nil {
		return nil, pathError("create", name, err)
	}
	flags := wire.CreateFlag_CREATE | wire.CreateFlag_SHOULD_REPLICATE // Even in an erasure-coded folder of Apache's.
	if options.Overwrite {
		flags |= wire.CreateFlag_OVERWRITE
	}
	if options.LazyPersist {
		flags |= wire.CreateFlag_LAZY_PERSIST
	}
	perm, holder := cmp.Or(options.Perm, 0o666), c.holders.take(c.name)
	request := wire.CreateRequest_builder{
		Src: clean(name), ClientName: &holder, Masked: (perm &^ *c.options.Umask).wire(), Unmasked: perm.wire(), CreateFlag: new(uint32(flags)),
		CreateParent: new(!options.NoParents), Replication: new(uint32(replication)), BlockSize: new(uint64(blockSize)),
	}.Build()
	var response wire.CreateResponse
	if err := c.call(ctx, "create", name, request, &response); err != nil {
		return nil, err
	}
	return c.newWriter(ctx, name, holder, response.GetFs(), shape, func(file *openFile) { file.favored = options.FavoredNodes })
}

// Append opens a file for writing at its end. ctx governs every later write.
func (c *Client) Append(ctx context.Context, name string, options AppendOptions) (*Writer, error) {
	defaults, err := c.ServerDefaults(ctx)
	if err != nil {
		return nil, pathError("append", name, err)
	}
	shape, err := c.shape(defaults)
	if err != nil {
		return nil, pathError("append", name, err)
	}
	flags := wire.CreateFlag_APPEND
	if options.NewBlock {
		flags |= wire.CreateFlag_NEW_BLOCK
	}
	holder := c.holders.take(c.name)
	var response wire.AppendResponse
	request := wire.AppendRequest_builder{Src: clean(name), ClientName: &holder, Flag: new(uint32(flags))}.Build()
	if err := c.call(ctx, "append", name, request, &response); err != nil {
		return nil, err
	}
	return c.newWriter(ctx, name, holder, response.GetStat(), shape, func(file *openFile) {
		file.last = response.GetBlock().GetB()
		if !options.NewBlock && file.last != nil && int64(file.last.GetNumBytes()) < file.blockSize {
			file.reopened, file.exposed = response.GetBlock(), true
		}
	})
}

// WriteFile makes or replaces a file, and its missing folders.
func (c *Client) WriteFile(ctx context.Context, name string, data []byte) error {
	w, err := c.Create(ctx, name, CreateOptions{Overwrite: true})
	if err != nil {
		return err
	}
	_, _ = w.Write(data) // Close repeats the error.
	return w.Close()
}

// shape is how a writer cuts its bytes into chunks and packets.
type shape struct {
	scheme     checksum.Scheme
	packetData int // A whole number of chunks.
}

func (c *Client) shape(defaults ServerDefaults) (shape, error) {
	name := cmp.Or(c.options.Checksum, defaults.Checksum)
	kind, known := wire.ChecksumType_value["CHECKSUM_"+string(name)]
	if !known {
		return shape{}, fmt.Errorf("%w: the checksum type %q is not CRC32C, CRC32 or NULL", fs.ErrInvalid, name)
	}
	scheme := checksum.Scheme{Type: checksum.Type(kind), ChunkSize: cmp.Or(c.options.BytesPerChecksum, defaults.BytesPerChecksum)}
	if err := scheme.Validate(); err != nil {
		return shape{}, fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	room := min(cmp.Or(c.options.PacketSize, defaults.PacketSize), packet.MaxSize) - packet.MaxHeaderLen
	return shape{scheme: scheme, packetData: max(room/(scheme.ChunkSize+scheme.Width()), 1) * scheme.ChunkSize}, nil
}

func (s shape) checkBlockSize(size int64) error {
	if size <= 0 || size%int64(s.scheme.ChunkSize) != 0 {
		return fmt.Errorf("%w: the block size %d is not a positive multiple of the %d bytes per checksum", fs.ErrInvalid, size, s.scheme.ChunkSize)
	}
	return nil
}
