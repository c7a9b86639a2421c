package offline

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/client"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// An opcode is Apache's name and number for an operation.
type opcode struct {
	name   string
	number int
}

// ownOpcodes is added to the kind of an operation that Apache lacks, to number it.
const ownOpcodes = 100

var (
	markerOpcode   = opcode{"OP_START_LOG_SEGMENT", 24}
	setACLOpcode   = opcode{"OP_SET_ACL", 40}
	disallowOpcode = opcode{"OP_DISALLOW_SNAPSHOT", 30}
)

var opcodes = map[edit.Kind]opcode{
	edit.KindCreate:         {"OP_ADD", 0},
	edit.KindDelete:         {"OP_DELETE", 2},
	edit.KindMkdir:          {"OP_MKDIR", 3},
	edit.KindSetReplication: {"OP_SET_REPLICATION", 4},
	edit.KindSetAccess:      {"OP_SET_PERMISSIONS", 7},
	edit.KindClose:          {"OP_CLOSE", 9},
	edit.KindSetTimes:       {"OP_TIMES", 13},
	edit.KindSetQuota:       {"OP_SET_QUOTA", 14},
	edit.KindRename:         {"OP_RENAME", 15},
	edit.KindConcat:         {"OP_CONCAT_DELETE", 16},
	edit.KindBeginRecovery:  {"OP_REASSIGN_LEASE", 22},
	edit.KindAbandonBlock:   {"OP_UPDATE_BLOCKS", 25},
	edit.KindSync:           {"OP_UPDATE_BLOCKS", 25},
	edit.KindUpdatePipeline: {"OP_UPDATE_BLOCKS", 25},
	edit.KindCreateSnapshot: {"OP_CREATE_SNAPSHOT", 26},
	edit.KindDeleteSnapshot: {"OP_DELETE_SNAPSHOT", 27},
	edit.KindRenameSnapshot: {"OP_RENAME_SNAPSHOT", 28},
	edit.KindAllowSnapshot:  {"OP_ALLOW_SNAPSHOT", 29},
	edit.KindNewStamp:       {"OP_SET_GENSTAMP_V2", 31},
	edit.KindAddBlock:       {"OP_ADD_BLOCK", 33},
	edit.KindSetXAttr:       {"OP_SET_XATTR", 43},
	edit.KindRemoveXAttr:    {"OP_REMOVE_XATTR", 44},
	edit.KindSetPolicy:      {"OP_SET_STORAGE_POLICY", 45},
	edit.KindTruncate:       {"OP_TRUNCATE", 46},
	edit.KindReopen:         {"OP_APPEND", 47},
}

func opcodeOf(e *edit.Edit) opcode {
	if e == nil {
		return markerOpcode
	}
	if op, ok := e.Op.(*edit.SetAccess); ok && len(op.Access.ACL) > 0 {
		return setACLOpcode
	}
	if op, ok := e.Op.(*edit.AllowSnapshot); ok && !op.Allow {
		return disallowOpcode
	}
	if known, ok := opcodes[e.Op.Kind()]; ok {
		return known
	}
	return opcode{"OP_" + upperSnake(e.Op.Kind().String()), ownOpcodes + int(e.Op.Kind())}
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

func upperSnake(name string) string {
	return strings.ToUpper(wordStart.ReplaceAllString(name, "${1}_$2"))
}

// printEdit prints Apache's elements for what the edit holds, and then who made it, which Apache does not record.
func printEdit(w xmlWriter, e *edit.Edit) {
	if !printTreeEdit(w, e) && !printFileEdit(w, e) && !printSnapshotEdit(w, e) {
		w.number("INODEID", int64(e.Inode))
		w.text("PATH", e.Path)
		for field, value := range reflect.ValueOf(e.Op).Elem().Fields() {
			name := upperSnake(field.Name)
			if name == "TXID" { // The record has one of its own.
				name = "EARLIER_TXID"
			}
			w.text(name, fmt.Sprint(value))
		}
	}
	w.number("TIMESTAMP", e.Time)
	if e.Call != (edit.CallID{}) {
		w.text("RPC_CLIENTID", uuid.UUID(e.Call.Client).String())
		w.number("RPC_CALLID", int64(e.Call.Number))
	}
	w.element("CALLER", func(w xmlWriter) {
		w.text("USER", e.User)
		w.text("ADDRESS", e.Address)
		if e.Context != "" {
			w.text("CONTEXT", e.Context)
		}
	})
}

func printTreeEdit(w xmlWriter, e *edit.Edit) (known bool) {
	switch op := e.Op.(type) {
	case *edit.Mkdir:
		w.number("INODEID", int64(e.Inode))
		w.text("PATH", e.Path)
		if len(op.Folders) > 0 {
			w.element("PERMISSION_STATUS", func(w xmlWriter) { printOwners(w, op.Folders[len(op.Folders)-1]) })
		}
	case *edit.Rename:
		w.text("SRC", e.Path)
		w.text("DST", op.To)
		w.text("OPTIONS", map[bool]string{false: "NONE", true: "OVERWRITE"}[op.Replaces != 0])
	case *edit.Delete:
		w.text("PATH", e.Path)
	case *edit.Concat:
		w.text("TRG", e.Path)
		w.element("SOURCES", func(w xmlWriter) {
			for i, name := range op.Sources {
				w.text(fmt.Sprint("SOURCE", i+1), e.Path[:strings.LastIndex(e.Path, "/")+1]+name)
			}
		})
	case *edit.SetAccess:
		w.text("SRC", e.Path)
		printOwners(w, op.Access)
		for _, entry := range op.Access.ACL {
			w.element("ENTRY", func(w xmlWriter) { printEntry(w, entry) })
		}
	case *edit.SetTimes:
		w.text("PATH", e.Path)
		w.number("MTIME", op.Modified)
		w.number("ATIME", op.Accessed)
	case *edit.SetReplication:
		w.text("PATH", e.Path)
		w.number("REPLICATION", int64(op.Replication))
	case *edit.SetQuota:
		w.text("SRC", e.Path)
		w.number("NSQUOTA", op.Quota.Names)
		w.number("DSQUOTA", op.Quota.Space)
		for medium, limit := range op.Quota.ByType {
			if limit != edit.NoLimit {
				w.number(mediumName(medium)+"_QUOTA", limit)
			}
		}
	case *edit.SetPolicy:
		w.text("PATH", e.Path)
		w.number("POLICYID", int64(op.Policy))
	case *edit.SetXAttr:
		printXAttrEdit(w, e.Path, op.XAttr)
	case *edit.RemoveXAttr:
		printXAttrEdit(w, e.Path, edit.XAttr{Space: op.Space, Name: op.Name})
	default:
		return false
	}
	return true
}

func printFileEdit(w xmlWriter, e *edit.Edit) (known bool) {
	switch op := e.Op.(type) {
	case *edit.Create:
		w.number("INODEID", int64(e.Inode))
		w.text("PATH", e.Path)
		w.number("REPLICATION", int64(op.Replication))
		w.number("MTIME", e.Time)
		w.number("ATIME", e.Time)
		w.number("BLOCKSIZE", op.BlockSize)
		printLease(w, op.Lease)
		w.text("OVERWRITE", fmt.Sprint(op.Replaces != 0))
		w.element("PERMISSION_STATUS", func(w xmlWriter) { printOwners(w, op.Access) })
	case *edit.AddBlock:
		printBlock(w, e.Path, edit.Block{ID: op.ID, Stamp: op.Stamp})
	case *edit.AbandonBlock:
		w.text("PATH", e.Path)
	case *edit.Sync:
		printBlock(w, e.Path, edit.Block{Length: op.Length})
	case *edit.UpdatePipeline:
		printBlock(w, e.Path, edit.Block{Stamp: op.Stamp, Length: op.Length})
	case *edit.Close:
		printBlock(w, e.Path, edit.Block{Stamp: op.Stamp, Length: op.Length})
		w.number("MTIME", e.Time)
	case *edit.NewStamp:
		w.number("GENSTAMPV2", int64(op.Stamp))
	case *edit.Reopen:
		w.text("PATH", e.Path)
		printLease(w, op.Lease)
		w.text("NEWBLOCK", fmt.Sprint(!op.LastBlock))
	case *edit.Truncate:
		w.text("SRC", e.Path)
		w.text("CLIENTNAME", op.Lease.Holder)
		w.text("CLIENTMACHINE", op.Lease.Machine)
		w.number("NEWLENGTH", op.Length)
	case *edit.BeginRecovery:
		w.text("PATH", e.Path)
		w.text("NEWHOLDER", op.Holder)
	default:
		return false
	}
	return true
}

func printSnapshotEdit(w xmlWriter, e *edit.Edit) (known bool) {
	var names [][2]string
	switch op := e.Op.(type) {
	case *edit.AllowSnapshot:
	case *edit.CreateSnapshot:
		names = [][2]string{{"SNAPSHOTNAME", op.Name}}
	case *edit.DeleteSnapshot:
		names = [][2]string{{"SNAPSHOTNAME", op.Name}}
	case *edit.RenameSnapshot:
		names = [][2]string{{"SNAPSHOTOLDNAME", op.From}, {"SNAPSHOTNEWNAME", op.To}}
	default:
		return false
	}
	w.text("SNAPSHOTROOT", e.Path)
	for _, name := range names {
		w.text(name[0], name[1])
	}
	w.number("MTIME", e.Time)
	return true
}

func printOwners(w xmlWriter, access edit.Access) {
	w.text("USERNAME", access.Owner)
	w.text("GROUPNAME", access.Group)
	w.number("MODE", int64(access.Mode))
}

func printEntry(w xmlWriter, entry edit.ACLEntry) {
	w.text("SCOPE", map[bool]string{false: "ACCESS", true: "DEFAULT"}[entry.Default])
	w.text("TYPE", wire.AclEntryType(entry.Type).String())
	if entry.Name != "" {
		w.text("NAME", entry.Name)
	}
	w.text("PERM", client.Access(entry.Allow).String())
}

func printXAttrEdit(w xmlWriter, path string, attribute edit.XAttr) {
	w.text("SRC", path)
	w.element("XATTR", func(w xmlWriter) {
		w.text("NAMESPACE", spaceName(attribute.Space))
		w.text("NAME", attribute.Name)
		if attribute.Value != "" {
			w.text("VALUE", fmt.Sprintf("0x%x", attribute.Value))
		}
	})
}

func printLease(w xmlWriter, lease edit.Lease) {
	w.text("CLIENT_NAME", lease.Holder)
	w.text("CLIENT_MACHINE", lease.Machine)
}

// printBlock prints as much of a file's last block as the edit holds.
func printBlock(w xmlWriter, path string, block edit.Block) {
	if w.text("PATH", path); block == (edit.Block{}) {
		return
	}
	w.element("BLOCK", func(w xmlWriter) {
		if block.ID != 0 {
			w.number("BLOCK_ID", int64(block.ID))
		}
		w.number("NUM_BYTES", block.Length)
		if block.Stamp != 0 {
			w.number("GENSTAMP", int64(block.Stamp))
		}
	})
}
