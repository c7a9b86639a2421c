package clientrpc

import (
	"errors"

	"github.com/tuskfs/tuskfs/namespace"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// exceptions is the one table from kinds of error to Java's classes. Anything else is an IOException.
var exceptions = []struct {
	kind  error
	class string
}{
	{namespace.NotFound, wire.FileNotFoundException},
	{namespace.Exists, wire.FileAlreadyExistsException},
	{namespace.ParentNotFolder, wire.ParentNotDirectoryException},
	{namespace.NotFolder, wire.PathIsNotDirectoryException},
	{namespace.NotEmpty, wire.PathIsNotEmptyDirectory},
	{namespace.InvalidPath, wire.InvalidPathException},
	{namespace.InvalidArgument, wire.HadoopIllegalArgument},
	{namespace.Denied, wire.AccessControlException},
	{namespace.InvalidACL, wire.ACLException},
	{namespace.NameQuotaExceeded, wire.NSQuotaExceededException},
	{namespace.SpaceQuotaExceeded, wire.DSQuotaExceededException},
	{namespace.TypeQuotaExceeded, wire.TypeQuotaExceededException},
	{namespace.NameTooLong, wire.PathComponentTooLong},
	{namespace.FolderFull, wire.MaxDirectoryItemsExceeded},
	{namespace.AlreadyOpen, wire.AlreadyBeingCreated},
	{namespace.Recovering, wire.RecoveryInProgressException},
	{namespace.LeaseLost, wire.LeaseExpiredException},
	{namespace.SnapshotRefused, wire.SnapshotException},
	{namespace.SnapshotReadOnly, wire.SnapshotAccessControl},
	{namespace.Unsupported, wire.UnsupportedOperation},
	{namenode.ErrStandby, wire.StandbyException},
	{namenode.ErrAskActive, wire.ObserverRetryOnActive},
	{namenode.ErrSafeMode, wire.SafeModeException},
	{namenode.ErrBusy, wire.RetriableException},
	{namenode.ErrNotReplicated, wire.NotReplicatedYetException},
	{namenode.ErrTransition, wire.ServiceFailedException},
}

func asException(err error) error {
	for _, exception := range exceptions {
		if errors.Is(err, exception.kind) {
			return &ipc.RemoteError{Class: exception.class, Message: err.Error()}
		}
	}
	return err
}

func unsupported(what string) error {
	return ipc.Errorf(wire.UnsupportedOperation, "unsupported: TuskFS has no %s", what)
}
