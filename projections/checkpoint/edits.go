package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/journal/segment"
)

// recordOverhead is the length that precedes each record in a frame.
const recordOverhead = 4

// An editsFile is a segment on a shelf. The open one has no last txid.
type editsFile struct {
	path        string
	first, last journal.Txid
}

// edits lists the segments, oldest first.
func (s shelf) edits() (files []editsFile, err error) {
	names, err := s.names()
	for _, name := range names { // The open one sorts last.
		if first, last, ok := segment.ParseName(name); ok {
			files = append(files, editsFile{s.path(name), first, last})
		}
	}
	return files, err
}

// purgeEdits removes the finalized segments that retention no longer asks for.
func (s shelf) purgeEdits(retention Retention, covered uint64) error {
	files, err := s.edits()
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(file editsFile) bool { return file.last == 0 })
	ends := make([]uint64, len(files))
	for i, file := range files {
		ends[i] = uint64(file.last)
	}
	expired, _ := slices.BinarySearch(ends, retention.keepFrom(covered, ends))
	for _, file := range files[:expired] {
		if err := s.disk.Remove(file.path); err != nil {
			return err
		}
	}
	return nil
}

// An editsCopy mirrors the log's committed records onto a shelf, in segments that end where the log's do.
// Records that the log no longer has leave a gap.
type editsCopy struct {
	shelf
	next  journal.Txid
	open  *segment.Writer
	frame segment.Packed // Records before next that are not yet written.
}

// resumeCopy goes on where the shelf's segments end, but not before from.
func resumeCopy(s shelf, from journal.Txid) (*editsCopy, error) {
	files, err := s.edits()
	if err != nil {
		return nil, err
	}
	c := &editsCopy{shelf: s, next: from}
	for _, file := range files {
		last := file.last
		if last == 0 {
			if last, err = c.reopen(file); err != nil {
				return nil, err
			}
		}
		c.next = max(c.next, last+1)
	}
	if c.open != nil && c.open.Last()+1 != c.next {
		return c, c.endSegment()
	}
	return c, nil
}

func (c *editsCopy) reopen(file editsFile) (last journal.Txid, err error) {
	if err := c.endSegment(); err != nil {
		return 0, err
	}
	switch c.open, err = segment.Reopen(c.disk, file.path, 0); {
	case err == nil:
		return c.open.Last(), nil
	case errors.Is(err, io.EOF):
		return 0, nil
	case errors.Is(err, segment.ErrCorrupt):
		return 0, c.disk.Remove(file.path) // The log has the original.
	}
	return 0, err
}

// catchUp copies what was committed as of status.
func (c *editsCopy) catchUp(ctx context.Context, log *journal.Log, status journal.Status) error {
	if err := c.skipTo(status.First); err != nil {
		return err
	}
	ends := finalizedEnds(status.Segments)
	if err := c.endSegmentAt(ends); err != nil || c.next > status.Committed {
		return err
	}
	for batch, err := range log.Tail(ctx, c.next) {
		if err != nil {
			return fmt.Errorf("%w: %w", errJournal, err)
		}
		for _, record := range batch.Records {
			if record.Txid > status.Committed { // Where its segment ends is not known yet.
				return c.flush()
			}
			if err := c.add(record, ends); err != nil {
				return err
			}
		}
	}
	return c.flush()
}

func (c *editsCopy) add(record journal.Record, ends []uint64) (err error) {
	if c.open == nil {
		if err := disk.MkdirAll(c.disk, c.dir); err != nil {
			return err
		}
		c.open, err = segment.Create(c.disk, c.path(segment.OpenName(c.next)), segment.Header{First: c.next, Salt: rand.Uint32()})
		if err != nil {
			return err
		}
	}
	if len(c.frame)+recordOverhead+len(record.Data) > segment.MaxFrameBytes {
		if err := c.flush(); err != nil {
			return err
		}
	}
	c.frame = c.frame.Append(record)
	c.next++
	return c.endSegmentAt(ends)
}

func (c *editsCopy) flush() error {
	if len(c.frame) == 0 {
		return nil
	}
	err := c.open.Append(c.frame, c.next-1)
	if err == nil {
		c.frame = c.frame[:0]
	}
	return err
}

func (c *editsCopy) endSegmentAt(ends []uint64) error {
	if _, atEnd := slices.BinarySearch(ends, uint64(c.next-1)); atEnd {
		return c.endSegment()
	}
	return nil
}

func (c *editsCopy) endSegment() error {
	if err := c.flush(); err != nil || c.open == nil {
		return err
	}
	open := c.open
	c.open = nil
	return open.Finalize()
}

func (c *editsCopy) skipTo(txid journal.Txid) error {
	if txid <= c.next {
		return nil
	}
	err := c.endSegment()
	c.next = txid
	return err
}

// close leaves the open segment for resumeCopy.
func (c *editsCopy) close() {
	if c.open != nil {
		_ = c.open.Close() // Every frame was synced as it was written.
	}
}
