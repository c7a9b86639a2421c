package namespace

import "fmt"

// Kind classifies an Error. Test for one with errors.Is.
type Kind uint8

// The kinds of error, each with the exception that Apache HDFS throws for it.
const (
	Refused            Kind = iota + 1 // IOException
	NotFound                           // FileNotFoundException
	Exists                             // FileAlreadyExistsException
	ParentNotFolder                    // ParentNotDirectoryException
	NotFolder                          // PathIsNotDirectoryException
	NotEmpty                           // PathIsNotEmptyDirectoryException
	InvalidPath                        // InvalidPathException
	InvalidArgument                    // HadoopIllegalArgumentException
	Denied                             // AccessControlException
	InvalidACL                         // AclException
	NameQuotaExceeded                  // NSQuotaExceededException
	SpaceQuotaExceeded                 // DSQuotaExceededException
	TypeQuotaExceeded                  // QuotaByStorageTypeExceededException
	NameTooLong                        // FSLimitException$PathComponentTooLongException
	FolderFull                         // FSLimitException$MaxDirectoryItemsExceededException
	AlreadyOpen                        // AlreadyBeingCreatedException
	Recovering                         // RecoveryInProgressException
	LeaseLost                          // LeaseExpiredException
	Unsupported                        // UnsupportedOperationException
	SnapshotRefused                    // SnapshotException
	SnapshotReadOnly                   // SnapshotAccessControlException
)

var kindNames = [...]string{
	Refused: "refused", NotFound: "not found", Exists: "already exists", ParentNotFolder: "parent is not a folder",
	NotFolder: "not a folder", NotEmpty: "folder is not empty", InvalidPath: "invalid path",
	InvalidArgument: "invalid argument", Denied: "permission denied", InvalidACL: "invalid ACL",
	NameQuotaExceeded: "name quota exceeded", SpaceQuotaExceeded: "space quota exceeded",
	TypeQuotaExceeded: "storage type quota exceeded", NameTooLong: "name too long", FolderFull: "folder is full",
	AlreadyOpen: "already open for writing", Recovering: "recovery in progress", LeaseLost: "lease lost",
	Unsupported: "unsupported", SnapshotRefused: "snapshot refused", SnapshotReadOnly: "read-only snapshot",
}

func (k Kind) Error() string { return kindNames[k] }

// Error is a refused request. It has changed nothing.
type Error struct {
	Kind    Kind
	Path    string
	Message string // For the client. Where programs match on Apache's wording, it is the same.
	// Held is set when another client's lease is in the way. Once that lease is past its soft limit, the caller
	// should begin its recovery, then decide the request again.
	Held *OpenFile
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Kind }

func refuse(kind Kind, path, format string, args ...any) error {
	return &Error{Kind: kind, Path: path, Message: fmt.Sprintf(format, args...)}
}
