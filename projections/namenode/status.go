package namenode

import "time"

// Status is a NameNode's account of itself.
type Status struct {
	Cluster  string `json:"cluster"`
	Role     Role   `json:"role"`
	Txid     uint64 `json:"txid"`
	Epoch    uint64 `json:"epoch,omitempty"`    // While it is active.
	SafeMode string `json:"safeMode,omitempty"` // Why it is on.
	// Reads counts the calls that it has answered from a view since it started.
	Reads uint64 `json:"reads"`

	Files           int64 `json:"files"`
	Folders         int64 `json:"folders"`
	Unreclaimed     int64 `json:"unreclaimed"` // Deleted files and folders that are still to be freed.
	HeldInodes      int64 `json:"heldInodes"`  // Those of them that can be undeleted,
	HeldSpace       int64 `json:"heldSpace"`   // and the bytes of all their replicas.
	Snapshots       int   `json:"snapshots"`
	Blocks          int64 `json:"blocks"`
	UnderReplicated int64 `json:"underReplicated"`
	Missing         int64 `json:"missing"`

	LiveDataNodes int `json:"liveDataNodes"`
	DeadDataNodes int `json:"deadDataNodes"`
	// PipelineRecoveries counts, by DataNode, the recoveries that it has taken part in since it started.
	PipelineRecoveries map[string]uint64 `json:"pipelineRecoveries,omitempty"`

	ImageTxid     uint64    `json:"imageTxid"`
	ImageTime     time.Time `json:"imageTime"`
	FailedFolders []string  `json:"failedFolders,omitempty"`
}

// Status takes time in proportion to the number of DataNodes.
func (n *NameNode) Status() Status {
	view, blocks, stored := n.View(), n.fleet.Totals(), n.checkpoints.Status()
	tree := view.Totals()
	s := Status{
		Cluster: n.Identity().ClusterID, Role: n.Role(), Txid: view.Txid(), SafeMode: n.SafeModeTip(), Reads: n.reads.Load(),
		Files: tree.Files, Folders: tree.Folders, Unreclaimed: tree.Unreclaimed,
		HeldInodes: tree.Held.Inodes, HeldSpace: tree.Held.Space, Snapshots: tree.Snapshots,
		Blocks: blocks.Finished + blocks.Open, UnderReplicated: blocks.UnderReplicated, Missing: blocks.Missing,
		LiveDataNodes: blocks.Live, DeadDataNodes: blocks.Dead, PipelineRecoveries: map[string]uint64{},
		ImageTxid: stored.ImageTxid, ImageTime: stored.ImageTime, FailedFolders: stored.FailedFolders,
	}
	if active := n.term.Load(); active != nil {
		s.Epoch = uint64(active.writer.Epoch())
	}
	for _, node := range n.fleet.Nodes() {
		if node.PipelineRecoveries > 0 {
			s.PipelineRecoveries[node.Name()] = node.PipelineRecoveries
		}
	}
	return s
}
