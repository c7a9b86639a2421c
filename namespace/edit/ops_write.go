package edit

// Lease names the one client that may write a file.
type Lease struct {
	Holder  string // The client's name.
	Machine string // Its host.
}

func (l *Lease) code(c *coder) {
	c.text(&l.Holder)
	c.text(&l.Machine)
}

// AddBlock finishes the block being written, if any, and starts another.
type AddBlock struct {
	PreviousLength int64
	ID             BlockID
	Stamp          Stamp
	Pipeline       []NodeID
}

// Kind implements Op.
func (*AddBlock) Kind() Kind { return KindAddBlock }

func (o *AddBlock) code(c *coder) {
	c.signed(&o.PreviousLength)
	unsigned(c, &o.ID)
	unsigned(c, &o.Stamp)
	c.pipeline(&o.Pipeline)
}

// AbandonBlock drops the block being written.
type AbandonBlock struct{}

// Kind implements Op.
func (*AbandonBlock) Kind() Kind { return KindAbandonBlock }

func (*AbandonBlock) code(*coder) {}

// Sync records how long the block being written is known to be.
type Sync struct {
	Length int64
}

// Kind implements Op.
func (*Sync) Kind() Kind { return KindSync }

func (o *Sync) code(c *coder) { c.signed(&o.Length) }

// Close ends a lease. The block being written or recovered, if any, is finished, or dropped if it is empty.
type Close struct {
	Stamp      Stamp
	Length     int64
	FileLength int64 // Of the whole file, for readers of the log.
}

// Kind implements Op.
func (*Close) Kind() Kind { return KindClose }

func (o *Close) code(c *coder) {
	unsigned(c, &o.Stamp)
	c.signed(&o.Length)
	c.signed(&o.FileLength)
}

// NewStamp issues a generation stamp to a file's writer. The block keeps its stamp until UpdatePipeline.
type NewStamp struct {
	Stamp Stamp
}

// Kind implements Op.
func (*NewStamp) Kind() Kind { return KindNewStamp }

func (o *NewStamp) code(c *coder) { unsigned(c, &o.Stamp) }

// UpdatePipeline gives the block being written a new stamp and new DataNodes.
type UpdatePipeline struct {
	Stamp    Stamp
	Length   int64
	Pipeline []NodeID
}

// Kind implements Op.
func (*UpdatePipeline) Kind() Kind { return KindUpdatePipeline }

func (o *UpdatePipeline) code(c *coder) {
	unsigned(c, &o.Stamp)
	c.signed(&o.Length)
	c.pipeline(&o.Pipeline)
}

// Reopen grants a lease on a closed file, for appending.
type Reopen struct {
	Lease     Lease
	NewBlock  bool // The client asked for a new block.
	LastBlock bool // The last block is written again, by Pipeline.
	Pipeline  []NodeID
}

// Kind implements Op.
func (*Reopen) Kind() Kind { return KindReopen }

func (o *Reopen) code(c *coder) {
	o.Lease.code(c)
	c.flag(&o.NewBlock)
	c.flag(&o.LastBlock)
	c.pipeline(&o.Pipeline)
}

// Truncate shortens a closed file. A cut inside a block opens the file until that block is recovered,
// unless a snapshot has the block: then its replicas stay whole, and the file only stops showing their tail.
type Truncate struct {
	Length   int64
	Lease    Lease
	Stamp    Stamp    // The recovery's stamp, or zero if no replica is cut.
	Pipeline []NodeID // The DataNodes that hold the block that is cut.
}

// Kind implements Op.
func (*Truncate) Kind() Kind { return KindTruncate }

func (o *Truncate) code(c *coder) {
	c.signed(&o.Length)
	o.Lease.code(c)
	unsigned(c, &o.Stamp)
	c.pipeline(&o.Pipeline)
}

// BeginRecovery takes a file from its writer, and starts an attempt to recover its last block.
type BeginRecovery struct {
	Holder string
	Stamp  Stamp // What the block gets if this attempt succeeds.
}

// Kind implements Op.
func (*BeginRecovery) Kind() Kind { return KindBeginRecovery }

func (o *BeginRecovery) code(c *coder) {
	c.text(&o.Holder)
	unsigned(c, &o.Stamp)
}

// RaiseFloors marks block ids and stamps as issued, after a restore from an image.
type RaiseFloors struct {
	Block BlockID
	Stamp Stamp
}

// Kind implements Op.
func (*RaiseFloors) Kind() Kind { return KindRaiseFloors }

func (o *RaiseFloors) code(c *coder) {
	unsigned(c, &o.Block)
	unsigned(c, &o.Stamp)
}
