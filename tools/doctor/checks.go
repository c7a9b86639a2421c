package doctor

import (
	"slices"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/projections/fleet"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/transfer/client"
)

const (
	minSyncs         = 20 // With fewer, one slow sync would be the 95th percentile.
	climbingEpochs   = 6  // In an hour. A rolling restart takes two or three.
	crowdedTransfers = 80 // Percent of the limit.
	// replacedFrom is the replication from which a client's default policy replaces a failed DataNode.
	replacedFrom = 3
)

// found reports one problem.
type found func(format string, args ...any)

// checks are in the order of the report: what stops clients now, then what will.
var checks = []struct {
	name   string
	find   func(*cluster, found)
	remedy string
}{
	{"namenode-down", nameNodesDown, "Start it, or see its log. If it runs, check dfs.namenode.http-address, and that tuskfs.trusted.networks has this host."},
	{"no-active", noActive, "Bring back a majority of the JournalNodes. Without automatic failover, run: tuskfs haadmin -transitionToActive ID"},
	{"safe-mode", safeMode, "Remove the cause. If an operator turned it on, run: tuskfs dfsadmin -safemode leave"},
	{"missing-blocks", missingBlocks, "Bring back the DataNodes or disks that held them. This names the files: tuskfs fsck / -list-corruptfileblocks"},
	{"member-down", membersDown, "Start it, or see its log. It catches up by itself, even from an empty folder."},
	{"datanode-down", dataNodesDown, "Start it, or see its log. If it is gone for good, list it in dfs.hosts.exclude and run: tuskfs dfsadmin -refreshNodes"},
	{"failed-disk", failedDisks, "Repair or replace the disk, and restart the daemon."},
	{"stale-checkpoint", staleCheckpoints, "Look for \"checkpointing failed\" in the NameNodes' logs, and for room in dfs.namenode.name.dir. Then run: tuskfs dfsadmin -saveNamespace"},
	{"lagging-standby", laggingNameNodes, "Check its CPU, and its network to the JournalNodes. A failover to it would wait until it has caught up."},
	{"lagging-member", laggingMembers, "Check its disk and its network, and that dfs.journalnode.enable.sync is true."},
	{"slow-journal-sync", slowSyncs, "Give dfs.journalnode.edits.dir a disk of its own. Every change waits for the syncs of a majority."},
	{"climbing-epoch", climbingEpoch, "Unless you have failed over that often, see the NameNodes' logs for why they restart or lose the lease. Raise tuskfs.journal.lease above their pauses."},
	{"even-members", evenMembers, "Run three or five JournalNodes."},
	{"slow-datanode", slowDataNodes, "Check its disks and its network, or decommission it. With dfs.namenode.block-placement-policy.exclude-slow-nodes.enabled, new blocks avoid a slow peer."},
	{"transfer-threads", crowdedDataNodes, "Raise dfs.datanode.max.transfer.threads, and look for a client that keeps many files open."},
	{"too-few-datanodes", tooFewDataNodes, "Add a DataNode, or set dfs.client.block.write.replace-datanode-on-failure.best-effort to true for the clients."},
	{"no-racks", noRacks, "Set net.topology.table.file.name or net.topology.script.file.name. If there is only one rack, give it a name there."},
	{"long-open-file", longOpenFile, "Find it with `tuskfs dfsadmin -listOpenFiles`. If its writer is stuck, run: tuskfs debug recoverLease -path PATH"},
	{"misspelt-setting", misspeltSettings, "Correct or remove it, and restart the daemons. Until then the default applies."},
}

func checkNames() (names []string) {
	for _, check := range checks {
		names = append(names, check.name)
	}
	return names
}

func nameNodesDown(c *cluster, found found) {
	for _, node := range c.nameNodes {
		if node.err != nil {
			found("%s gives no figures: %v", node, node.err)
		}
	}
}

func noActive(c *cluster, found found) {
	if c.leaderless() {
		found("no NameNode that answers is active, so nothing can be written%s", because(c.lead.JournalError))
	}
}

func safeMode(c *cluster, found found) {
	for _, node := range c.answered() {
		if node.SafeMode != "" {
			found("%s is in safe mode%s", node, because(node.SafeMode))
		}
	}
}

func missingBlocks(c *cluster, found found) {
	if c.lead.Missing > 0 {
		found("there is no good replica of %s", counted(c.lead.Missing, "block"))
	}
}

func membersDown(c *cluster, found found) {
	for _, member := range c.lead.Journal.Members {
		if member.Error != "" {
			found("JournalNode %s is out of the quorum%s", member.Address, because(member.Error))
		} else if !member.Voting {
			found("JournalNode %s has lost its data, and does not vote yet", member.Address)
		}
	}
}

func dataNodesDown(c *cluster, found found) {
	if len(c.answered()) > 0 && len(c.lead.DataNodes) == 0 {
		found("no DataNode has reported, so no file can hold data")
	}
	for _, node := range c.lead.DataNodes {
		if (node.Dead || node.Stale) && node.Admin == fleet.InService {
			found("DataNode %s has not been heard from since %s", node.Name, node.Heard.Format(time.RFC3339))
		}
	}
}

func failedDisks(c *cluster, found found) {
	for _, node := range c.answered() {
		for _, folder := range node.FailedFolders {
			found("%s has given up its folder %s", node, folder)
		}
	}
	for _, node := range c.serving() {
		if node.FailedVolumes > 0 {
			found("DataNode %s has given up %s", node.Name, counted(node.FailedVolumes, "volume"))
		}
	}
}

func staleCheckpoints(c *cluster, found found) {
	for _, node := range c.answered() {
		if node.CheckpointOverdue > node.CheckpointPeriod {
			found("a checkpoint of %s has been due for %v; a restart would replay %s",
				node, node.CheckpointOverdue.Round(time.Second), counted(node.SinceCheckpoint, "edit"))
		}
	}
}

func laggingNameNodes(c *cluster, found found) {
	for _, node := range c.answered() {
		if c.nameNodeLags(node) {
			found("%s (%s) still lacks %s committed over %v ago%s", node, node.Role, counted(c.mark-node.Txid, "edit"), c.patience, because(node.JournalError))
		}
	}
}

func laggingMembers(c *cluster, found found) {
	for _, member := range c.lead.Journal.Members {
		if c.memberLags(member) {
			found("JournalNode %s lacks %s, and has not caught up in %v", member.Address, counted(member.Lag, "committed edit"), c.patience)
		}
	}
}

func slowSyncs(c *cluster, found found) {
	for _, member := range c.lead.Journal.Members {
		if strain := member.Strain; strain.Syncs >= minSyncs && strain.SyncP95 > c.slowSync {
			found("JournalNode %s has taken %v for a sync, at the 95th percentile of the last five minutes", member.Address, strain.SyncP95.Round(time.Millisecond))
		}
	}
}

func climbingEpoch(c *cluster, found found) {
	epochs := 0
	for _, member := range c.lead.Journal.Members {
		epochs = max(epochs, member.Strain.Epochs)
	}
	if epochs >= climbingEpochs {
		found("the journal has granted %d new epochs in the last hour, and is at %d", epochs, c.lead.Journal.Epoch)
	}
}

func evenMembers(c *cluster, found found) {
	if members := len(c.lead.Journal.Members); members > 0 && members%2 == 0 {
		found("%d JournalNodes survive no more failures than %d would", members, members-1)
	}
}

func slowDataNodes(c *cluster, found found) {
	for _, node := range c.serving() {
		if node.SlowVolumes > 0 {
			found("DataNode %s has %s, and holds up every pipeline through it", node.Name, counted(node.SlowVolumes, "slow volume"))
		} else if node.Slow {
			found("DataNode %s is slow to its peers, and holds up every pipeline through it", node.Name)
		}
	}
}

func crowdedDataNodes(c *cluster, found found) {
	for _, node := range c.serving() {
		if node.Transfers > 0 && 100*node.Transfers >= crowdedTransfers*node.MaxTransfers {
			found("DataNode %s runs %d of at most %d transfers; past that, writes fail as if the network had", node.Name, node.Transfers, node.MaxTransfers)
		}
	}
}

func tooFewDataNodes(c *cluster, found found) {
	replaces := c.client.Replace == client.ReplaceAlways || c.client.Replace == client.ReplaceDefault && c.lead.Replication >= replacedFrom
	if nodes := len(c.serving()); c.spansHosts() && replaces && !c.client.BestEffort && nodes <= c.lead.Replication {
		found("with %s in service and a replication of %d, a write that loses one finds no replacement, and can fail", counted(nodes, "DataNode"), c.lead.Replication)
	}
}

func noRacks(c *cluster, found found) {
	serving := c.serving()
	all := len(serving)
	if unplaced := len(slices.DeleteFunc(serving, func(node namenode.DataNodeStats) bool { return node.Rack != fleet.DefaultRack })); c.spansHosts() && unplaced > 0 {
		found("the rack of %d of %s is unknown, so all replicas of a block may be behind one switch", unplaced, counted(all, "DataNode"))
	}
}

func longOpenFile(c *cluster, found found) {
	if age := time.Since(c.lead.OldestOpen); c.lead.OpenFiles > 0 && age > c.openFor {
		found("a file has been open for writing for %v, the longest of %d; listings show it shorter than it is", age.Round(time.Second), c.lead.OpenFiles)
	}
}

func misspeltSettings(c *cluster, found found) {
	for _, setting := range c.misspelt {
		found("%s", setting)
	}
}

// serving returns the DataNodes that are alive and in service.
func (c *cluster) serving() []namenode.DataNodeStats {
	return slices.DeleteFunc(slices.Clone(c.lead.DataNodes), func(node namenode.DataNodeStats) bool { return node.Dead || node.Admin != fleet.InService })
}

// spansHosts is false for a cluster like that of `tuskfs up`, whose DataNodes fail together whatever their racks and number.
func (c *cluster) spansHosts() bool {
	nodes := c.lead.DataNodes
	return slices.ContainsFunc(nodes, func(node namenode.DataNodeStats) bool { return node.Host != nodes[0].Host || node.IP != nodes[0].IP })
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + strings.Join(strings.Fields(reason), " ")
}
