package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	repairFiles    = 60 // Of a megabyte, beside the huge file.
	fewestRepaired = 12 // So that every DataNode is likely to hold some.
	repairPoll     = 100 * time.Millisecond
)

// repair times the cluster from the loss of a DataNode until the run's blocks have all their replicas again.
// That includes the wait until the NameNode calls it dead, which the cluster's settings decide.
func (s *site) repair(ctx context.Context, lose string) (time.Duration, error) {
	files := []*fixture{s.hugeFile}
	for n := range max(fewestRepaired, s.large(repairFiles)) {
		files = append(files, &fixture{path: s.shared + "/repair/" + entryName(n), size: megabyte})
	}
	var checks []call
	for _, file := range files {
		if err := s.fill(ctx, file); err != nil {
			return 0, err
		}
		checks = append(checks, holds(file.path, file.size))
	}
	before, err := s.holders(ctx, files)
	if err != nil {
		return 0, err
	}
	nodes, err := s.DataNodes(ctx, client.LiveNodes)
	if err != nil {
		return 0, err
	}
	if len(nodes) <= len(before[0]) {
		return 0, fmt.Errorf("%d DataNodes are too few to lose one and keep %d replicas", len(nodes), len(before[0]))
	}
	if output, err := exec.CommandContext(ctx, "sh", "-c", lose).CombinedOutput(); err != nil {
		return 0, fmt.Errorf("-lose-datanode: %w: %s", err, output)
	}
	began := time.Now()
	if err := s.awaitRepair(ctx, files, nodes, before); err != nil {
		return 0, err
	}
	return time.Since(began), s.playAll(ctx, slices.Chunk(checks, 1))
}

func (s *site) awaitRepair(ctx context.Context, files []*fixture, nodes []client.DataNode, before [][]client.DataNode) error {
	var lost []client.DataNode
	err := poll(ctx, "the NameNode to miss a DataNode", func() (bool, error) {
		live, err := s.DataNodes(ctx, client.LiveNodes)
		lost = except(nodes, live)
		return len(lost) > 0, err
	})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(before, func(had []client.DataNode) bool { return len(except(had, lost)) < len(had) }) {
		return errors.New("the lost DataNode held none of the run's blocks")
	}
	return poll(ctx, "new replicas", func() (bool, error) {
		now, err := s.holders(ctx, files)
		return slices.EqualFunc(before, now, func(had, has []client.DataNode) bool { return len(except(has, lost)) >= len(had) }), err
	})
}

// holders lists the DataNodes of each block.
func (s *site) holders(ctx context.Context, files []*fixture) (all [][]client.DataNode, err error) {
	for _, file := range files {
		blocks, err := s.Blocks(ctx, file.path, 0, file.size)
		if err != nil {
			return nil, err
		}
		for _, block := range blocks {
			all = append(all, block.Nodes)
		}
	}
	return all, nil
}

func except(nodes, others []client.DataNode) []client.DataNode {
	return slices.DeleteFunc(slices.Clone(nodes), func(node client.DataNode) bool {
		return slices.ContainsFunc(others, func(other client.DataNode) bool { return other.UUID == node.UUID })
	})
}

func poll(ctx context.Context, what string, done func() (bool, error)) error {
	for {
		if ok, err := done(); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		} else if ok {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(repairPoll):
		}
	}
}
