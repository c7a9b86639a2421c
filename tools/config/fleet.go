package config

import (
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/projections/fleet"
)

// fleet reads how a NameNode treats its DataNodes. The caller adds the bus and the cluster's identity.
func (r *reader) fleet() fleet.Options {
	d := fleet.Defaults()
	heartbeat := r.period("dfs.heartbeat.interval", d.Heartbeat, time.Second)
	staleHeartbeats := r.integer("dfs.namenode.stale.datanode.minimum.interval", 3, 0)
	o := fleet.Options{
		Heartbeat:      heartbeat,
		StaleAfter:     max(r.period("dfs.namenode.stale.datanode.interval", d.StaleAfter, time.Millisecond), time.Duration(staleHeartbeats)*heartbeat),
		DeadAfter:      2*r.period("dfs.namenode.heartbeat.recheck-interval", 5*time.Minute, time.Millisecond) + 10*heartbeat,
		RepairInterval: r.period("dfs.namenode.redundancy.interval.seconds", d.RepairInterval, time.Second),
		Limits: blocks.Limits{
			Streams:       r.integer("dfs.namenode.replication.max-streams", d.Limits.Streams, 1),
			UrgentStreams: r.integer("dfs.namenode.replication.max-streams-hard-limit", d.Limits.UrgentStreams, 1),
			Deletions:     r.integer("dfs.block.invalidate.limit", d.Limits.Deletions, 1),
			CopyTimeout:   r.period("dfs.namenode.reconstruction.pending.timeout-sec", d.Limits.CopyTimeout, time.Second),
		},
		SafeReplicas: r.integer("dfs.namenode.safemode.replication.min", r.integer("dfs.namenode.replication.min", 1, 1), 1),
		Replication:  r.integer("dfs.replication", d.Replication, 1),
		AvoidSlow:    r.boolean("dfs.namenode.block-placement-policy.exclude-slow-nodes.enabled", false),
		Topology: fleet.Topology{
			Script:          r.text("net.topology.script.file.name", ""),
			ScriptArguments: r.integer("net.topology.script.number.args", d.Topology.ScriptArguments, 1),
			Table:           r.text("net.topology.table.file.name", ""),
		},
		IncludeFile: r.text("dfs.hosts", ""),
		ExcludeFile: r.text("dfs.hosts.exclude", ""),
	}
	if r.boolean("dfs.namenode.redundancy.considerLoad", true) {
		o.LoadFactor = r.float("dfs.namenode.redundancy.considerLoad.factor", 2)
	}
	if strings.HasSuffix(r.text("net.topology.node.switch.mapping.impl", ""), ".TableMapping") {
		o.Topology.Script = ""
	}
	if strings.HasSuffix(r.text("dfs.namenode.hosts.provider.classname", ""), ".CombinedHostFileManager") {
		r.reject("dfs.namenode.hosts.provider.classname", "JSON host files are unsupported: list hosts in dfs.hosts and dfs.hosts.exclude")
	}
	return o
}
