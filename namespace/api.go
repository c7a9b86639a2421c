// Package namespace is the file tree as a pure state machine, with no I/O, clock or goroutine.
package namespace

import (
	"iter"

	"github.com/tuskfs/tuskfs/namespace/edit"
)

// RootID is the root folder's id, as in Apache HDFS.
const RootID edit.InodeID = 16385

// Caller is who makes a request, and when.
type Caller struct {
	User    string
	Groups  []string
	Address string
	Context string
	Call    edit.CallID // Kept only by operations that Hadoop marks as at most once.
	Time    int64       // Milliseconds since 1970. Reads ignore it.
}

// Tree is the working tree. One goroutine at a time may use it. Its operations only decide: each gives an edit,
// or nil when there is nothing to do, or an *Error.
type Tree struct{}

// View is an immutable state of the namespace, for any number of goroutines.
type View struct{}

// Empty returns the namespace at txid 0: a root folder with the given owner and group.
func Empty(owner, group string) *View { panic("pending") }

// Fork returns a working tree that starts from the view. Its views read by the same options.
func (v *View) Fork(options Options) *Tree { panic("pending") }

// View returns the tree's present state, in constant time.
func (t *Tree) View() *View { panic("pending") }

// Result is what the reply to an edit needs. A retry gets the same.
type Result struct {
	Status Status     // Of the file, after a create or an append.
	Block  *FileBlock // The new block after addBlock; the reopened one after an append; the old one with its new stamp after NewStamp.
	Open   bool       // The file is open now: after a truncate or BeginRecovery, its last block awaits recovery.
}

// Apply is the only mutator. An error means that the edit does not belong to this history.
func (t *Tree) Apply(txid uint64, e *edit.Edit) (Result, []edit.BlockChange, error) { panic("pending") }

// Skip accounts for a txid that holds no edit, such as a writer's marker.
func (t *Tree) Skip(txid uint64) { panic("pending") }

// Retried returns the result of a call that has already taken effect. Ask before deciding a call.
func (t *Tree) Retried(call edit.CallID) (Result, bool) { panic("pending") }

// Status describes a file or folder.
type Status struct {
	ID           edit.InodeID
	Name         string // Set in listings of a folder and in walks.
	Folder       bool
	Owner, Group string
	Mode         edit.Mode
	HasACL       bool
	Modified     int64
	Accessed     int64
	Policy       edit.PolicyID // Its own, or else the nearest ancestor's.
	Children     int
	Length       int64
	Replication  uint16
	BlockSize    int64
	Blocks       int
	Open         bool
}

// FileBlock is a block with its place in a file.
type FileBlock struct {
	edit.Block
	Offset   int64
	State    edit.BlockState
	Pipeline []edit.NodeID // While it is written or recovered.
}

// OpenFile is a file with a lease.
type OpenFile struct {
	edit.Lease
	ID            edit.InodeID
	Path          string
	Replication   uint16
	BlockSize     int64
	Last          FileBlock  // Zero if the file has no block.
	RecoveryStamp edit.Stamp // Of the latest attempt, while Last is recovered.
	Truncating    bool       // Recovery must cut the replicas to Last.Length.
}

// Modes are the permissions that a client asks for.
type Modes struct {
	Masked      edit.Mode // After the client's umask.
	Unmasked    edit.Mode // Before it. Under a default ACL, this one counts.
	HasUnmasked bool
}

// Mkdirs gives no edit if the folder exists.
func (t *Tree) Mkdirs(c *Caller, path string, modes Modes, createParents bool) (*edit.Edit, error) {
	panic("pending")
}

// CreateRequest asks for a new, open file.
type CreateRequest struct {
	Path          string
	Lease         edit.Lease
	Modes         Modes
	Replication   int
	BlockSize     int64
	Policy        string // A storage policy's name, or empty.
	Create        bool   // The file may be new.
	Overwrite     bool   // The file may exist.
	CreateParents bool
}

// Create opens a new file.
func (t *Tree) Create(c *Caller, r CreateRequest) (*edit.Edit, error) { panic("pending") }

// Clearance proves that a caller might delete a subtree as of some view. The zero value proves nothing.
type Clearance struct{}

// ClearDelete checks every folder below path, so that Delete and Rename to the trash need only check what has changed since.
func (v *View) ClearDelete(c *Caller, path string) Clearance { panic("pending") }

// Delete gives no edit, which clients get as false, for the root and for a path that does not exist.
func (t *Tree) Delete(c *Caller, path string, recursive bool, cleared Clearance) (*edit.Edit, error) {
	panic("pending")
}

// Move is Hadoop's first rename. It moves into a destination that is a folder, and answers most failures with false.
func (t *Tree) Move(c *Caller, from, to string) (e *edit.Edit, ok bool, err error) { panic("pending") }

// RenameRequest is Hadoop's second rename.
type RenameRequest struct {
	From, To  string
	Overwrite bool
	ToTrash   bool // It needs the rights of a delete.
	Cleared   Clearance
}

// Rename moves a file or folder to exactly the path given.
func (t *Tree) Rename(c *Caller, r RenameRequest) (*edit.Edit, error) { panic("pending") }

// Reclaim frees one bounded slice of what was deleted by the given time. It gives no edit when nothing is due.
func (t *Tree) Reclaim(c *Caller, deletedBy int64) *edit.Edit { panic("pending") }

// Concat appends files to target and removes them.
func (t *Tree) Concat(c *Caller, target string, sources []string) (*edit.Edit, error) {
	panic("pending")
}

// SetPermission is chmod.
func (t *Tree) SetPermission(c *Caller, path string, mode edit.Mode) (*edit.Edit, error) {
	panic("pending")
}

// SetOwner leaves an empty owner or group as it is.
func (t *Tree) SetOwner(c *Caller, path, owner, group string) (*edit.Edit, error) { panic("pending") }

// SetTimes leaves a negative time as it is.
func (t *Tree) SetTimes(c *Caller, path string, modified, accessed int64) (*edit.Edit, error) {
	panic("pending")
}

// AccessTimeDue reports whether a read at the given time should be recorded with Touch.
func (v *View) AccessTimeDue(file *Status, now int64) bool { panic("pending") }

// Touch records a read. It gives no edit if the file is gone, or was read lately.
func (t *Tree) Touch(c *Caller, path string) *edit.Edit { panic("pending") }

// SetReplication gives no edit, which clients get as false, if path is not a file.
func (t *Tree) SetReplication(c *Caller, path string, replication int) (*edit.Edit, error) {
	panic("pending")
}

// KeepQuota leaves a quota as it is, and edit.NoLimit clears it. Both are Hadoop's values.
const KeepQuota = 1<<63 - 1

// SetQuota sets a folder's name and space quotas.
func (t *Tree) SetQuota(c *Caller, path string, names, space int64) (*edit.Edit, error) {
	panic("pending")
}

// SetTypeQuota sets a folder's quota on one storage type.
func (t *Tree) SetTypeQuota(c *Caller, path string, medium edit.StorageType, space int64) (*edit.Edit, error) {
	panic("pending")
}

// Policy is a storage policy.
type Policy struct {
	ID                   edit.PolicyID
	Name                 string
	Types                []edit.StorageType // By replica. The last holds for all further ones.
	CreationFallbacks    []edit.StorageType
	ReplicationFallbacks []edit.StorageType
}

// Policies returns Hadoop's storage policies.
func Policies() []Policy { panic("pending") }

// SetStoragePolicy clears the policy if name is empty.
func (t *Tree) SetStoragePolicy(c *Caller, path, name string) (*edit.Edit, error) { panic("pending") }

// StoragePolicy returns the policy in force at path.
func (v *View) StoragePolicy(c *Caller, path string) (Policy, error) { panic("pending") }

// ACLChange is one of the ways to change an ACL.
type ACLChange uint8

// The changes, after Hadoop's calls.
const (
	SetACL ACLChange = iota
	ModifyACLEntries
	RemoveACLEntries
	RemoveDefaultACL
	RemoveACL
)

// ChangeACL changes an inode's ACL.
func (t *Tree) ChangeACL(c *Caller, path string, change ACLChange, entries []edit.ACLEntry) (*edit.Edit, error) {
	panic("pending")
}

// ACL is getAclStatus.
func (v *View) ACL(c *Caller, path string) (edit.Access, error) { panic("pending") }

// SetXAttr sets an attribute that may be new, or may exist, or both.
func (t *Tree) SetXAttr(c *Caller, path string, attr edit.XAttr, create, replace bool) (*edit.Edit, error) {
	panic("pending")
}

// RemoveXAttr ignores attr.Value.
func (t *Tree) RemoveXAttr(c *Caller, path string, attr edit.XAttr) (*edit.Edit, error) {
	panic("pending")
}

// XAttrs returns the wanted attributes, or all that the caller may see if none is named.
func (v *View) XAttrs(c *Caller, path string, wanted []edit.XAttr) ([]edit.XAttr, error) {
	panic("pending")
}

// ListXAttrs returns attributes without their values.
func (v *View) ListXAttrs(c *Caller, path string) ([]edit.XAttr, error) { panic("pending") }

// Handle is how a writer names its open file: by id, or by path if the id is zero.
type Handle struct {
	ID     edit.InodeID
	Path   string
	Holder string
}

// Writing returns the file if the handle holds its lease.
func (v *View) Writing(c *Caller, h Handle) (OpenFile, error) { panic("pending") }

// AddBlock finishes previous, which is zero if there is none, and starts a block. A repeated call gives no edit:
// its answer is the file's last block.
func (t *Tree) AddBlock(c *Caller, h Handle, previous edit.Block, pipeline []edit.NodeID) (*edit.Edit, error) {
	panic("pending")
}

// AbandonBlock drops the block being written.
func (t *Tree) AbandonBlock(c *Caller, h Handle, block edit.BlockID) (*edit.Edit, error) {
	panic("pending")
}

// Sync records the length of the block being written.
func (t *Tree) Sync(c *Caller, h Handle, lastLength int64) (*edit.Edit, error) { panic("pending") }

// Complete closes a file. If last is zero, the block being written keeps the length last recorded, so Sync that
// length before telling a client to try again. A repeated call gives no edit.
func (t *Tree) Complete(c *Caller, h Handle, last edit.Block) (*edit.Edit, error) { panic("pending") }

// NewStamp is updateBlockForPipeline.
func (t *Tree) NewStamp(c *Caller, holder string, block edit.BlockID) (*edit.Edit, error) {
	panic("pending")
}

// UpdatePipeline gives a block the stamp that NewStamp issued.
func (t *Tree) UpdatePipeline(c *Caller, holder string, block edit.Block, pipeline []edit.NodeID) (*edit.Edit, error) {
	panic("pending")
}

// Locator returns the DataNodes that hold a finished block. Its error refuses the request as it is.
type Locator func(edit.Block) ([]edit.NodeID, error)

// Append opens a file again, and its last block too unless that is full or newBlock is set.
func (t *Tree) Append(c *Caller, path string, lease edit.Lease, newBlock bool, locate Locator) (*edit.Edit, error) {
	panic("pending")
}

// Truncate shortens a file. With no edit, done is the answer; with one, the answer is !Result.Open.
func (t *Tree) Truncate(c *Caller, path string, length int64, lease edit.Lease, locate Locator) (e *edit.Edit, done bool, err error) {
	panic("pending")
}

// LeaseToRecover checks a recoverLease call. It returns nil if the file is closed.
func (v *View) LeaseToRecover(c *Caller, path string) (*OpenFile, error) { panic("pending") }

// BeginRecovery gives the lease to holder and issues a recovery stamp, or closes the file at once if no block is
// being written. It gives no edit if the file is closed or gone.
func (t *Tree) BeginRecovery(c *Caller, file edit.InodeID, holder string) *edit.Edit {
	panic("pending")
}

// EndRecovery closes the file. The block has the recovery's stamp and the agreed length; an empty one is dropped.
// It refuses an attempt that a later one has superseded.
func (t *Tree) EndRecovery(c *Caller, file edit.InodeID, block edit.Block) (*edit.Edit, error) {
	panic("pending")
}

// RaiseFloors makes later block ids and stamps exceed the given ones. It gives no edit if they already do.
func (t *Tree) RaiseFloors(c *Caller, block edit.BlockID, stamp edit.Stamp) *edit.Edit {
	panic("pending")
}

// OpenFile returns a file by id, if it is open.
func (v *View) OpenFile(id edit.InodeID) (OpenFile, bool) { panic("pending") }

// OpenFiles yields the open files with ids above after, in order.
func (v *View) OpenFiles(after edit.InodeID) iter.Seq[OpenFile] { panic("pending") }

// Txid is that of the last edit applied.
func (v *View) Txid() uint64 { panic("pending") }

// IsSuperuser reports whether the caller is the superuser or in the supergroup.
func (v *View) IsSuperuser(c *Caller) bool { panic("pending") }

// CheckSuperuser refuses anybody else, unless permissions are off.
func (v *View) CheckSuperuser(c *Caller) error { panic("pending") }

// CheckAccess is the call of that name.
func (v *View) CheckAccess(c *Caller, path string, want edit.Action) error { panic("pending") }

// Stat gives a NotFound error for a missing path.
func (v *View) Stat(c *Caller, path string) (Status, error) { panic("pending") }

// StatReadable is Stat for a caller who wants the blocks: it also needs the right to read.
func (v *View) StatReadable(c *Caller, path string) (Status, error) { panic("pending") }

// File is StatReadable for a path that must be a file.
func (v *View) File(c *Caller, path string) (Status, error) { panic("pending") }

// List calls visit for the entries after the name given, until it returns false, and returns how many then remain.
// A file lists as itself, with no name.
func (v *View) List(c *Caller, path, after string, visit func(*Status) bool) (remaining int, err error) {
	panic("pending")
}

// Blocks yields a file's blocks, from the one that holds offset. A block being written is always yielded.
func (v *View) Blocks(file edit.InodeID, offset int64) iter.Seq[FileBlock] { panic("pending") }

// LastBlock returns a file's last block, if it has any.
func (v *View) LastBlock(file edit.InodeID) (FileBlock, bool) { panic("pending") }

// Summary is what a subtree holds and may hold.
type Summary struct {
	Files, Folders int64
	Length         int64
	Space          int64 // Bytes of all replicas. A block being written counts as full.
	ByType         [edit.StorageTypes]int64
	Quota          edit.Quota
}

// Summary is getContentSummary. It serves getQuotaUsage too.
func (v *View) Summary(c *Caller, path string) (Summary, error) { panic("pending") }

// Walk visits path and all below it, parents first and in name order, until visit returns an error.
// It refuses a folder that the caller may not list.
func (v *View) Walk(c *Caller, path string, visit func(path string, s *Status) error) error {
	panic("pending")
}

// Path returns an inode's path, unless it is deleted.
func (v *View) Path(id edit.InodeID) (string, bool) { panic("pending") }

// AllBlocks yields every block, those of deleted files that are not yet reclaimed too.
func (v *View) AllBlocks() iter.Seq[edit.BlockChange] { panic("pending") }

// Totals are figures about the whole namespace.
type Totals struct {
	Files, Folders int64
	Unreclaimed    int64        // Deleted files and folders that still take up room.
	LastBlock      edit.BlockID // The highest issued.
	LastStamp      edit.Stamp   // The highest issued.
}

// Totals takes constant time.
func (v *View) Totals() Totals { panic("pending") }

// Digest is a SHA-256 of every stored field, leases and retry records included.
func (v *View) Digest() [32]byte { panic("pending") }
