// Package edit defines the events that change the namespace, and their stored form.
//
// An edit holds every id, time and permission that was chosen for it, so applying it needs no clock and no
// setting. Edits are immutable once decided.
package edit

// Edit is one request's whole effect on the namespace.
type Edit struct {
	Time    int64 // Milliseconds since 1970, like every time in the namespace.
	User    string
	Address string
	Context string  // Hadoop's caller context.
	Call    CallID  // Set only for calls that must take effect at most once.
	Inode   InodeID // The file or folder that it changes or makes, if any.
	Path    string  // That inode's full path when the edit was decided.
	Op      Op
}

// CallID tells a retry from a new call. The zero value stands for a call that cannot be recognised.
type CallID struct {
	Client [16]byte
	Number int32
}

// Op is what an edit does: a pointer to one of this package's operation structs.
type Op interface {
	Kind() Kind
	code(c *coder)
}

// Kind is the stored number of an operation. Numbers are never reused.
type Kind uint8

// The kinds of operation.
const (
	KindMkdir Kind = iota + 1
	KindCreate
	KindRename
	KindDelete
	KindReclaim
	KindConcat
	KindSetAccess
	KindSetTimes
	KindSetReplication
	KindSetQuota
	KindSetPolicy
	KindSetXAttr
	KindRemoveXAttr
	KindAddBlock
	KindAbandonBlock
	KindSync
	KindClose
	KindNewStamp
	KindUpdatePipeline
	KindReopen
	KindTruncate
	KindBeginRecovery
	KindRaiseFloors
	KindAllowSnapshot
	KindCreateSnapshot
	KindRenameSnapshot
	KindDeleteSnapshot
	KindUndelete
	KindPurge
	KindFinishHeld
)

var kinds = [...]struct {
	name  string
	blank func() Op
}{
	KindMkdir:          {"mkdir", blank[Mkdir]},
	KindCreate:         {"create", blank[Create]},
	KindRename:         {"rename", blank[Rename]},
	KindDelete:         {"delete", blank[Delete]},
	KindReclaim:        {"reclaim", blank[Reclaim]},
	KindConcat:         {"concat", blank[Concat]},
	KindSetAccess:      {"setAccess", blank[SetAccess]},
	KindSetTimes:       {"setTimes", blank[SetTimes]},
	KindSetReplication: {"setReplication", blank[SetReplication]},
	KindSetQuota:       {"setQuota", blank[SetQuota]},
	KindSetPolicy:      {"setStoragePolicy", blank[SetPolicy]},
	KindSetXAttr:       {"setXAttr", blank[SetXAttr]},
	KindRemoveXAttr:    {"removeXAttr", blank[RemoveXAttr]},
	KindAddBlock:       {"addBlock", blank[AddBlock]},
	KindAbandonBlock:   {"abandonBlock", blank[AbandonBlock]},
	KindSync:           {"fsync", blank[Sync]},
	KindClose:          {"close", blank[Close]},
	KindNewStamp:       {"newStamp", blank[NewStamp]},
	KindUpdatePipeline: {"updatePipeline", blank[UpdatePipeline]},
	KindReopen:         {"append", blank[Reopen]},
	KindTruncate:       {"truncate", blank[Truncate]},
	KindBeginRecovery:  {"beginRecovery", blank[BeginRecovery]},
	KindRaiseFloors:    {"raiseFloors", blank[RaiseFloors]},
	KindAllowSnapshot:  {"allowSnapshot", blank[AllowSnapshot]},
	KindCreateSnapshot: {"createSnapshot", blank[CreateSnapshot]},
	KindRenameSnapshot: {"renameSnapshot", blank[RenameSnapshot]},
	KindDeleteSnapshot: {"deleteSnapshot", blank[DeleteSnapshot]},
	KindUndelete:       {"undelete", blank[Undelete]},
	KindPurge:          {"purge", blank[Purge]},
	KindFinishHeld:     {"finishHeld", blank[FinishHeld]},
}

func blank[T any, P interface {
	*T
	Op
}]() Op {
	return P(new(T))
}

func (k Kind) known() bool { return k > 0 && int(k) < len(kinds) }

func (k Kind) String() string {
	if !k.known() {
		return "unknown"
	}
	return kinds[k].name
}
