package disk

import (
	"errors"
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// O_NONBLOCK means nothing to a regular file, but spares os.OpenFile four fcntl calls.
const openFlags = unix.O_NONBLOCK

func (f osFile) Datasync() error {
	return pathError("fdatasync", f.Name(), f.control(unix.Fdatasync))
}

func (f osFile) startWriteback(off, n int64) {
	// A write error shows again at the sync that follows.
	_ = f.control(func(fd int) error { return unix.SyncFileRange(fd, off, n, unix.SYNC_FILE_RANGE_WRITE) })
}

func (f osFile) sendTo(w io.Writer, head []byte, off, n int64) (bool, error) {
	conn, ok := w.(syscall.Conn)
	if !ok {
		return false, nil
	}
	socket, err := conn.SyscallConn()
	if err != nil {
		return true, err
	}
	end := off + n
	return true, f.control(func(source int) error {
		var sendErr error
		waitErr := socket.Write(func(target uintptr) bool {
			if sendErr = sendHead(int(target), &head); sendErr == nil {
				sendErr = sendRange(int(target), source, &off, end)
			}
			return !errors.Is(sendErr, unix.EAGAIN)
		})
		if waitErr != nil {
			return waitErr
		}
		return sendErr
	})
}

// sendHead says that more follows, so that the reader is not woken for it alone.
func sendHead(target int, head *[]byte) error {
	for len(*head) > 0 {
		sent, err := unix.SendmsgN(target, *head, nil, nil, unix.MSG_MORE|unix.MSG_NOSIGNAL)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		*head = (*head)[sent:]
	}
	return nil
}

func sendRange(target, source int, off *int64, end int64) error {
	for *off < end {
		sent, err := unix.Sendfile(target, source, off, int(end-*off))
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if sent == 0 {
			return io.ErrUnexpectedEOF
		}
	}
	return nil
}

// control runs a system call on the descriptor, which cannot close meanwhile.
func (f osFile) control(call func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var callErr error
	if err := raw.Control(func(fd uintptr) {
		for callErr = call(int(fd)); errors.Is(callErr, unix.EINTR); {
			callErr = call(int(fd))
		}
	}); err != nil {
		return err
	}
	return callErr
}
