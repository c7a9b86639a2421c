package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
)

// inspectionPatience is short, since a daemon that hangs may be what failed.
const inspectionPatience = 2 * time.Second

// saveEvidence writes out what would end with the cluster: each daemon's status and stacks, and its memory disk.
func (c *campaign) saveEvidence(ctx context.Context) error {
	var errs []error
	for _, node := range c.cluster.Nodes(cluster.Kinds...) {
		ctx, cancel := context.WithTimeout(ctx, inspectionPatience)
		found, err := c.cluster.Inspect(ctx, node.Name)
		cancel()
		status, statusErr := json.Marshal(found.Status)
		text := fmt.Appendf(nil, "error: %v\nstatus: %s\n%s", err, status, found.Stacks)
		errs = append(errs, statusErr, os.WriteFile(filepath.Join(c.dir, node.Name+".stacks"), text, 0o600))
	}
	for _, node := range c.cluster.Nodes(cluster.Kinds...) {
		node.Kill()
		errs = append(errs, copyOut(node.Disk(), node.DataDir()))
	}
	return errors.Join(errs...)
}

// copyOut copies a folder to the same path on the real disk.
func copyOut(from disk.Disk, folder string) error {
	entries, err := from.ReadDir(folder)
	if err != nil {
		return nil // It was wiped, or its power is off.
	}
	errs := []error{os.MkdirAll(folder, 0o700)}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		if entry.IsDir() {
			errs = append(errs, copyOut(from, name))
			continue
		}
		data, err := disk.ReadFile(from, name)
		errs = append(errs, err, os.WriteFile(name, data, 0o600))
	}
	return errors.Join(errs...)
}
