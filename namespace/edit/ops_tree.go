package edit

// Mkdir makes the folders that are the last components of the edit's path. They take consecutive ids, which
// end at the edit's inode.
type Mkdir struct {
	Parent  InodeID  // The deepest folder that exists.
	Folders []Access // From the top down.
}

// Kind implements Op.
func (*Mkdir) Kind() Kind { return KindMkdir }

func (o *Mkdir) code(c *coder) {
	unsigned(c, &o.Parent)
	list(c, &o.Folders, (*Access).code)
}

// Create makes an open file, after its missing parents. They take consecutive ids, which end at the edit's inode.
type Create struct {
	Parent      InodeID  // The deepest folder that exists.
	Folders     []Access // The missing parents, from the top down.
	Overwrite   bool     // The client allowed it.
	Replaces    InodeID  // The file that is overwritten, if any.
	Access      Access
	Replication uint16
	BlockSize   int64
	Policy      PolicyID
	Lease       Lease
}

// Kind implements Op.
func (*Create) Kind() Kind { return KindCreate }

func (o *Create) code(c *coder) {
	unsigned(c, &o.Parent)
	list(c, &o.Folders, (*Access).code)
	c.flag(&o.Overwrite)
	unsigned(c, &o.Replaces)
	o.Access.code(c)
	unsigned(c, &o.Replication)
	c.signed(&o.BlockSize)
	unsigned(c, &o.Policy)
	o.Lease.code(c)
}

// Rename moves an inode.
type Rename struct {
	To       string  // Its new full path.
	Parent   InodeID // Its new parent.
	Replaces InodeID // The file or empty folder that is overwritten, if any.
}

// Kind implements Op.
func (*Rename) Kind() Kind { return KindRename }

func (o *Rename) code(c *coder) {
	c.text(&o.To)
	unsigned(c, &o.Parent)
	unsigned(c, &o.Replaces)
}

// Delete detaches an inode with all that is below it. Its blocks live on until they are reclaimed.
type Delete struct{}

// Kind implements Op.
func (*Delete) Kind() Kind { return KindDelete }

func (*Delete) code(*coder) {}

// Reclaim frees a slice of what was deleted, oldest first, and then of what no snapshot holds any more.
type Reclaim struct {
	Through uint64 // Spares what was deleted after this txid.
	Limit   uint32 // It stops once it has freed this many inodes and blocks.
}

// Kind implements Op.
func (*Reclaim) Kind() Kind { return KindReclaim }

func (o *Reclaim) code(c *coder) {
	unsigned(c, &o.Through)
	unsigned(c, &o.Limit)
}

// Concat moves the blocks of other files in the same folder to the end of a file, and removes those files.
type Concat struct {
	Sources []string // Their names.
}

// Kind implements Op.
func (*Concat) Kind() Kind { return KindConcat }

func (o *Concat) code(c *coder) { list(c, &o.Sources, func(name *string, c *coder) { c.text(name) }) }

// SetAccess replaces an inode's owner, group, mode and ACL.
type SetAccess struct {
	Access Access
	Parts  AccessParts // What the request named, for readers of the log.
}

// AccessParts is a set of the parts of an Access.
type AccessParts uint8

// The parts.
const (
	ModePart AccessParts = 1 << iota
	OwnerPart
	GroupPart
	ACLPart
	ACLRemovalPart // The whole ACL was to be removed.
)

// Kind implements Op.
func (*SetAccess) Kind() Kind { return KindSetAccess }

func (o *SetAccess) code(c *coder) {
	o.Access.code(c)
	unsigned(c, &o.Parts)
}

// SetTimes sets those of an inode's times that are not negative.
type SetTimes struct {
	Modified, Accessed int64
}

// Kind implements Op.
func (*SetTimes) Kind() Kind { return KindSetTimes }

func (o *SetTimes) code(c *coder) {
	c.signed(&o.Modified)
	c.signed(&o.Accessed)
}

// SetReplication sets how many copies a file's blocks should have.
type SetReplication struct {
	Replication uint16
}

// Kind implements Op.
func (*SetReplication) Kind() Kind { return KindSetReplication }

func (o *SetReplication) code(c *coder) { unsigned(c, &o.Replication) }

// SetQuota replaces a folder's quotas.
type SetQuota struct {
	Quota Quota
}

// Kind implements Op.
func (*SetQuota) Kind() Kind { return KindSetQuota }

func (o *SetQuota) code(c *coder) {
	c.signed(&o.Quota.Names)
	c.signed(&o.Quota.Space)
	for i := range o.Quota.ByType {
		c.signed(&o.Quota.ByType[i])
	}
}

// SetPolicy sets or clears an inode's storage policy.
type SetPolicy struct {
	Policy PolicyID
}

// Kind implements Op.
func (*SetPolicy) Kind() Kind { return KindSetPolicy }

func (o *SetPolicy) code(c *coder) { unsigned(c, &o.Policy) }

// SetXAttr adds or replaces an extended attribute.
type SetXAttr struct {
	XAttr XAttr
}

// Kind implements Op.
func (*SetXAttr) Kind() Kind { return KindSetXAttr }

func (o *SetXAttr) code(c *coder) {
	choice(c, &o.XAttr.Space, XAttrRaw)
	c.text(&o.XAttr.Name)
	c.text(&o.XAttr.Value)
}

// RemoveXAttr removes an extended attribute.
type RemoveXAttr struct {
	Space XAttrSpace
	Name  string
}

// Kind implements Op.
func (*RemoveXAttr) Kind() Kind { return KindRemoveXAttr }

func (o *RemoveXAttr) code(c *coder) {
	choice(c, &o.Space, XAttrRaw)
	c.text(&o.Name)
}
