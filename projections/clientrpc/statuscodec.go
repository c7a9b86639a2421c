package clientrpc

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// hasACLBit in a permission, and hasACLFlag among the flags, tell old and new clients that there is an ACL.
	hasACLBit  = 1 << 12
	hasACLFlag = 1

	snapshottableFlag = 8
)

// statusFields is what is sent of a status, in the form that both encodings take.
func statusFields(s *namespace.Status) (kind wire.FileType, mode, flags uint32) {
	kind, mode = wire.FileType_IS_FILE, uint32(s.Mode)
	if s.Folder {
		kind = wire.FileType_IS_DIR
	}
	if s.HasACL {
		mode, flags = mode|hasACLBit, flags|hasACLFlag
	}
	if s.Snapshottable {
		flags |= snapshottableFlag
	}
	return kind, mode, flags
}

func wireStatus(s *namespace.Status) *wire.HdfsFileStatus {
	kind, mode, flags := statusFields(s)
	names := [...]string{s.Owner, s.Group}
	return wire.HdfsFileStatus_builder{
		FileType: &kind, Path: []byte(s.Name), FileId: new(uint64(s.ID)), Flags: &flags,
		Permission: wire.FsPermission_builder{Perm: &mode}.Build(), Owner: &names[0], Group: &names[1],
		ModificationTime: new(uint64(s.Modified)), AccessTime: new(uint64(s.Accessed)),
		Length: new(uint64(s.Length)), BlockReplication: new(uint32(s.Replication)), Blocksize: new(uint64(s.BlockSize)),
		ChildrenNum: new(int32(s.Children)), StoragePolicy: new(uint32(s.Policy)),
	}.Build()
}

// appendListed adds wireStatus(s) to an encoded DirectoryListing. Building the messages took most of a listing's time.
func appendListed(listing []byte, s *namespace.Status) []byte {
	kind, mode, flags := statusFields(s)
	var room [256]byte
	b := wire.AppendNumber(room[:0], 1, uint64(kind))
	b = wire.AppendText(b, 2, s.Name)
	b = wire.AppendNumber(b, 3, uint64(s.Length))
	b = wire.AppendNumber(wire.AppendLength(b, 4, 1+protowire.SizeVarint(uint64(mode))), 1, uint64(mode))
	b = wire.AppendText(b, 5, s.Owner)
	b = wire.AppendText(b, 6, s.Group)
	b = wire.AppendNumber(b, 7, uint64(s.Modified))
	b = wire.AppendNumber(b, 8, uint64(s.Accessed))
	b = wire.AppendNumber(b, 10, uint64(s.Replication))
	b = wire.AppendNumber(b, 11, uint64(s.BlockSize))
	b = wire.AppendNumber(b, 13, uint64(s.ID))
	b = wire.AppendNumber(b, 14, uint64(s.Children))
	b = wire.AppendNumber(b, 16, uint64(s.Policy))
	b = wire.AppendNumber(b, 18, uint64(flags))
	return append(wire.AppendLength(listing, 1, len(b)), b...)
}
