package remotedisk

import (
	"io"
	"io/fs"
	"net/rpc"

	"github.com/tuskfs/tuskfs/journal/disk"
)

// Open returns the disk that Serve lends at the other end of the connection.
func Open(connection io.ReadWriteCloser) disk.Disk { return client{rpc.NewClient(connection)} }

type client struct{ calls *rpc.Client }

func (c client) call(request Request) (reply Reply, err error) {
	if err := c.calls.Call("Disk.Call", request, &reply); err != nil {
		return reply, err
	}
	return reply, reply.Failure.err()
}

func (c client) do(request Request) error {
	_, err := c.call(request)
	return err
}

func (c client) open(request Request) (disk.File, error) {
	reply, err := c.call(request)
	if err != nil {
		return nil, err
	}
	return file{c, reply.Number}, nil
}

func (c client) OpenFile(name string, flag int) (disk.File, error) {
	return c.open(Request{Method: openFile, Name: name, Number: int64(flag)})
}

func (c client) Lock(dir string) (io.Closer, error) { return c.open(Request{Method: lock, Name: dir}) }
func (c client) Mkdir(name string) error            { return c.do(Request{Method: mkdir, Name: name}) }
func (c client) Remove(name string) error           { return c.do(Request{Method: remove, Name: name}) }
func (c client) SyncDir(name string) error          { return c.do(Request{Method: syncDir, Name: name}) }

func (c client) Rename(from, to string) error {
	return c.do(Request{Method: rename, Name: from, To: to})
}

func (c client) ReadDir(name string) (entries []fs.DirEntry, err error) {
	reply, err := c.call(Request{Method: readDir, Name: name})
	for _, child := range reply.Entries {
		entries = append(entries, fs.FileInfoToDirEntry(child))
	}
	return entries, err
}

func (c client) Stat(name string) (fs.FileInfo, error) {
	reply, err := c.call(Request{Method: stat, Name: name})
	if err != nil {
		return nil, err
	}
	return reply.Entries[0], nil
}

func (c client) Space(dir string) (disk.Space, error) {
	reply, err := c.call(Request{Method: space, Name: dir})
	return reply.Space, err
}

type file struct {
	disk   client
	handle int64
}

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	reply, err := f.disk.call(Request{Method: readAt, Handle: f.handle, Number: offset, Length: len(p)})
	return copy(p, reply.Data), err
}

func (f file) WriteAt(p []byte, offset int64) (int, error) {
	reply, err := f.disk.call(Request{Method: writeAt, Handle: f.handle, Number: offset, Data: p})
	return int(reply.Number), err
}

func (f file) Size() (int64, error) {
	reply, err := f.disk.call(Request{Method: size, Handle: f.handle})
	return reply.Number, err
}

func (f file) Truncate(size int64) error {
	return f.disk.do(Request{Method: truncate, Handle: f.handle, Number: size})
}

func (f file) Sync() error     { return f.disk.do(Request{Method: syncFile, Handle: f.handle}) }
func (f file) Datasync() error { return f.Sync() }
func (f file) Close() error    { return f.disk.do(Request{Method: closeHandle, Handle: f.handle}) }
