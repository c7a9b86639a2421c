package admin

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/transfer/client"
)

var quotaTypes = []string{"SSD", "DISK", "ARCHIVE", "PROVIDED", "NVDIMM"}

func badQuota(text string) error { return misuse("%q is not a valid value for a quota.", text) }

func setQuota(ctx context.Context, s *session, args []string) error {
	names, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return badQuota(args[0])
	}
	if names <= 0 {
		return misuse("Invalid values for quota : %d and %d", names, client.KeepQuota)
	}
	return limitNames(ctx, s, "setQuota", names, args[1:])
}

func clearQuota(ctx context.Context, s *session, args []string) error {
	return limitNames(ctx, s, "clrQuota", client.NoQuota, args)
}

func limitNames(ctx context.Context, s *session, label string, names int64, patterns []string) error {
	return dfs.ForEachFolder(ctx, s.Env, label, patterns, func(c *client.Client, path string) error {
		return c.SetQuota(ctx, path, names, client.KeepQuota)
	})
}

func setSpaceQuota(ctx context.Context, s *session, args []string) error {
	space, err := config.ParseSize(strings.TrimSpace(args[0]))
	if err != nil || space < 0 {
		return badQuota(args[0])
	}
	return limitSpace(ctx, s, "setSpaceQuota", space, args[1:])
}

func clearSpaceQuota(ctx context.Context, s *session, args []string) error {
	return limitSpace(ctx, s, "clrSpaceQuota", client.NoQuota, args)
}

func limitSpace(ctx context.Context, s *session, label string, space int64, args arguments) error {
	medium, err := args.value("-storageType", "")
	switch {
	case err != nil:
		return err
	case medium != "" && !slices.Contains(quotaTypes, strings.ToUpper(medium)):
		return misuse("Storage type %s is not available. Available storage types are [%s]", medium, strings.Join(quotaTypes, ", "))
	case len(args) == 0:
		return misuse("name at least one folder")
	}
	return dfs.ForEachFolder(ctx, s.Env, label, args, func(c *client.Client, path string) error {
		if medium != "" {
			return c.SetTypeQuota(ctx, path, strings.ToUpper(medium), space)
		}
		return c.SetQuota(ctx, path, client.KeepQuota, space)
	})
}
