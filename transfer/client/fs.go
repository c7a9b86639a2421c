package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"
)

// FS presents the tree below root as an fs.FS. Its files are also io.ReaderAt and io.Seeker, and Sys gives a FileStatus.
func (c *Client) FS(ctx context.Context, root string) fs.FS { return tree{c, ctx, root} }

type tree struct {
	client *Client
	ctx    context.Context
	root   string
}

func (t tree) Stat(name string) (fs.FileInfo, error) {
	status, err := t.status(name)
	if err != nil {
		return nil, relative("stat", name, err)
	}
	return fileInfo{status}, nil
}

func (t tree) status(name string) (FileStatus, error) {
	if !fs.ValidPath(name) {
		return FileStatus{}, fs.ErrInvalid
	}
	return t.client.Stat(t.ctx, path.Join(t.root, name))
}

func (t tree) Open(name string) (fs.File, error) {
	status, err := t.status(name)
	if err != nil {
		return nil, relative("open", name, err)
	}
	if status.IsDir {
		return &treeFolder{tree: t, info: fileInfo{status}}, nil
	}
	r, err := t.client.Open(t.ctx, status.Path)
	if err != nil {
		return nil, relative("open", name, err)
	}
	status.Size = r.Size()
	return treeFile{r, fileInfo{status}}, nil
}

// relative makes an error name the path as the user of the fs.FS gave it.
func relative(op, name string, err error) error {
	if absolute, ok := errors.AsType[*fs.PathError](err); ok {
		err = absolute.Err
	}
	return pathError(op, name, err)
}

type fileInfo struct{ status FileStatus }

func (i fileInfo) Name() string       { return i.status.Name() }
func (i fileInfo) Size() int64        { return i.status.Size }
func (i fileInfo) Mode() fs.FileMode  { return i.status.Mode() }
func (i fileInfo) ModTime() time.Time { return i.status.ModTime }
func (i fileInfo) IsDir() bool        { return i.status.IsDir }
func (i fileInfo) Sys() any           { return i.status }

type treeFile struct {
	*Reader
	info fileInfo
}

func (f treeFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type treeFolder struct {
	tree   tree
	info   fileInfo
	listed bool
	rest   []FileStatus
}

func (f *treeFolder) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *treeFolder) Close() error               { return nil }

func (f *treeFolder) Read([]byte) (int, error) {
	return 0, pathError("read", f.info.status.Path, ErrIsDir)
}

func (f *treeFolder) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if !f.listed {
		if f.rest, err = f.tree.client.ReadDir(f.tree.ctx, f.info.status.Path); err != nil {
			return nil, err
		}
		f.listed = true
	}
	if n > 0 && len(f.rest) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.rest) {
		n = len(f.rest)
	}
	entries = convert(f.rest[:n], func(s FileStatus) fs.DirEntry { return fs.FileInfoToDirEntry(fileInfo{s}) })
	f.rest = f.rest[n:]
	return entries, nil
}
