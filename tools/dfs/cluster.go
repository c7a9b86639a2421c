package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/tuskfs/tuskfs/transfer/client"
)

// cleanUpTime bounds the removal of a half-written file, which must outlast an interrupt.
const cleanUpTime = 10 * time.Second

// A cluster is a TuskFS or HDFS file system.
type cluster struct {
	*client.Client
	authority, home string
}

// cluster gives the client for what only a cluster can do.
func (it item) cluster() (*cluster, error) {
	c, ok := it.fs.(*cluster)
	if !ok {
		return nil, it.fail(fmt.Errorf("%w on local files", errors.ErrUnsupported))
	}
	return c, nil
}

// onCluster makes a visitor that refuses local files.
func onCluster(visit func(*cluster, item) error) func(item) error {
	return func(it item) error {
		c, err := it.cluster()
		if err != nil {
			return err
		}
		return visit(c, it)
	}
}

func (c *cluster) uri() string        { return "hdfs://" + c.authority }
func (c *cluster) workingDir() string { return c.home }

func statusOf(s client.FileStatus) *status {
	return &status{
		name: s.Name(), isDir: s.IsDir, hasACL: s.HasACL, mode: mode(s.Perm), owner: s.Owner, group: s.Group,
		size: s.Size, blockSize: s.BlockSize, replication: s.Replication, accessed: s.AccessTime, modified: s.ModTime,
	}
}

func (c *cluster) stat(ctx context.Context, path string) (*status, error) {
	found, err := c.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	return statusOf(found), nil
}

func (c *cluster) list(ctx context.Context, folder string) (listing []*status, err error) {
	for entry, err := range c.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		listing = append(listing, statusOf(entry))
	}
	return listing, nil
}

func (c *cluster) open(ctx context.Context, path string, verify bool) (io.ReadSeekCloser, error) {
	file, err := c.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	if !verify {
		file.SkipChecksums()
	}
	return file, nil
}

func (c *cluster) write(ctx context.Context, path string, contents io.Reader, how writeOptions) error {
	if how.append {
		return c.appendTo(ctx, path, contents, how.newBlock)
	}
	options := client.CreateOptions{Overwrite: true, LazyPersist: how.lazyPersist}
	if how.lazyPersist {
		options.Replication = 1
	}
	// A create that was cut short might still happen, and leave a file that nobody removes.
	writing, stop := outlast(ctx)
	defer stop()
	file, err := c.Create(writing, path, options)
	if err != nil {
		return err
	}
	if err = pump(ctx, file, contents); err != nil {
		file.Abort()
	} else if err = file.Close(); err == nil {
		return nil
	}
	return errors.Join(err, discard(ctx, c, path))
}

// appendTo closes the file even if the input fails, or its lease would keep other writers out.
func (c *cluster) appendTo(ctx context.Context, path string, contents io.Reader, newBlock bool) error {
	writing, stop := outlast(ctx)
	defer stop()
	file, err := c.Append(writing, path, client.AppendOptions{NewBlock: newBlock})
	if errors.Is(err, fs.ErrNotExist) {
		file, err = c.Create(writing, path, client.CreateOptions{})
	}
	if err != nil {
		return err
	}
	return errors.Join(pump(ctx, file, contents), file.Close())
}

// outlast gives a context that ends cleanUpTime after ctx.
func outlast(ctx context.Context) (context.Context, func()) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() { time.AfterFunc(cleanUpTime, cancel) })
	return longer, func() { unhook(); cancel() }
}

// discard removes a file that must not be taken for a whole one, even after an interrupt.
func discard(ctx context.Context, system fileSystem, path string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	if err := system.remove(ctx, path, false); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (c *cluster) mkdirAll(ctx context.Context, folder string) error {
	return c.MkdirAll(ctx, folder, 0o777)
}

func (c *cluster) rename(ctx context.Context, from, to string, replace bool) error {
	return c.Move(ctx, from, to, client.MoveOptions{Overwrite: replace})
}

func (c *cluster) remove(ctx context.Context, path string, recursive bool) error {
	if recursive {
		return c.RemoveAll(ctx, path)
	}
	return c.Remove(ctx, path)
}

func (c *cluster) chmod(ctx context.Context, path string, to mode) error {
	return c.Chmod(ctx, path, client.Perm(to))
}

func (c *cluster) chown(ctx context.Context, path, owner, group string) error {
	return c.Chown(ctx, path, owner, group)
}

func (c *cluster) chtimes(ctx context.Context, path string, accessed, modified time.Time) error {
	return c.Chtimes(ctx, path, accessed, modified)
}

func (c *cluster) truncate(ctx context.Context, path string, size int64) (bool, error) {
	return c.Truncate(ctx, path, size)
}

func (c *cluster) summarize(ctx context.Context, path string) (summary, error) {
	content, err := c.ContentSummary(ctx, path)
	total := quotaSummary(content.QuotaUsage)
	total.folders, total.files, total.bytes, total.inSnapshots = content.Folders, content.Files, content.Size, content.InSnapshots
	return total, err
}

func (c *cluster) quotas(ctx context.Context, path string) (summary, error) {
	usage, err := c.QuotaUsage(ctx, path)
	return quotaSummary(usage), err
}

func (c *cluster) typeQuotas(ctx context.Context, path string) (summary, error) {
	quotas, err := c.TypeQuotas(ctx, path)
	total := summary{byStorageType: map[string]allowance{}}
	for name, q := range quotas {
		total.byStorageType[name] = allowance{q.Quota, q.Used}
	}
	return total, err
}

func quotaSummary(usage client.QuotaUsage) summary {
	return summary{names: allowance{usage.NameQuota, usage.Names}, space: allowance{usage.SpaceQuota, usage.Space}}
}
