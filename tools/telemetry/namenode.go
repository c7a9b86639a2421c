package telemetry

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/meter"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/projections/nameserver"
)

// WatchNameNode adds the pages to its site.
func (t *Telemetry) WatchNameNode(server *nameserver.Server) {
	take := shared(func() nameserver.Stats { return server.Stats(context.Background()) })
	watch(t, server.Site(), take, nameNodeFigures, nameNodeBeans)
	// These two do not take the stats, which wait for the JournalNodes.
	mountChecks(server.Site(), func(context.Context) error {
		if failed := server.Node().Status().FailedFolders; len(failed) > 0 {
			return fmt.Errorf("these folders have failed: %s", strings.Join(failed, ", "))
		}
		return nil
	}, func(context.Context) error { return server.Node().Ready() })
}

const nn = "tuskfs.namenode."

func nameNodeFigures() []figure[nameserver.Stats] {
	type S = nameserver.Stats
	calls := func(s *S) iter.Seq2[string, uint64] { return maps.All(s.Calls) }
	members := func(s *S) iter.Seq2[string, journal.MemberStatus] {
		return named(s.Journal.Members, func(m journal.MemberStatus) string { return m.Address })
	}
	return slices.Concat([]figure[S]{
		{name: nn + "role", help: "1 for the role that it has.", read: func(s *S, observe observer) {
			for _, role := range []namenode.Role{namenode.Active, namenode.Standby, namenode.Observer} {
				observe(float64(oneIf(s.Role == role)), attribute.String("role", string(role)))
			}
		}},
		flag(nn+"safe_mode", "1 in safe mode.", func(s *S) bool { return s.SafeMode != "" }),
		gauge(nn+"epoch", plain, "Its epoch, while it is active.", func(s *S) uint64 { return s.Epoch }),
		gauge(nn+"txid", plain, "The last edit that it has applied.", func(s *S) uint64 { return s.Txid }),
		gauge(nn+"lag", plain, "Committed edits that it has yet to apply, or 0 if it cannot reach the journal.", func(s *S) uint64 { return s.Lag }),
		gauge(nn+"start_time", seconds, "When it started.", func(s *S) float64 { return timestamp(s.Started) }),
		gauge(nn+"image.load", seconds, "How long its image took to load.", func(s *S) float64 { return s.ImageLoadTime.Seconds() }),
		gauge(nn+"checkpoint.txid", plain, "The last edit in its newest image.", func(s *S) uint64 { return s.ImageTxid }),
		gauge(nn+"checkpoint.time", seconds, "When its newest image was saved.", func(s *S) float64 { return timestamp(s.ImageTime) }),
		gauge(nn+"checkpoint.period", seconds, "The configured time between checkpoints.", func(s *S) float64 { return s.CheckpointPeriod.Seconds() }),
		gauge(nn+"edits.since_checkpoint", plain, "Edits since its newest image.", func(s *S) uint64 { return s.SinceCheckpoint }),
		gauge(nn+"edits.since_roll", plain, "Edits in the open segment, while it is active.", func(s *S) uint64 { return s.SinceRoll }),
		gauge(nn+"failed_folders", plain, "Name and edits folders that it has given up.", func(s *S) int { return len(s.FailedFolders) }),
		gauge(nn+"files", plain, "Files.", func(s *S) int64 { return s.Files }),
		gauge(nn+"folders", plain, "Folders.", func(s *S) int64 { return s.Folders }),
		gauge(nn+"snapshots", plain, "Snapshots.", func(s *S) int { return s.Snapshots }),
		gauge(nn+"held", bytes, "Replicas of deleted files that can still be undeleted.", func(s *S) int64 { return s.HeldSpace }),
		gauge(nn+"open_files", plain, "Files open for writing.", func(s *S) int { return s.OpenFiles }),
		gauge(nn+"oldest_open_time", seconds, "When the file open longest was opened, or 0.", func(s *S) float64 { return timestamp(s.OldestOpen) }),
	},
		each("method", calls, counter(nn+"calls", plain, "RPC calls received.", func(n *uint64) uint64 { return *n })),
		each("member", members,
			flag(nn+"journal.member.voting", "1 if the JournalNode answers and votes.", func(m *journal.MemberStatus) bool { return m.Voting }),
			gauge(nn+"journal.member.lag", plain, "Committed edits that it lacks.", func(m *journal.MemberStatus) uint64 { return m.Lag })),
		timer(nn+"commit", "Batches of edits that a majority has synced", func(s *S) *meter.Latency { return &s.Commits }),
		fleetFigures(),
	)
}

func fleetFigures() []figure[nameserver.Stats] {
	type (
		S    = nameserver.Stats
		Node = namenode.DataNodeStats
	)
	nodes := func(s *S) iter.Seq2[string, Node] { return named(s.DataNodes, func(n Node) string { return n.Name }) }
	return append([]figure[S]{
		gauge(nn+"blocks", plain, "Blocks.", func(s *S) int64 { return s.Blocks }),
		gauge(nn+"blocks.under_replicated", plain, "Readable blocks with too few replicas.", func(s *S) int64 { return s.UnderReplicated }),
		gauge(nn+"blocks.missing", plain, "Blocks with no good replica.", func(s *S) int64 { return s.Missing }),
		gauge(nn+"blocks.corrupt", plain, "Blocks with a corrupt replica.", func(s *S) int64 { return s.Fleet.Corrupt }),
		gauge(nn+"blocks.copying", plain, "Blocks being copied for repair.", func(s *S) int { return s.Fleet.Copying }),
		gauge(nn+"blocks.deleting", plain, "Deleted blocks that DataNodes still hold.", func(s *S) int64 { return s.Fleet.Deleting }),
		gauge(nn+"capacity", bytes, "The space of the DataNodes in service.", func(s *S) int64 { return s.Fleet.Capacity }),
		gauge(nn+"used", bytes, "The space that replicas take.", func(s *S) int64 { return s.Fleet.Used }),
		gauge(nn+"remaining", bytes, "The space left for replicas.", func(s *S) int64 { return s.Fleet.Remaining }),
		gauge(nn+"datanodes.live", plain, "Live DataNodes.", func(s *S) int { return s.Fleet.Live }),
		gauge(nn+"datanodes.dead", plain, "Dead DataNodes.", func(s *S) int { return s.Fleet.Dead }),
		gauge(nn+"datanodes.lost", plain, "Dead DataNodes that dfs.hosts.exclude has not retired.", (*S).LostDataNodes),
		gauge(nn+"datanodes.stale", plain, "Live DataNodes whose heartbeat is late.", func(s *S) int { return s.Fleet.Stale }),
		gauge(nn+"datanodes.decommissioning", plain, "DataNodes being decommissioned.", func(s *S) int { return s.Fleet.Decommissioning }),
	}, each("datanode", nodes,
		flag(nn+"datanode.slow", "1 if its peers find the DataNode slow.", func(n *Node) bool { return n.Slow }),
		gauge(nn+"datanode.transfers", plain, "Its reads and writes in progress.", func(n *Node) int { return n.Transfers * oneIf(!n.Dead) }),
	)...)
}

func nameNodeBeans(p points) []bean {
	role := strings.Join(p.labels(nn+"role", "role", 1), "")
	calls := func(methods ...string) int64 { return p.where("method", methods...).whole(nn + "calls") }
	slow := []bean{}
	for _, node := range p.labels(nn+"datanode.slow", "datanode", 1) {
		slow = append(slow, bean{"SlowNode": node})
	}
	state := bean{
		"FilesTotal": p.whole(nn+"files") + p.whole(nn+"folders"), "BlocksTotal": p.whole(nn + "blocks"),
		"UnderReplicatedBlocks": p.whole(nn + "blocks.under_replicated"), "LowRedundancyBlocks": p.whole(nn + "blocks.under_replicated"),
		"PendingReplicationBlocks": p.whole(nn + "blocks.copying"), "PendingReconstructionBlocks": p.whole(nn + "blocks.copying"),
		"PendingDeletionBlocks": p.whole(nn + "blocks.deleting"), "TotalLoad": p.whole(nn + "datanode.transfers"),
		"CapacityTotal": p.whole(nn + "capacity"), "CapacityUsed": p.whole(nn + "used"), "CapacityRemaining": p.whole(nn + "remaining"),
		"NumLiveDataNodes": p.whole(nn + "datanodes.live"), "NumDeadDataNodes": p.whole(nn + "datanodes.dead"),
		"NumDecommissioningDataNodes": p.whole(nn + "datanodes.decommissioning"), "TotalSyncCount": p.whole(nn + "commits"),
	}
	system := bean{
		"tag.HAState": role, "LastWrittenTransactionId": p.whole(nn + "txid"), "LastCheckpointTime": p.millis(nn + "checkpoint.time"),
		"TransactionsSinceLastCheckpoint": p.whole(nn + "edits.since_checkpoint"), "TransactionsSinceLastLogRoll": p.whole(nn + "edits.since_roll"),
		"MissingBlocks": p.whole(nn + "blocks.missing"), "CorruptBlocks": p.whole(nn + "blocks.corrupt"), "Snapshots": p.whole(nn + "snapshots"),
		"NumFilesUnderConstruction": p.whole(nn + "open_files"), "StaleDataNodes": p.whole(nn + "datanodes.stale"),
	}
	maps.Copy(system, state)
	state["NumStaleDataNodes"], state["FSState"] = system["StaleDataNodes"], "Operational"
	if p.whole(nn+"safe_mode") == 1 {
		state["FSState"] = "safeMode"
	}
	return []bean{
		hadoopBean("NameNode", "FSNamesystem", system),
		hadoopBean("NameNode", "FSNamesystemState", state),
		hadoopBean("NameNode", "NameNodeStatus", bean{"State": role, "NNRole": "NameNode", "SlowPeersReport": asText(slow)}),
		hadoopBean("NameNode", "NameNodeInfo", bean{
			"NNStartedTimeInMillis": p.millis(nn + "start_time"), "NumberOfMissingBlocks": system["MissingBlocks"],
			"JournalTransactionInfo": asText(bean{
				"LastAppliedOrWrittenTxId": strconv.FormatInt(p.whole(nn+"txid"), 10),
				"MostRecentCheckpointTxId": strconv.FormatInt(p.whole(nn+"checkpoint.txid"), 10),
			}),
		}),
		hadoopBean("NameNode", "NameNodeActivity", bean{
			"FsImageLoadTime": p.millis(nn + "image.load"), "SyncsNumOps": p.whole(nn + "commits"), "SyncsAvgTime": p.mean(nn+"commit") * 1e3,
			"CreateFileOps": calls("create"), "AddBlockOps": calls("addBlock"), "DeleteFileOps": calls("delete"),
			"FileInfoOps": calls("getFileInfo", "getFileLinkInfo", "getLocatedFileInfo"), "GetListingOps": calls("getListing"),
			"GetBlockLocations": calls("getBlockLocations"), "GetAdditionalDatanodeOps": calls("getAdditionalDatanode"),
		}),
	}
}
