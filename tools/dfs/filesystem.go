package dfs

import (
	"context"
	"io"
	"time"

	"github.com/tuskfs/tuskfs/transfer/client"
)

// A fileSystem is what the local disk and a cluster have in common. Paths are absolute, clean and slashed.
// A missing path gives an error that is fs.ErrNotExist.
type fileSystem interface {
	// uri is the scheme and authority.
	uri() string
	workingDir() string
	stat(ctx context.Context, path string) (*status, error)
	// list gives a folder's entries in order of name.
	list(ctx context.Context, folder string) ([]*status, error)
	open(ctx context.Context, path string, verify bool) (io.ReadSeekCloser, error)
	// write fills a file with all of contents, and makes its parents. If it fails halfway, a new file is removed.
	write(ctx context.Context, path string, contents io.Reader, how writeOptions) error
	mkdirAll(ctx context.Context, folder string) error
	// rename gives the file exactly the new name.
	rename(ctx context.Context, from, to string, replace bool) error
	remove(ctx context.Context, path string, recursive bool) error
	chmod(ctx context.Context, path string, to mode) error
	// chown leaves an empty owner or group as it is.
	chown(ctx context.Context, path, owner, group string) error
	// chtimes leaves a zero time as it is.
	chtimes(ctx context.Context, path string, accessed, modified time.Time) error
	// truncate reports false if the file stays open until its last block has been cut.
	truncate(ctx context.Context, path string, size int64) (done bool, err error)
	summarize(ctx context.Context, path string) (summary, error)
}

type writeOptions struct {
	append      bool // Else an old file is replaced.
	newBlock    bool // An append starts a block of its own.
	lazyPersist bool // One replica.
}

type status struct {
	name               string
	isDir, hasACL      bool
	isLink             bool // A local symbolic link; the rest describes its target.
	isSpecial          bool // A local pipe, socket or device.
	mode               mode
	owner, group       string
	size, blockSize    int64
	replication        int
	accessed, modified time.Time
}

// A summary counts a subtree.
type summary struct {
	folders, files int64
	bytes          int64
	names, space   allowance
	byStorageType  map[string]allowance
	inSnapshots    client.SnapshotShare
}

// withoutSnapshots leaves out what only snapshots hold.
func (t summary) withoutSnapshots() summary {
	t.folders -= t.inSnapshots.Folders
	t.files -= t.inSnapshots.Files
	t.bytes -= t.inSnapshots.Size
	t.space.used -= t.inSnapshots.Space
	return t
}

// An allowance is a quota, negative if there is none, and what counts against it.
type allowance struct{ quota, used int64 }
