package dfs

import (
	"context"
	"slices"

	"github.com/tuskfs/tuskfs/transfer/client"
)

// fullACL gives all of a path's entries, those that its permission bits stand for included.
func fullACL(ctx context.Context, it item) ([]client.ACLEntry, error) {
	var stored client.ACL
	if c, ok := it.fs.(*cluster); ok && it.hasACL {
		var err error
		if stored, err = c.ACL(ctx, it.path); err != nil {
			return nil, err
		}
	}
	firstDefault := slices.IndexFunc(stored.Entries, func(e client.ACLEntry) bool { return e.Default })
	if firstDefault < 0 {
		firstDefault = len(stored.Entries)
	}
	groupBits := client.ACLGroup
	if firstDefault > 0 {
		groupBits = client.ACLMask
	}
	fromBits := func(kind client.ACLType, shift int) []client.ACLEntry {
		return []client.ACLEntry{{Type: kind, Access: client.Access(it.mode >> shift & 7)}}
	}
	return slices.Concat(fromBits(client.ACLUser, 6), stored.Entries[:firstDefault], fromBits(groupBits, 3),
		fromBits(client.ACLOther, 0), stored.Entries[firstDefault:]), nil
}

func (s *shell) getfacl(ctx context.Context, f flags, args []string) error {
	s.walk(ctx, args, f.has("R"), func(it item) error {
		entries, err := fullACL(ctx, it)
		if err != nil {
			return err
		}
		s.printf("# file: %s\n# owner: %s\n# group: %s\n", it.shown, it.owner, it.group)
		if it.mode&sticky != 0 {
			s.printf("# flags: --%s\n", it.mode.String()[8:])
		}
		for _, entry := range entries {
			s.printf("%s", entry)
			if effective := effectiveAccess(entry, entries); effective != entry.Access {
				s.printf("\t#effective:%s", effective)
			}
			s.printf("\n")
		}
		s.printf("\n")
		return nil
	})
	return nil
}

// effectiveAccess applies the mask, which limits all but the owner and the others.
func effectiveAccess(entry client.ACLEntry, all []client.ACLEntry) client.Access {
	mask := slices.IndexFunc(all, func(e client.ACLEntry) bool { return e.Type == client.ACLMask && e.Default == entry.Default })
	if mask >= 0 && (entry.Name != "" || entry.Type == client.ACLGroup) {
		return entry.Access & all[mask].Access
	}
	return entry.Access
}

func (s *shell) setfacl(ctx context.Context, f flags, args []string) (err error) {
	recursive := f.has("R")
	if delete(f, "R"); len(f) == 0 {
		return misuse("Expected one of -b, -k, -m, -x or --set options")
	}
	if len(f) > 1 {
		return misuse("Specified flags contains both remove and modify flags")
	}
	var entries []client.ACLEntry
	if !f.has("b") && !f.has("k") {
		if len(args) < 2 {
			return misuse("Missing either <acl_spec> or <path>")
		}
		if entries, err = client.ParseACL(args[0], !f.has("x")); err != nil {
			return misuse("%v", err)
		}
		args = args[1:]
	}
	if len(args) > 1 {
		return misuse("Too many arguments")
	}
	forFiles := slices.DeleteFunc(slices.Clone(entries), func(e client.ACLEntry) bool { return e.Default })
	s.walk(ctx, args, recursive, onCluster(func(c *cluster, it item) error {
		entries := entries
		if recursive && !it.isDir {
			entries = forFiles
		}
		switch {
		case f.has("b"):
			return c.RemoveACL(ctx, it.path)
		case f.has("k"):
			return c.RemoveDefaultACL(ctx, it.path)
		case len(entries) == 0:
			return nil
		case f.has("m"):
			return c.ModifyACL(ctx, it.path, entries)
		case f.has("x"):
			return c.RemoveACLEntries(ctx, it.path, entries)
		}
		return c.SetACL(ctx, it.path, entries)
	}))
	return nil
}
