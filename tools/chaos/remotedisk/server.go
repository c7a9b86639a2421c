package remotedisk

import (
	"io"
	"io/fs"
	"net/rpc"
	"sync"

	"github.com/tuskfs/tuskfs/journal/disk"
)

// Serve answers one process's calls until the connection ends, and then closes the files and locks that it left open.
func Serve(d disk.Disk, connection io.ReadWriteCloser) {
	s := &server{disk: d, handles: map[int64]io.Closer{}}
	calls := rpc.NewServer()
	if err := calls.RegisterName("Disk", s); err != nil {
		panic(err)
	}
	calls.ServeConn(connection)
	for _, handle := range s.handles {
		_ = handle.Close() // Nobody is left to tell.
	}
}

type server struct {
	disk disk.Disk

	mu      sync.Mutex
	handles map[int64]io.Closer
	issued  int64
}

func (s *server) Call(request Request, reply *Reply) error {
	if request.Handle == 0 {
		reply.Failure = failureOf(s.onDisk(request, reply))
	} else {
		reply.Failure = failureOf(s.onHandle(request, reply))
	}
	return nil
}

func (s *server) onDisk(r Request, reply *Reply) (err error) {
	var handle io.Closer
	switch r.Method {
	case openFile:
		handle, err = s.disk.OpenFile(r.Name, int(r.Number))
	case lock:
		handle, err = s.disk.Lock(r.Name)
	case mkdir:
		return s.disk.Mkdir(r.Name)
	case rename:
		return s.disk.Rename(r.Name, r.To)
	case remove:
		return s.disk.Remove(r.Name)
	case syncDir:
		return s.disk.SyncDir(r.Name)
	case space:
		reply.Space, err = s.disk.Space(r.Name)
		return err
	case stat:
		info, err := s.disk.Stat(r.Name)
		if err == nil {
			reply.Entries = []entry{entryOf(info)}
		}
		return err
	case readDir:
		return s.list(r.Name, reply)
	default:
		return fs.ErrInvalid
	}
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.issued++
		s.handles[s.issued], reply.Number = handle, s.issued
	}
	return err
}

func (s *server) list(name string, reply *Reply) error {
	entries, err := s.disk.ReadDir(name)
	for _, child := range entries {
		info, err := child.Info()
		if err != nil {
			return err
		}
		reply.Entries = append(reply.Entries, entryOf(info))
	}
	return err
}

func (s *server) onHandle(r Request, reply *Reply) (err error) {
	s.mu.Lock()
	handle := s.handles[r.Handle]
	if r.Method == closeHandle {
		delete(s.handles, r.Handle)
	}
	s.mu.Unlock()
	if handle == nil {
		return fs.ErrClosed
	}
	if r.Method == closeHandle {
		return handle.Close()
	}
	file := handle.(disk.File)
	var count int
	switch r.Method {
	case readAt:
		data := make([]byte, r.Length)
		count, err = file.ReadAt(data, r.Number)
		reply.Data = data[:count]
	case writeAt:
		count, err = file.WriteAt(r.Data, r.Number)
		reply.Number = int64(count)
	case size:
		reply.Number, err = file.Size()
	case truncate:
		err = file.Truncate(r.Number)
	case syncFile:
		err = file.Sync()
	default:
		err = fs.ErrInvalid
	}
	return err
}
