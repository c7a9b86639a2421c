//go:build unix

package dfs

import (
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"sync"
	"syscall"
)

// names caches ownerNames by ids: each look-up reads the system's files.
var names sync.Map

func ownerNames(info fs.FileInfo) (owner, group string) {
	native := info.Sys().(*syscall.Stat_t)
	ids := [2]uint32{native.Uid, native.Gid}
	if known, ok := names.Load(ids); ok {
		return known.([2]string)[0], known.([2]string)[1]
	}
	owner, group = strconv.Itoa(int(native.Uid)), strconv.Itoa(int(native.Gid))
	if found, err := user.LookupId(owner); err == nil {
		owner = found.Username
	}
	if found, err := user.LookupGroupId(group); err == nil {
		group = found.Name
	}
	names.Store(ids, [2]string{owner, group})
	return owner, group
}

func changeOwner(name, owner, group string) error {
	uid, gid := -1, -1
	if owner != "" {
		found, err := user.Lookup(owner)
		if err != nil {
			return err
		}
		uid, _ = strconv.Atoi(found.Uid) // Always decimal on Unix.
	}
	if group != "" {
		found, err := user.LookupGroup(group)
		if err != nil {
			return err
		}
		gid, _ = strconv.Atoi(found.Gid)
	}
	return os.Chown(name, uid, gid)
}
