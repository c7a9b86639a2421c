package edit

// Mode is the nine permission bits and the sticky bit.
type Mode uint16

// Sticky on a folder lets only an entry's owner, or the folder's, remove the entry.
const Sticky Mode = 0o1000

// Action is a set of the rights to read, write and execute.
type Action uint8

// The rights, with the values that they have in a mode and on the wire.
const (
	Execute Action = 1 << iota
	Write
	Read
	All = Read | Write | Execute
)

// ACLType says whom an ACL entry is about.
type ACLType uint8

// The types of ACL entry, in their sort order and with their numbers on the wire.
const (
	ACLUser ACLType = iota
	ACLGroup
	ACLMask
	ACLOther
)

// ACLEntry is one line of an access control list.
type ACLEntry struct {
	Default bool // Passed on to new children, instead of being enforced.
	Type    ACLType
	Name    string // Empty for the owner, the owning group, the mask and others.
	Allow   Action
}

// Access says who may do what with an inode.
type Access struct {
	Owner, Group string
	Mode         Mode
	// ACL is sorted, and leaves out the three entries that Mode holds: owner, mask and others.
	ACL []ACLEntry
}

// XAttrSpace is the namespace of an extended attribute.
type XAttrSpace uint8

// The namespaces of extended attributes, with their numbers on the wire.
const (
	XAttrUser XAttrSpace = iota
	XAttrTrusted
	XAttrSecurity
	XAttrSystem
	XAttrRaw
)

// XAttr is an extended attribute.
type XAttr struct {
	Space XAttrSpace
	Name  string // Without the namespace's prefix.
	Value string // Any bytes.
}

// StorageType is a kind of storage medium.
type StorageType uint8

// The storage types. Each one's number on the wire is one higher.
const (
	Disk StorageType = iota
	SSD
	Archive
	RAMDisk
	Provided
	NVDIMM
	StorageTypes = iota // How many there are.
)

// PolicyID is Hadoop's number for a storage policy. Zero means that the parent's applies.
type PolicyID uint8

// NoLimit is the value of a quota that is not set.
const NoLimit = -1

// Quota limits a folder's subtree.
type Quota struct {
	Names  int64 // Files and folders, itself included.
	Space  int64 // Bytes of all replicas.
	ByType [StorageTypes]int64
}

func (a *Access) code(c *coder) {
	c.text(&a.Owner)
	c.text(&a.Group)
	unsigned(c, &a.Mode)
	list(c, &a.ACL, (*ACLEntry).code)
}

func (e *ACLEntry) code(c *coder) {
	c.flag(&e.Default)
	choice(c, &e.Type, ACLOther)
	c.text(&e.Name)
	choice(c, &e.Allow, All)
}
