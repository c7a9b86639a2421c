package namespace

import "time"

// Limits that no setting changes.
const (
	MaxPathLength  = 8000     // Bytes in a new path.
	MaxPathDepth   = 1000     // Components in a new path.
	MaxNameLength  = 1024     // Bytes in the name of a user, a group or a lease holder.
	MaxACLEntries  = 32       // Entries in an access ACL, and again in a default ACL.
	MaxXAttrSize   = 32 << 10 // The most that Options.MaxXAttrSize may be, as in Apache HDFS.
	MaxSnapshots   = 1 << 16  // Snapshots of one folder.
	MaxDifferences = 1 << 20  // Lines in a comparison of snapshots.
	MaxBlockLength = 1 << 40  // Bytes in a block. A writer may go past its block size, as HBase does.
)

// Options steer decisions and reads. Apply never looks at them, so replay does not depend on settings.
// A limit of zero means none.
type Options struct {
	Superuser  string // The user who runs the NameNode.
	Supergroup string // Its members are superusers too.

	NoPermissions     bool // Only changes of owner, mode and ACL are checked.
	NoACLs            bool
	NoXAttrs          bool
	NoStoragePolicies bool
	UmaskDefaultACLs  bool // The client's umask applies under a default ACL too, unlike in POSIX.

	AccessTimePrecision time.Duration // Zero turns access times off.
	MinReplication      int
	MaxReplication      int
	MinBlockSize        int64
	MaxComponentLength  int
	MaxFolderItems      int
	MaxBlocksPerFile    int
	MaxXAttrsPerInode   int
	MaxXAttrSize        int      // Bytes of name and value together.
	ProtectedFolders    []string // They cannot be deleted or renamed unless they are empty.
}

// DefaultOptions returns Apache HDFS's defaults, with no superuser.
func DefaultOptions() Options {
	return Options{
		Supergroup:          "supergroup",
		AccessTimePrecision: time.Hour,
		MinReplication:      1,
		MaxReplication:      512,
		MinBlockSize:        1 << 20,
		MaxComponentLength:  255,
		MaxFolderItems:      1 << 20,
		MaxBlocksPerFile:    10_000,
		MaxXAttrsPerInode:   32,
		MaxXAttrSize:        16 << 10,
	}
}

func exceeds(n, limit int) bool { return limit > 0 && n > limit }
