package namespace_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
)

var (
	errNoSuchCommand = errors.New("no such command")
	aclTypes         = []string{"user", "group", "mask", "other"}
	aclRights        = []string{"---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"}
	xattrSpaces      = []string{"user", "trusted", "security", "system", "raw"}
	blockStates      = map[edit.BlockState]string{edit.BlockWriting: "w", edit.BlockRecovering: "r"}
	aclChanges       = map[string]namespace.ACLChange{
		"set": namespace.SetACL, "modify": namespace.ModifyACLEntries, "remove": namespace.RemoveACLEntries,
		"nodefault": namespace.RemoveDefaultACL, "none": namespace.RemoveACL,
	}
)

func parseACL(spec string) (entries []edit.ACLEntry) {
	for text := range strings.FieldsFuncSeq(spec, func(r rune) bool { return r == ',' }) {
		text, isDefault := strings.CutPrefix(text, "default:")
		parts := append(strings.Split(text, ":"), "---")
		entries = append(entries, edit.ACLEntry{
			Default: isDefault, Type: edit.ACLType(slices.Index(aclTypes, parts[0])), Name: parts[1],
			Allow: edit.Action(slices.Index(aclRights, parts[2])),
		})
	}
	return entries
}

func parseXAttr(name, value string) edit.XAttr {
	space, name, _ := strings.Cut(name, ".")
	return edit.XAttr{Space: edit.XAttrSpace(slices.Index(xattrSpaces, space)), Name: name, Value: value}
}

func octal(s string) edit.Mode { return edit.Mode(must(strconv.ParseUint(s, 8, 16))) }

func locate(edit.Block) ([]edit.NodeID, error) { return pipeline, nil }

// decide runs a command that may give an edit. Each user is one client, and has a umask of 022.
func (w *world) decide(command, path string, args []string) (*edit.Edit, error) {
	t, c := w.tree, &w.caller
	has := func(flag string) bool { return slices.Contains(args, flag) }
	switch command {
	case "mkdir":
		return t.Mkdirs(c, path, namespace.Modes{Masked: 0o755, Unmasked: 0o777, HasUnmasked: true}, !has("noparents"))
	case "create":
		return t.Create(c, namespace.CreateRequest{
			Path: path, Lease: w.lease(), Modes: namespace.Modes{Masked: 0o644, Unmasked: 0o666, HasUnmasked: true},
			Replication: 3, BlockSize: blockSize, Create: !has("nocreate"), Overwrite: has("overwrite"), CreateParents: !has("noparents"),
		})
	case "rm":
		return t.Delete(c, path, has("-r"), w.cleared)
	case "mv":
		e, ok, err := t.Move(c, path, args[0])
		if !ok && err == nil {
			err = &namespace.Error{Kind: namespace.Refused, Message: "false"}
		}
		return e, err
	case "rename":
		return t.Rename(c, namespace.RenameRequest{From: path, To: args[0], Overwrite: has("overwrite"), ToTrash: has("trash"), Cleared: w.cleared})
	case "reclaim":
		return t.Reclaim(c, namespace.Retention{
			Window: time.Duration(number(path)) * time.Millisecond, Grace: time.Duration(number(args[1])) * time.Millisecond,
			Cap: namespace.Held{Inodes: cmp.Or(number(args[0]), 1000), Space: 1000},
		}), nil
	case "concat":
		return t.Concat(c, path, strings.Fields(strings.Join(args, " ")))
	case "chmod":
		return t.SetPermission(c, path, octal(args[0]))
	case "chown":
		owner, group, _ := strings.Cut(args[0], ":")
		return t.SetOwner(c, path, owner, group)
	case "settimes":
		return t.SetTimes(c, path, number(args[0]), number(args[1]))
	case "touch":
		return t.Touch(c, path), nil
	case "setrep":
		return t.SetReplication(c, path, int(number(args[0])))
	case "quota":
		return t.SetQuota(c, path, number(args[0]), number(args[1]))
	case "ssdquota":
		return t.SetTypeQuota(c, path, edit.SSD, number(args[0]))
	case "policy":
		return t.SetStoragePolicy(c, path, args[0])
	case "acl":
		return t.ChangeACL(c, path, aclChanges[args[0]], parseACL(args[1]))
	case "setxattr":
		return t.SetXAttr(c, path, parseXAttr(args[0], args[1]), !has("replace"), !has("create"))
	case "rmxattr":
		return t.RemoveXAttr(c, path, parseXAttr(args[0], ""))
	case "allow", "disallow":
		return t.AllowSnapshot(c, path, command == "allow")
	case "snap":
		return t.CreateSnapshot(c, path, args[0])
	case "mvsnap":
		return t.RenameSnapshot(c, path, args[0], args[1])
	case "rmsnap":
		return t.DeleteSnapshot(c, path, args[0])
	case "undelete":
		found, err := t.View().FindDeleted(c, path, uint64(number(args[1])))
		if err != nil {
			return nil, err
		}
		return t.Undelete(c, found, args[0])
	case "purge":
		return t.Purge(c, path, slices.Collect(must(t.View().Deleted(c, path, 0))))
	case "settle":
		for orphan := range t.View().Orphans() {
			return t.FinishOrphan(c, orphan.ID, orphan.Last.ID, edit.Stamp(number(path))), nil
		}
		return nil, nil
	case "floors":
		return t.RaiseFloors(c, edit.FirstBlockID+edit.BlockID(number(path)), edit.Stamp(number(args[0]))), nil
	}
	return w.decideWrite(command, path, args)
}

func (w *world) lease() edit.Lease { return edit.Lease{Holder: w.caller.User, Machine: "host"} }

// decideWrite acts as a client that knows its file's id and last block. The first argument is that block's length.
func (w *world) decideWrite(command, path string, args []string) (*edit.Edit, error) {
	t, c, view := w.tree, &w.caller, w.tree.View()
	status, _ := view.Stat(&namespace.Caller{User: "root"}, path)
	h := namespace.Handle{ID: status.ID, Path: path, Holder: c.User}
	known, _ := view.LastBlock(h.ID)
	last := edit.Block{ID: known.ID, Stamp: known.Stamp, Length: number(args[0])}
	if stamp, given := strings.CutPrefix(args[1], "stamp="); given {
		last.Stamp = edit.Stamp(number(stamp))
	} else if args[1] == "noblock" {
		last = edit.Block{}
	}
	switch command {
	case "addblock":
		return t.AddBlock(c, h, last, pipeline)
	case "abandon":
		return t.AbandonBlock(c, h, last.ID)
	case "sync":
		return t.Sync(c, h, last.Length)
	case "close":
		return t.Complete(c, h, last)
	case "newstamp":
		return t.NewStamp(c, c.User, last.ID)
	case "pipeline":
		return t.UpdatePipeline(c, c.User, last, pipeline[:2])
	case "append", "appendblock":
		return t.Append(c, path, w.lease(), command == "appendblock", locate)
	case "truncate":
		e, _, err := t.Truncate(c, path, last.Length, w.lease(), locate)
		return e, err
	case "recover":
		if open, err := view.LeaseToRecover(c, path); open == nil {
			return nil, err
		}
		return t.BeginRecovery(c, h.ID, c.User), nil
	case "recovered":
		if open, _ := view.OpenFile(h.ID); args[1] == "" {
			last.Stamp = open.RecoveryStamp
		}
		return t.EndRecovery(c, h.ID, last)
	}
	return nil, errNoSuchCommand
}

func (w *world) read(command, path string, args []string) (string, error) {
	view, c := w.tree.View(), &w.caller
	var out []string
	add := func(format string, args ...any) { out = append(out, fmt.Sprintf(format, args...)) }
	var err error
	switch command {
	case "stat", "times":
		var s namespace.Status
		if s, err = view.Stat(c, path); command == "stat" {
			add("%s:%s %o %d", s.Owner, s.Group, s.Mode, s.Length)
		} else {
			add("%d %d", s.Modified%startTime, s.Accessed%startTime)
		}
	case "ls":
		var remaining int
		remaining, err = view.List(c, path, args[0], func(s *namespace.Status) bool {
			add("[%s]", s.Name)
			return len(out) < 3
		})
		add("+%d", remaining)
	case "blocks":
		var s namespace.Status
		s, err = view.File(c, path)
		for b := range view.Of(&s).Blocks(s.ID, number(args[0])) {
			add("%d_%d@%d+%d%s", b.ID-edit.FirstBlockID, b.Stamp, b.Offset, b.Length, blockStates[b.State])
		}
	case "du":
		var s namespace.Summary
		s, err = view.Summary(c, path)
		add("folders=%d files=%d length=%d space=%d ssd=%d", s.Folders, s.Files, s.Length, s.Space, s.ByType[edit.SSD])
	case "access":
		err = view.CheckAccess(c, path, edit.Action(slices.Index(aclRights, args[0])))
		add("ok")
	case "getacl":
		var access edit.Access
		access, err = view.ACL(c, path)
		add("%o", access.Mode)
		for _, e := range access.ACL {
			add("%s%s:%s:%s", map[bool]string{true: "default:"}[e.Default], aclTypes[e.Type], e.Name, aclRights[e.Allow])
		}
	case "getxattr", "lsxattr":
		var attrs []edit.XAttr
		if args[0] != "" {
			attrs = append(attrs, parseXAttr(args[0], ""))
		}
		if attrs, err = view.XAttrs(c, path, attrs); command == "lsxattr" {
			attrs, err = view.ListXAttrs(c, path)
		}
		for _, attr := range attrs {
			add("%s.%s=%s", xattrSpaces[attr.Space], attr.Name, attr.Value)
		}
	case "getpolicy":
		var policy namespace.Policy
		policy, err = view.StoragePolicy(c, path)
		add("%s", policy.Name)
	case "diff":
		var diff namespace.Comparison
		diff, err = view.Diff(c, path, strings.Trim(args[0], "."), strings.Trim(args[1], "."))
		for _, line := range diff.Lines() {
			add("%s:%s", line.Change, strings.TrimSuffix(line.Path+">"+line.To, ">"))
		}
	case "snapshots":
		var all []namespace.Snapshot
		all, err = view.Snapshots(c, path)
		for _, s := range all {
			add("%s#%d", s.Name, s.Number)
		}
	case "snapshottables":
		for _, s := range view.Snapshottables(c) {
			add("%s:%d", s.Path, s.Snapshots)
		}
	case "deleted":
		for d := range must(view.Deleted(c, path, 0)) {
			add("%s@%d:%s:%d:%d", d.Path, d.Txid, d.User, d.Size.Inodes, d.Size.Space)
		}
	case "leases":
		for f := range view.OpenFiles(0) {
			add("%s:%s", f.Path, f.Holder)
		}
	case "totals":
		add("unreclaimed=%d blocks=%d", view.Totals().Unreclaimed, len(w.blocks))
	default:
		err = errNoSuchCommand
	}
	if len(out) == 0 {
		add("none")
	}
	return strings.Join(out, " "), err
}
