package edit

// Deletion names one deleted tree.
type Deletion struct {
	Txid  uint64
	Inode InodeID
}

func (d *Deletion) code(c *coder) {
	unsigned(c, &d.Txid)
	unsigned(c, &d.Inode)
}

// AllowSnapshot makes a folder snapshottable, or no longer so.
type AllowSnapshot struct {
	Allow bool
}

// Kind implements Op.
func (*AllowSnapshot) Kind() Kind { return KindAllowSnapshot }

func (o *AllowSnapshot) code(c *coder) { c.flag(&o.Allow) }

// CreateSnapshot names the state of a folder as of this edit.
type CreateSnapshot struct {
	Name string
}

// Kind implements Op.
func (*CreateSnapshot) Kind() Kind { return KindCreateSnapshot }

func (o *CreateSnapshot) code(c *coder) { c.text(&o.Name) }

// RenameSnapshot renames one of a folder's snapshots.
type RenameSnapshot struct {
	From, To string
}

// Kind implements Op.
func (*RenameSnapshot) Kind() Kind { return KindRenameSnapshot }

func (o *RenameSnapshot) code(c *coder) {
	c.text(&o.From)
	c.text(&o.To)
}

// DeleteSnapshot removes a snapshot. What it alone held is freed by later Reclaim edits.
type DeleteSnapshot struct {
	Name string
}

// Kind implements Op.
func (*DeleteSnapshot) Kind() Kind { return KindDeleteSnapshot }

func (o *DeleteSnapshot) code(c *coder) { c.text(&o.Name) }

// Undelete brings a deleted inode, with all that is below it, back to the edit's path.
type Undelete struct {
	Txid   uint64 // Of its deletion.
	Parent InodeID
}

// Kind implements Op.
func (*Undelete) Kind() Kind { return KindUndelete }

func (o *Undelete) code(c *coder) {
	unsigned(c, &o.Txid)
	unsigned(c, &o.Parent)
}

// Purge gives up deleted trees, so that they are reclaimed first and can no longer be undeleted.
type Purge struct {
	Deletions []Deletion
}

// Kind implements Op.
func (*Purge) Kind() Kind { return KindPurge }

func (o *Purge) code(c *coder) { list(c, &o.Deletions, (*Deletion).code) }

// FinishHeld ends the writing of a block that only snapshots hold. Its replicas were cut to its recorded length.
type FinishHeld struct {
	Block BlockID
	Stamp Stamp
}

// Kind implements Op.
func (*FinishHeld) Kind() Kind { return KindFinishHeld }

func (o *FinishHeld) code(c *coder) {
	unsigned(c, &o.Block)
	unsigned(c, &o.Stamp)
}
