package dfs

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/journal/clock"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// replicaPoll is the pause between looks at a file's replicas.
const replicaPoll = time.Second

func (s *shell) chmod(ctx context.Context, f flags, args []string) error {
	change, err := parseModeChange(args[0])
	if err != nil {
		return err
	}
	s.walk(ctx, args[1:], f.has("R"), func(it item) error {
		if changed := change(it.mode, it.isDir); changed != it.mode {
			return changing("permissions", it, it.fs.chmod(ctx, it.path, changed))
		}
		return nil
	})
	return nil
}

func changing(what string, it item, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("changing %s of '%s': %s", what, it.shown, Describe(err))
}

var accountName = regexp.MustCompile(`^[-+_./@a-zA-Z0-9]*$`)

func (s *shell) chown(ctx context.Context, f flags, args []string) error {
	owner, group, _ := strings.Cut(strings.TrimSpace(args[0]), ":")
	if !accountName.MatchString(owner + group) {
		return misuse("'%s' does not match expected pattern for [owner][:group].", args[0])
	}
	if owner+group == "" {
		return misuse("'%s' does not specify owner or group.", args[0])
	}
	s.setOwners(ctx, f, args[1:], owner, group)
	return nil
}

func (s *shell) chgrp(ctx context.Context, f flags, args []string) error {
	group := strings.TrimSpace(args[0])
	if group == "" || !accountName.MatchString(group) {
		return misuse("'%s' does not match expected pattern for group", args[0])
	}
	s.setOwners(ctx, f, args[1:], "", group)
	return nil
}

func (s *shell) setOwners(ctx context.Context, f flags, args []string, owner, group string) {
	// Naming the present owner again would need the right to change it.
	ifNew := func(wanted, present string) string {
		if wanted == present {
			return ""
		}
		return wanted
	}
	s.walk(ctx, args, f.has("R"), func(it item) error {
		if owner, group := ifNew(owner, it.owner), ifNew(group, it.group); owner+group != "" {
			return changing("ownership", it, it.fs.chown(ctx, it.path, owner, group))
		}
		return nil
	})
}

func (s *shell) setrep(ctx context.Context, f flags, args []string) error {
	replicas, err := strconv.ParseInt(args[0], 10, 16)
	if err != nil {
		s.warn("Illegal replication, a positive integer expected")
		return misuse("For input string: %q", args[0])
	}
	if replicas < 1 {
		return misuse("replication must be >= 1")
	}
	var awaited []item
	s.walk(ctx, args[1:], true, onCluster(func(c *cluster, it item) error {
		if it.isDir {
			return nil
		}
		if err := c.SetReplication(ctx, it.path, int(replicas)); err != nil {
			return err
		}
		s.printf("Replication %d set: %s\n", replicas, it.shown)
		if f.has("w") {
			awaited = append(awaited, it)
		}
		return nil
	}))
	s.eachOf(ctx, awaited, onCluster(func(c *cluster, it item) error { return s.awaitReplicas(ctx, c, it, int(replicas)) }))
	return nil
}

func (s *shell) awaitReplicas(ctx context.Context, c *cluster, it item, replicas int) error {
	for s.printf("Waiting for %s ...", it.shown); ; s.printf(".") {
		s.flush()
		blocks, err := c.Blocks(ctx, it.path, 0, it.size)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(blocks, func(b client.Block) bool { return len(b.Nodes) != replicas }) {
			s.printf(" done\n")
			return nil
		}
		if err := clock.Sleep(ctx, clock.Real{}, replicaPoll); err != nil {
			return err
		}
	}
}

func (s *shell) truncate(ctx context.Context, f flags, args []string) error {
	size, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		s.warn("Illegal length, a non-negative integer expected")
		return misuse("For input string: %q", args[0])
	}
	if size < 0 {
		return misuse("length must be >= 0")
	}
	var awaited []item
	report := func(it item) { s.printf("Truncated %s to length: %d\n", it.shown, size) }
	s.each(ctx, args[1:], func(it item) error {
		if err := it.needFile(); err != nil {
			return err
		}
		if size > it.size {
			return misuse("Cannot truncate to a larger file size. Current size: %d, truncate size: %d.", it.size, size)
		}
		switch done, err := it.fs.truncate(ctx, it.path, size); {
		case err != nil:
			return err
		case done:
			report(it)
		case f.has("w"):
			awaited = append(awaited, it)
		default:
			s.printf("Truncating %s to length: %d. Wait for block recovery to complete before further updating this file.\n", it.shown, size)
		}
		return nil
	})
	s.eachOf(ctx, awaited, onCluster(func(c *cluster, it item) error {
		s.printf("Waiting for %s ...\n", it.shown)
		s.flush()
		err := c.WaitClosed(ctx, it.path)
		if err == nil {
			report(it)
		}
		return err
	}))
	return nil
}

func (s *shell) concat(ctx context.Context, _ flags, args []string) error {
	files := s.expandAll(ctx, args)
	if s.failed {
		return nil
	}
	if len(files) < 3 {
		return errors.New("The number of source paths is less than 2.")
	}
	paths := make([]string, len(files))
	for i, it := range files {
		if !it.exists() || it.isDir || it.fs != files[0].fs {
			return fmt.Errorf("%s does not exist or is not file.", files[0].fs.uri()+it.path)
		}
		paths[i] = it.path
	}
	return onCluster(func(c *cluster, _ item) error { return c.Concat(ctx, paths[0], paths[1:]...) })(files[0])
}
