package namenode

import (
	"context"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/meter"
	"github.com/tuskfs/tuskfs/namespace/edit"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

// journalPatience is how long Stats waits for a majority of the JournalNodes.
const journalPatience = 2 * time.Second

// Stats are all of a NameNode's figures. They name no path. Counts run from its start.
type Stats struct {
	Status
	Started       time.Time     `json:"started"`
	ImageLoadTime time.Duration `json:"imageLoadTime"`
	CaughtUp      bool          `json:"caughtUp"` // It has reached the journal's end since it loaded its image.
	Applied       time.Time     `json:"applied"`  // When Txid last rose.

	SinceCheckpoint   uint64        `json:"sinceCheckpoint"` // Edits, as is SinceRoll.
	SinceRoll         uint64        `json:"sinceRoll"`       // Zero unless it is active.
	CheckpointPeriod  time.Duration `json:"checkpointPeriod"`
	CheckpointTxns    uint64        `json:"checkpointTxns"`
	CheckpointOverdue time.Duration `json:"checkpointOverdue"`
	// Commits times each batch of edits, until a majority has synced it.
	Commits meter.Latency `json:"commits"`

	OpenFiles  int       `json:"openFiles"`
	OldestOpen time.Time `json:"oldestOpen,omitzero"` // When the file that has been open longest was opened.

	Fleet     fleet.Totals    `json:"fleet"`
	DataNodes []DataNodeStats `json:"dataNodes"`

	// Journal is what the members answer now, without their lists of segments. JournalError is set if no majority does.
	Journal      journal.Status `json:"journal"`
	JournalError string         `json:"journalError,omitempty"`
	Lag          uint64         `json:"lag"` // Committed edits that this NameNode has yet to apply.
}

// DataNodeStats describe a DataNode as of its last heartbeat.
type DataNodeStats struct {
	Name  string           `json:"name"` // Its transfer address.
	Host  string           `json:"host"`
	IP    string           `json:"ip"`
	HTTP  uint16           `json:"http"` // A port, as is HTTPS. Zero for none.
	HTTPS uint16           `json:"https"`
	Rack  string           `json:"rack"`
	Admin fleet.AdminState `json:"admin"`
	Dead  bool             `json:"dead"`
	Stale bool             `json:"stale"`
	Slow  bool             `json:"slow"` // Its peers say so.
	Heard time.Time        `json:"heard"`

	Capacity      int64 `json:"capacity"`
	Used          int64 `json:"used"`
	Remaining     int64 `json:"remaining"`
	Replicas      int   `json:"replicas"`
	Transfers     int   `json:"transfers"`
	MaxTransfers  int   `json:"maxTransfers"`
	FailedVolumes int   `json:"failedVolumes"`
	SlowVolumes   int   `json:"slowVolumes"`
}

// Stats asks the JournalNodes, and takes time in proportion to the DataNodes and the open files.
func (n *NameNode) Stats(ctx context.Context) Stats {
	ctx, cancel := context.WithTimeout(ctx, journalPatience)
	defer cancel()
	log, err := n.journal.Status(ctx) // First, or the edits made meanwhile would count as lag.
	log.Segments = nil
	for i := range log.Members {
		log.Members[i].Segments = nil
	}
	schedule := n.options.Storage.Schedule
	s := Stats{
		Status: n.Status(), Started: n.started, ImageLoadTime: time.Duration(n.loadTime.Load()), CaughtUp: n.caughtUp.Load(),
		Applied: time.UnixMilli(n.applied.Load()), CheckpointPeriod: schedule.Period, CheckpointTxns: schedule.Txns,
		Commits: n.commits.Latency(n.clock.Now()), Fleet: n.fleet.Totals(), DataNodes: []DataNodeStats{}, Journal: log,
	}
	s.CheckpointOverdue = n.checkpoints.Overdue()
	if err != nil {
		s.JournalError = err.Error()
	}
	s.SinceCheckpoint, s.Lag = beyond(s.Txid, s.ImageTxid), beyond(uint64(log.Committed), s.Txid)
	if active := n.term.Load(); active != nil {
		s.SinceRoll = beyond(s.Txid+1, uint64(active.writer.SegmentStart()))
	}
	for file := range n.View().OpenFiles(edit.InodeID(0)) {
		if opened := time.UnixMilli(file.Opened); s.OpenFiles == 0 || opened.Before(s.OldestOpen) {
			s.OldestOpen = opened
		}
		s.OpenFiles++
	}
	for _, node := range n.fleet.Nodes() {
		s.DataNodes = append(s.DataNodes, dataNodeStats(node))
	}
	return s
}

// LostDataNodes counts the dead ones, but for those that an operator has retired.
func (s *Stats) LostDataNodes() (lost int64) {
	for _, node := range s.DataNodes {
		if node.Dead && node.Admin == fleet.InService {
			lost++
		}
	}
	return lost
}

func beyond(txid, mark uint64) uint64 { return txid - min(txid, mark) }

func dataNodeStats(n *fleet.Node) DataNodeStats {
	s := DataNodeStats{
		Name: n.Name(), Host: n.Hostname, IP: n.IP, HTTP: n.HTTPPort, HTTPS: n.HTTPSPort, Rack: n.Rack,
		Admin: n.Admin, Dead: n.Dead, Stale: n.Stale, Slow: n.Slow, Heard: n.Heard,
		Capacity: n.Capacity, Used: n.Used, Remaining: n.Remaining, Replicas: n.Replicas, Transfers: n.Transfers, MaxTransfers: n.MaxTransfers,
	}
	for _, volume := range n.Volumes {
		if volume.Failed {
			s.FailedVolumes++
		} else if volume.Slow {
			s.SlowVolumes++
		}
	}
	return s
}

// Ready says why this NameNode cannot do its role's work, if it cannot.
func (n *NameNode) Ready() error {
	switch {
	case !n.caughtUp.Load():
		return refuse(ErrStandby, "it is still reading the journal")
	case !n.HighlyAvailable() && !n.isActive():
		return n.notActive("WRITE").err
	case n.InSafeMode():
		return refuse(ErrStandby, "it is in safe mode. %s", n.SafeModeTip())
	}
	return nil
}
