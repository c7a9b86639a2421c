package offline

import (
	"encoding/hex"
	"fmt"
	"unicode/utf8"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/namespace/image"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// printImage uses the names and the order of Apache's elements, for all that TuskFS stores too.
func printImage(w xmlWriter, header image.Header, view *namespace.View) error {
	totals := view.Totals()
	// A walk fails only when the output does, which the caller learns from the buffer.
	each := func(visit func(path string, s *namespace.Status)) {
		_ = view.Walk(reader, "/", func(path string, s *namespace.Status) error {
			visit(path, s)
			return failed(w.Writer)
		})
	}
	w.raw("<?xml version=\"1.0\"?>\n<fsimage>")
	w.line("NameSection", func(w xmlWriter) {
		w.number("namespaceId", int64(header.NamespaceID))
		w.number("genstampV2", int64(totals.LastStamp))
		w.number("lastAllocatedBlockId", int64(totals.LastBlock))
		w.number("txid", int64(view.Txid()))
	})
	w.line("INodeSection", func(w xmlWriter) {
		w.number("lastInodeId", int64(view.LastInode()))
		w.number("numInodes", totals.Files+totals.Folders)
		each(func(_ string, s *namespace.Status) { w.line("inode", func(w xmlWriter) { printInode(w, view, s) }) })
	})
	w.line("SnapshotSection", func(w xmlWriter) { printSnapshots(w, view) })
	w.line("INodeDirectorySection", func(w xmlWriter) {
		each(func(path string, s *namespace.Status) {
			if s.Children > 0 {
				w.line("directory", func(w xmlWriter) { printChildren(w, view, path, s.ID) })
			}
		})
	})
	w.line("FileUnderConstructionSection", func(w xmlWriter) {
		for file := range view.OpenFiles(0) {
			w.line("inode", func(w xmlWriter) {
				w.number("id", int64(file.ID))
				w.text("path", file.Path)
			})
		}
	})
	w.raw("</fsimage>\n")
	return failed(w.Writer)
}

func printSnapshots(w xmlWriter, view *namespace.View) {
	w.number("snapshotCounter", int64(view.SnapshotsTaken()))
	folders := view.Snapshottables(reader)
	var snapshots []namespace.Snapshot
	for _, folder := range folders {
		own, _ := view.Snapshots(reader, folder.Path) // It was listed as snapshottable.
		snapshots = append(snapshots, own...)
	}
	w.number("numSnapshots", int64(len(snapshots)))
	if len(folders) > 0 {
		w.line("snapshottableDir", func(w xmlWriter) {
			for _, folder := range folders {
				w.number("dir", int64(folder.ID))
			}
		})
	}
	for _, snapshot := range snapshots {
		w.line("snapshot", func(w xmlWriter) {
			w.number("id", int64(snapshot.Number))
			w.element("root", func(w xmlWriter) {
				printName(w, &snapshot.Status)
				w.number("mtime", snapshot.Modified)
				printAccess(w, &snapshot.Status, namespace.Details{})
			})
		})
	}
}

func printName(w xmlWriter, s *namespace.Status) {
	w.number("id", int64(s.ID))
	w.text("type", typeName(s))
	w.text("name", s.Name)
}

func printChildren(w xmlWriter, view *namespace.View, path string, id edit.InodeID) {
	w.number("parent", int64(id))
	_, _ = view.List(reader, path, "", func(child *namespace.Status) bool { // The walk has just found the folder.
		w.number("child", int64(child.ID))
		return true
	})
}

func typeName(s *namespace.Status) string {
	if s.Folder {
		return "DIRECTORY"
	}
	return "FILE"
}

func printInode(w xmlWriter, view *namespace.View, s *namespace.Status) {
	details := view.Inspect(s.ID)
	printName(w, s)
	if s.Folder {
		w.number("mtime", s.Modified)
		printAccess(w, s, details)
		printQuota(w, details.Quota)
		if details.Policy != 0 {
			w.number("storagePolicyId", int64(details.Policy))
		}
		return
	}
	w.number("replication", int64(s.Replication))
	w.number("mtime", s.Modified)
	w.number("atime", s.Accessed)
	w.number("preferredBlockSize", s.BlockSize)
	printAccess(w, s, details)
	if s.Blocks > 0 {
		w.line("blocks", func(w xmlWriter) {
			for block := range view.Blocks(s.ID, 0) {
				w.line("block", func(w xmlWriter) {
					w.number("id", int64(block.ID))
					w.number("genstamp", int64(block.Stamp))
					w.number("numBytes", block.Length)
				})
			}
		})
	}
	w.number("storagePolicyId", int64(details.Policy))
	if s.Open {
		file, _ := view.OpenFile(s.ID)
		w.line("file-under-construction", func(w xmlWriter) {
			w.text("clientName", file.Holder)
			w.text("clientMachine", file.Machine)
		})
	}
}

func printAccess(w xmlWriter, s *namespace.Status, details namespace.Details) {
	w.text("permission", fmt.Sprintf("%s:%s:%04o", s.Owner, s.Group, s.Mode))
	if len(details.XAttrs) > 0 {
		w.element("xattrs", func(w xmlWriter) {
			for _, attribute := range details.XAttrs {
				w.element("xattr", func(w xmlWriter) { printXAttr(w, attribute) })
			}
		})
	}
	if len(details.ACL) > 0 {
		w.element("acls", func(w xmlWriter) {
			for _, entry := range details.ACL {
				w.text("acl", aclText(entry))
			}
		})
	}
}

func aclText(e edit.ACLEntry) string {
	return client.ACLEntry{Default: e.Default, Type: client.ACLType(e.Type), Name: e.Name, Access: client.Access(e.Allow)}.String()
}

func spaceName(space edit.XAttrSpace) string { return wire.XAttrNamespace(space).String() }

func printXAttr(w xmlWriter, attribute edit.XAttr) {
	w.text("ns", spaceName(attribute.Space))
	w.text("name", attribute.Name)
	if utf8.ValidString(attribute.Value) {
		w.text("val", attribute.Value)
	} else {
		w.text("valHex", hex.EncodeToString([]byte(attribute.Value)))
	}
}

func mediumName(medium int) string { return wire.StorageType(medium + 1).String() }

func printQuota(w xmlWriter, quota edit.Quota) {
	w.number("nsquota", quota.Names)
	w.number("dsquota", quota.Space)
	for medium, limit := range quota.ByType {
		if limit != edit.NoLimit {
			w.element("typeQuota", func(w xmlWriter) {
				w.text("type", mediumName(medium))
				w.number("quota", limit)
			})
		}
	}
}
