package config

import (
	"time"

	"github.com/tuskfs/tuskfs/namespace"
)

// Namespace returns the rules of the file tree.
func (c *Config) Namespace() (namespace.Options, error) {
	root, err := c.Format()
	if err != nil {
		return namespace.Options{}, err
	}
	r, usual := c.read(), namespace.DefaultOptions()
	o := namespace.Options{
		Superuser:  root.Owner,
		Supergroup: root.Group,

		NoPermissions:     !r.boolean("dfs.permissions.enabled", true),
		NoACLs:            !r.boolean("dfs.namenode.acls.enabled", true),
		NoXAttrs:          !r.boolean("dfs.namenode.xattrs.enabled", true),
		NoStoragePolicies: !r.boolean("dfs.storage.policy.enabled", true),
		UmaskDefaultACLs:  !r.boolean("dfs.namenode.posix.acl.inheritance.enabled", true),

		AccessTimePrecision: r.duration("dfs.namenode.accesstime.precision", usual.AccessTimePrecision, time.Millisecond),
		MinReplication:      r.integer("dfs.namenode.replication.min", usual.MinReplication, 1),
		MaxReplication:      r.integer("dfs.replication.max", usual.MaxReplication, 1),
		MinBlockSize:        r.size("dfs.namenode.fs-limits.min-block-size", usual.MinBlockSize, 0),
		MaxComponentLength:  int(r.size("dfs.namenode.fs-limits.max-component-length", int64(usual.MaxComponentLength), 0)),
		MaxFolderItems:      r.integer("dfs.namenode.fs-limits.max-directory-items", usual.MaxFolderItems, 1),
		MaxBlocksPerFile:    r.integer("dfs.namenode.fs-limits.max-blocks-per-file", usual.MaxBlocksPerFile, 1),
		MaxXAttrsPerInode:   r.integer("dfs.namenode.fs-limits.max-xattrs-per-inode", usual.MaxXAttrsPerInode, 1),
		MaxXAttrSize:        int(r.size("dfs.namenode.fs-limits.max-xattr-size", int64(usual.MaxXAttrSize), 1)),
		ProtectedFolders:    r.list("fs.protected.directories", ""),
	}
	if o.MinReplication > o.MaxReplication {
		r.reject("dfs.namenode.replication.min", "it is above dfs.replication.max, which is %d", o.MaxReplication)
	}
	if o.MaxXAttrSize > namespace.MaxXAttrSize {
		r.reject("dfs.namenode.fs-limits.max-xattr-size", "it is above %d", namespace.MaxXAttrSize)
	}
	for _, path := range o.ProtectedFolders {
		if path[0] != '/' {
			r.reject("fs.protected.directories", "%q is not an absolute path", path)
		}
	}
	return o, r.err()
}
