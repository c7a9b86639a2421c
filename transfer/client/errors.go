package client

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// Besides these, errors.Is finds fs.ErrNotExist, ErrExist, ErrPermission, ErrInvalid, ErrClosed and errors.ErrUnsupported.
var (
	// ErrNotEmpty means that a folder has entries.
	ErrNotEmpty = errors.New("the folder is not empty")
	// ErrNotDir means that a file stands where a folder must.
	ErrNotDir = errors.New("not a folder")
	// ErrIsDir means that a folder stands where a file must.
	ErrIsDir = errors.New("is a folder")
	// ErrQuota means that a name or space quota is used up.
	ErrQuota = errors.New("quota exceeded")
	// ErrBusy means that a file has a writer, or that its lease is being recovered.
	ErrBusy = errors.New("the file is open for writing")
	// ErrSafeMode means that the NameNode takes no changes at present.
	ErrSafeMode = errors.New("the NameNode is in safe mode")
	// ErrChecksum means that a replica's bytes do not match their checksums.
	ErrChecksum = errors.New("checksum error")
	// ErrMissingBlock means that no replica of a block can be read.
	ErrMissingBlock = errors.New("could not obtain block")
	// ErrNoReplacement means that a pipeline lost a DataNode, and that the policy's demand for another cannot be met.
	ErrNoReplacement = errors.New("failed to replace a bad DataNode")
	// ErrRefused is the NameNode's plain "no" to a Rename or SetReplication, for which it gives no reason.
	ErrRefused = errors.New("the NameNode refused")
)

var errorsByClass = map[string]error{
	wire.FileNotFoundException:       fs.ErrNotExist,
	wire.FileAlreadyExistsException:  fs.ErrExist,
	wire.AccessControlException:      fs.ErrPermission,
	wire.AuthorizationException:      fs.ErrPermission,
	wire.InvalidPathException:        fs.ErrInvalid,
	wire.IllegalArgumentException:    fs.ErrInvalid,
	wire.HadoopIllegalArgument:       fs.ErrInvalid,
	wire.UnsupportedOperation:        errors.ErrUnsupported,
	wire.RPCNoSuchMethodException:    errors.ErrUnsupported,
	wire.PathIsNotEmptyDirectory:     ErrNotEmpty,
	wire.ParentNotDirectoryException: ErrNotDir,
	wire.PathIsNotDirectoryException: ErrNotDir,
	wire.DSQuotaExceededException:    ErrQuota,
	wire.NSQuotaExceededException:    ErrQuota,
	wire.AlreadyBeingCreated:         ErrBusy,
	wire.RecoveryInProgressException: ErrBusy,
	wire.SafeModeException:           ErrSafeMode,
}

// RemoteError is a server's refusal. A call on a path wraps it in an *fs.PathError.
type RemoteError struct {
	// Class is the Java exception that Hadoop's client would throw.
	Class string
	// Message is the server's text, without a Java stack trace.
	Message string
}

func (e *RemoteError) Error() string { return e.Message }

// Is matches the error value that stands for e's class.
func (e *RemoteError) Is(target error) bool { return errorsByClass[e.Class] == target }

// publicError turns a server's definite answer into a RemoteError. One that ended the connection leaves the call in
// doubt, unless it turned the user away.
func publicError(err error) error {
	remote, ok := errors.AsType[*ipc.RemoteError](err)
	if !ok {
		return err
	}
	message, _, _ := strings.Cut(remote.Message, "\n\tat ")
	public := &RemoteError{Class: remote.Class, Message: strings.TrimSpace(message)}
	if endedConnection := errors.Unwrap(err) != nil || errors.Is(err, ipc.ErrNotSent); endedConnection && !public.Is(fs.ErrPermission) {
		return err
	}
	return public
}

func isClass(err error, class string) bool {
	remote, ok := errors.AsType[*RemoteError](err)
	return ok && remote.Class == class
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
