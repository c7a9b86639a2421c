package dfs

import (
	"context"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// ForEachFolder serves dfsadmin's commands that take patterns. It prints each failure after the command's name, and goes on.
// A missing path is visited, so that the NameNode says what is wrong.
func ForEachFolder(ctx context.Context, env *cli.Env, command string, patterns []string, visit func(c *client.Client, path string) error) error {
	s, err := newShell(env, command)
	if err != nil {
		return err
	}
	for _, it := range s.expandAll(ctx, patterns) {
		if it.exists() && !it.isDir {
			s.ok(it.fail(errNotDir))
			continue
		}
		s.ok(onCluster(func(c *cluster, it item) error { return visit(c.Client, it.path) })(it))
	}
	if s.close(); s.misused != nil || !s.failed {
		return s.misused
	}
	return exitMisused
}

// ModeText spells permissions as `ls` does, without the type.
func ModeText(bits uint16) string { return mode(bits).String() }

// BytesText spells a size as Hadoop's reports do, such as "512 B" or "1.50 KB".
func BytesText(n int64) string {
	if -1024 < n && n < 1024 {
		return SizeText(n, 2) + " B"
	}
	return SizeText(n, 2) + "B"
}
