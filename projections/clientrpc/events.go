package clientrpc

import (
	"errors"
	"path"

	"google.golang.org/protobuf/proto"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// eventList is the inotify events of one edit.
type eventList struct {
	*edit.Edit
	list []*wire.Event
	err  error
}

func (l *eventList) add(kind wire.EventType, event proto.Message) {
	contents, err := proto.Marshal(event)
	l.list, l.err = append(l.list, wire.Event_builder{Type: &kind, Contents: contents}.Build()), errors.Join(l.err, err)
}

// translate gives what Apache HDFS gives for the same call. Other edits have no event there.
func (l *eventList) translate() {
	switch op := l.Op.(type) {
	case *edit.Mkdir:
		l.folders(l.Path, op.Folders)
	case *edit.Create:
		l.folders(path.Dir(l.Path), op.Folders)
		event := l.created(wire.InodeType_I_TYPE_FILE, l.Path, op.Access)
		event.Replication, event.DefaultBlockSize, event.Overwrite, event.ErasureCoded = new(int32(op.Replication)), &op.BlockSize, &op.Overwrite, new(false)
		l.add(wire.EventType_EVENT_CREATE, event.Build())
	case *edit.Close:
		l.length(wire.EventType_EVENT_CLOSE, op.FileLength)
	case *edit.Truncate:
		l.length(wire.EventType_EVENT_TRUNCATE, op.Length)
	case *edit.Reopen:
		l.appended(op.NewBlock)
	case *edit.Rename:
		l.add(wire.EventType_EVENT_RENAME, wire.RenameEvent_builder{SrcPath: &l.Path, DestPath: &op.To, Timestamp: &l.Time}.Build())
	case *edit.Delete:
		l.unlinked(l.Path)
	case *edit.Concat:
		l.appended(false)
		for _, name := range op.Sources {
			l.unlinked(path.Join(path.Dir(l.Path), name))
		}
		l.length(wire.EventType_EVENT_CLOSE, -1)
	case *edit.SetAccess:
		l.access(op)
	case *edit.SetTimes:
		l.metadata(wire.MetadataUpdateType_META_TYPE_TIMES, wire.MetadataUpdateEvent_builder{Mtime: &op.Modified, Atime: &op.Accessed})
	case *edit.SetReplication:
		l.metadata(wire.MetadataUpdateType_META_TYPE_REPLICATION, wire.MetadataUpdateEvent_builder{Replication: new(int32(op.Replication))})
	case *edit.SetXAttr:
		l.xattr(op.XAttr, false)
	case *edit.RemoveXAttr:
		l.xattr(edit.XAttr{Space: op.Space, Name: op.Name}, true)
	}
}

// folders are those that end at the given path, from the top down.
func (l *eventList) folders(at string, folders []edit.Access) {
	if last := len(folders) - 1; last >= 0 {
		l.folders(path.Dir(at), folders[:last])
		l.add(wire.EventType_EVENT_CREATE, l.created(wire.InodeType_I_TYPE_DIRECTORY, at, folders[last]).Build())
	}
}

func (l *eventList) created(kind wire.InodeType, at string, access edit.Access) wire.CreateEvent_builder {
	return wire.CreateEvent_builder{Type: &kind, Path: &at, Ctime: &l.Time, OwnerName: &access.Owner, GroupName: &access.Group, Perms: wireMode(access.Mode)}
}

func (l *eventList) length(kind wire.EventType, length int64) {
	l.add(kind, wire.LengthEvent_builder{Path: &l.Path, FileSize: &length, Timestamp: &l.Time}.Build())
}

func (l *eventList) appended(newBlock bool) {
	l.add(wire.EventType_EVENT_APPEND, wire.AppendEvent_builder{Path: &l.Path, NewBlock: &newBlock}.Build())
}

func (l *eventList) unlinked(at string) {
	l.add(wire.EventType_EVENT_UNLINK, wire.UnlinkEvent_builder{Path: &at, Timestamp: &l.Time}.Build())
}

func (l *eventList) metadata(kind wire.MetadataUpdateType, event wire.MetadataUpdateEvent_builder) {
	event.Path, event.Type = &l.Path, &kind
	l.add(wire.EventType_EVENT_METADATA, event.Build())
}

func (l *eventList) xattr(attr edit.XAttr, removed bool) {
	l.metadata(wire.MetadataUpdateType_META_TYPE_XATTRS, wire.MetadataUpdateEvent_builder{XAttrs: wireXAttrs([]edit.XAttr{attr}), XAttrsRemoved: &removed})
}

func (l *eventList) access(op *edit.SetAccess) {
	var event wire.MetadataUpdateEvent_builder
	kind := wire.MetadataUpdateType_META_TYPE_ACLS
	if op.Parts&edit.ACLPart != 0 {
		event.Acls = wireACL(namespace.LogicalACL(op.Access))
	}
	if op.Parts&edit.ModePart != 0 {
		kind, event.Perms = wire.MetadataUpdateType_META_TYPE_PERMS, wireMode(op.Access.Mode)
	}
	if op.Parts&edit.OwnerPart != 0 {
		kind, event.OwnerName = wire.MetadataUpdateType_META_TYPE_OWNER, &op.Access.Owner
	}
	if op.Parts&edit.GroupPart != 0 {
		kind, event.GroupName = wire.MetadataUpdateType_META_TYPE_OWNER, &op.Access.Group
	}
	l.metadata(kind, event)
}
