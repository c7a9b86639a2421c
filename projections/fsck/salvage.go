package fsck

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const lostAndFound = "/lost+found"

// dispose carries out -move and -delete for a corrupt file. It keeps the first error for the end of the report.
func (c *check) dispose(ctx context.Context, path string, s *namespace.Status, readable []extent) {
	move, remove := c.query.Has("move"), c.query.Has("delete")
	if !move && !remove {
		return
	}
	// The id is sure to name the file that was checked, where the path may by now name a sound one.
	byID := fmt.Sprintf("/.reserved/.inodes/%d", s.ID)
	var err error
	if c.client == nil {
		c.client, err = c.Connect(c.caller.User)
	}
	if err == nil && move {
		err = salvage(ctx, c.client, byID, lostAndFound+path, readable)
	}
	if err == nil && remove {
		err = c.client.Remove(ctx, byID)
	}
	if err != nil && c.failed == nil {
		c.failed = fmt.Errorf("%s was left in place: %w", path, err)
	}
}

// salvage copies each readable stretch of a file to folder/0, folder/1 and so on. It overwrites nothing.
func salvage(ctx context.Context, c *client.Client, file, folder string, readable []extent) error {
	// The file's own folders may have been all that kept others from reading it.
	const private = 0o700
	if err := c.MkdirAll(ctx, folder, private); err != nil {
		return err
	}
	source, err := c.Open(ctx, file)
	if err != nil {
		return err
	}
	defer source.Close()
	for i, run := range readable {
		target, err := c.Create(ctx, fmt.Sprintf("%s/%d", folder, i), client.CreateOptions{})
		if err != nil {
			return err
		}
		if _, err = source.Seek(run.offset, io.SeekStart); err == nil {
			_, err = io.CopyN(target, source, run.length)
		}
		if err := errors.Join(err, target.Close()); err != nil {
			return err
		}
	}
	return nil
}
