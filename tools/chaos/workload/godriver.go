package workload

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"time"

	"github.com/tuskfs/tuskfs/tools/chaos/history"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	// An empty file carries its tag in its block size, which the one call that creates it sets, and a listing shows.
	tagUnit = 1024
	// recoveryPatience is how long a Recover waits for its file to close.
	recoveryPatience = 10 * time.Second
	recoveryPoll     = 100 * time.Millisecond
)

// goDriver makes calls with the Go client.
type goDriver struct {
	*client.Client
	ctx    context.Context
	stream *client.Writer
}

func newGoDriver(ctx context.Context, o *Options, r role) (*goDriver, error) {
	options, err := o.Settings.Client("")
	if err != nil {
		return nil, err
	}
	options.ObserverReads, options.MsyncPeriod, options.Log = r.observer, 0, o.Log.With("client", r.name)
	c, err := client.New(options)
	return &goDriver{Client: c, ctx: ctx}, err
}

func (d *goDriver) do(r history.Request) (reply history.Reply) {
	err := d.attempt(r, &reply)
	switch {
	case err == nil:
		reply.Outcome = history.Done
		return reply
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist), errors.Is(err, client.ErrBusy):
		return history.Reply{Outcome: history.Refused, Error: err.Error()}
	case errors.Is(err, client.ErrSafeMode):
		return history.Reply{Outcome: history.Rejected, Error: err.Error()}
	default:
		return history.Reply{Outcome: history.InDoubt, Error: err.Error()}
	}
}

func (d *goDriver) attempt(r history.Request, reply *history.Reply) (err error) {
	switch r.Op {
	case history.Mkdir:
		return d.MkdirAll(d.ctx, r.Path, 0o755)
	case history.Touch:
		return d.touch(r)
	case history.Rename:
		return d.Move(d.ctx, r.Path, r.To, client.MoveOptions{Overwrite: r.Overwrite})
	case history.Delete:
		return d.RemoveAll(d.ctx, r.Path)
	case history.List:
		reply.Entries, err = d.list(r.Path)
	case history.Msync:
		return d.Msync(d.ctx)
	case history.Create:
		d.stream, err = d.Create(d.ctx, r.Path, client.CreateOptions{BlockSize: fileBlockSize})
	case history.Append:
		d.stream, err = d.Append(d.ctx, r.Path, client.AppendOptions{})
	case history.Write:
		_, err = d.stream.Write(history.Content(r.Tag, r.Size))
	case history.Hflush:
		return d.stream.Flush()
	case history.Hsync:
		return d.stream.Sync()
	case history.Close:
		return d.stream.Close()
	case history.Abandon:
		d.stream.Abort()
	case history.Truncate:
		_, err = d.Truncate(d.ctx, r.Path, r.Size)
	case history.Recover:
		reply.Length, err = d.recover(r.Path)
	case history.Read:
		var data []byte
		data, err = d.ReadFile(d.ctx, r.Path)
		reply.Length, reply.CRC = int64(len(data)), crc32.ChecksumIEEE(data)
	}
	return err
}

func (d *goDriver) touch(r history.Request) error {
	file, err := d.Create(d.ctx, r.Path, client.CreateOptions{Overwrite: r.Overwrite, BlockSize: r.Tag * tagUnit})
	if err == nil {
		_ = file.Close() // Another client may have deleted it by now.
	}
	return err
}

func (d *goDriver) list(folder string) (map[string]int64, error) {
	listed, err := d.ReadDir(d.ctx, folder)
	entries := map[string]int64{}
	for _, entry := range listed {
		entries[entry.Name()] = entry.BlockSize / tagUnit
	}
	return entries, err
}

func (d *goDriver) recover(path string) (length int64, err error) {
	for began := time.Now(); time.Since(began) < recoveryPatience; time.Sleep(recoveryPoll) {
		closed, err := d.RecoverLease(d.ctx, path)
		if err != nil {
			return 0, err
		}
		if closed {
			status, err := d.Stat(d.ctx, path)
			return status.Size, err
		}
	}
	return 0, fmt.Errorf("still open after %v", recoveryPatience)
}
