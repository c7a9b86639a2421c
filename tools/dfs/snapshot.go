package dfs

import "context"

// onSnapshotFolder visits the one folder that a snapshot command names.
func (s *shell) onSnapshotFolder(ctx context.Context, pattern string, visit func(*cluster, item) error) error {
	folders := s.expandAll(ctx, []string{pattern})
	if len(folders) > 1 {
		return misuse("%s matches more than one path", pattern)
	}
	s.eachOf(ctx, folders, onCluster(func(c *cluster, it item) error {
		if !it.isDir {
			return it.fail(errNotDir)
		}
		return visit(c, it)
	}))
	return nil
}

func (s *shell) createSnapshot(ctx context.Context, _ flags, args []string) error {
	name := ""
	switch len(args) {
	case 0:
		return misuse("<snapshotDir> is missing.")
	case 1:
	case 2:
		name = args[1]
	default:
		return misuse("Too many arguments.")
	}
	return s.onSnapshotFolder(ctx, args[0], func(c *cluster, it item) error {
		path, err := c.CreateSnapshot(ctx, it.path, name)
		if err == nil {
			s.printf("Created snapshot %s\n", path)
		}
		return err
	})
}

func (s *shell) renameSnapshot(ctx context.Context, _ flags, args []string) error {
	if len(args) != 3 {
		return misuse("Incorrect number of arguments.")
	}
	return s.onSnapshotFolder(ctx, args[0], func(c *cluster, it item) error {
		err := c.RenameSnapshot(ctx, it.path, args[1], args[2])
		if err == nil {
			s.printf("Renamed snapshot %s to %s under %s\n", args[1], args[2], it.qualified())
		}
		return err
	})
}

func (s *shell) deleteSnapshot(ctx context.Context, _ flags, args []string) error {
	if len(args) != 2 {
		return misuse("Incorrect number of arguments.")
	}
	return s.onSnapshotFolder(ctx, args[0], func(c *cluster, it item) error {
		err := c.DeleteSnapshot(ctx, it.path, args[1])
		if err == nil {
			s.printf("Deleted snapshot %s under %s\n", args[1], it.qualified())
		}
		return err
	})
}
