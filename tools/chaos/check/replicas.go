package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/internal/feedtree"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// checkFiles holds each file against its ledger. All are closed by now.
func (c *Checker) checkFiles(ctx context.Context) error {
	// Lengths come first, so that a loss is not hidden behind a wait for repair.
	statuses := map[string]client.FileStatus{}
	for _, path := range sortedKeys(c.ledgers) {
		l := c.ledgers[path]
		if l.checkedIn == c.rounds {
			continue
		}
		status, err := c.client.Stat(ctx, path)
		found := err == nil
		if !found && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := l.conclude(found, status.Size); err != nil {
			return violated("%s: %w", path, err)
		}
		if found {
			statuses[path] = status
		}
	}
	for _, path := range sortedKeys(statuses) {
		if err := c.checkReplicas(ctx, statuses[path], c.ledgers[path].last().data); err != nil {
			return err
		}
		c.ledgers[path].checkedIn = c.rounds
	}
	return nil
}

// checkReplicas reads each replica of a file alone. A failed checksum is for the cluster to find and mend.
func (c *Checker) checkReplicas(ctx context.Context, file client.FileStatus, want []byte) error {
	blocks, err := c.client.Blocks(ctx, file.Path, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	reader, err := c.client.Open(ctx, file.Path)
	if err != nil {
		return err
	}
	defer reader.Close()
	if reader.Size() != file.Size {
		return violated("%s has %d bytes, and its blocks %d", file.Path, file.Size, reader.Size())
	}
	for _, block := range blocks {
		name := fmt.Sprintf("blk_%d_%d of %s", block.ID, block.Stamp, file.Path)
		if block.Corrupt || len(block.Nodes) != file.Replication {
			return fmt.Errorf("%s is on %d DataNodes of %d, and corrupt: %v", name, len(block.Nodes), file.Replication, block.Corrupt)
		}
		for _, node := range block.Nodes {
			var got bytes.Buffer
			if block.Size > 0 {
				if err := reader.CopyReplica(&got, block.Offset, node); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			if c.coverage.replicas++; !bytes.Equal(got.Bytes(), want[block.Offset:block.Offset+block.Size]) {
				return violated("%s has other bytes on %s than were written, under good checksums", name, node.Addr())
			}
		}
	}
	return nil
}

// checkBlockCounts makes sure that the active's own figures agree that all is well.
func (c *Checker) checkBlockCounts(ctx context.Context) error {
	stats, err := c.client.BlockStats(ctx)
	if err == nil && stats != (client.BlockStats{}) {
		err = fmt.Errorf("blocks still need attention: %+v", stats)
	}
	return err
}

// checkOrphans compares the files on each DataNode's disk with the replicas that the NameNode locates there.
func (c *Checker) checkOrphans(ctx context.Context) error {
	located, err := c.locateAll(ctx)
	if err != nil {
		return err
	}
	for _, name := range c.cluster.Names(layout.DataNode) {
		wanted := located[c.cluster.Endpoints(name).Data]
		stored, err := replicaFiles(c.cluster.Disk(name), c.cluster.DataDir(name))
		if err != nil {
			return err
		}
		for _, path := range stored {
			if !wanted[filepath.Base(path)] {
				return fmt.Errorf("%s keeps the orphan %s", name, path)
			}
			delete(wanted, filepath.Base(path))
		}
		if len(wanted) > 0 {
			return fmt.Errorf("%s lacks %q, which the NameNode locates there", name, sortedKeys(wanted))
		}
	}
	return nil
}

// locateAll returns the names of the files that each DataNode should have, by its address.
func (c *Checker) locateAll(ctx context.Context) (map[string]map[string]bool, error) {
	all, err := feedtree.ListAll(ctx, c.client)
	if err != nil {
		return nil, err
	}
	located := map[string]map[string]bool{}
	for _, file := range slices.DeleteFunc(all, func(s client.FileStatus) bool { return s.Size == 0 }) {
		blocks, err := c.client.Blocks(ctx, file.Path, 0, math.MaxInt64)
		if err != nil {
			return nil, err
		}
		for _, block := range blocks {
			data := "blk_" + strconv.FormatUint(block.ID, 10)
			for _, node := range block.Nodes {
				if located[node.Addr()] == nil {
					located[node.Addr()] = map[string]bool{}
				}
				located[node.Addr()][data], located[node.Addr()][fmt.Sprintf("%s_%d.meta", data, block.Stamp)] = true, true
			}
		}
	}
	return located, nil
}

func replicaFiles(d disk.Disk, dir string) (paths []string, err error) {
	entries, err := d.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() {
			below, err := replicaFiles(d, path)
			if err != nil {
				return nil, err
			}
			paths = append(paths, below...)
		} else if strings.HasPrefix(entry.Name(), "blk_") {
			paths = append(paths, path)
		}
	}
	return paths, nil
}
