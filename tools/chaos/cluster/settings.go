package cluster

import (
	"net/netip"

	"github.com/tuskfs/tuskfs/tools/chaos/network"
	"github.com/tuskfs/tuskfs/tools/config"
)

// hurried makes everything that a cluster does by itself happen many times a minute.
var hurried = map[string]string{
	"tuskfs.trusted.networks": network.Subnet.String(),

	"dfs.blocksize":                         "65536",
	"dfs.namenode.fs-limits.min-block-size": "1024",

	"dfs.namenode.checkpoint.txns":          "300",
	"dfs.namenode.checkpoint.period":        "10",
	"dfs.namenode.checkpoint.check.period":  "1",
	"dfs.ha.log-roll.period":                "3",
	"dfs.namenode.num.extra.edits.retained": "100",
	"dfs.namenode.name.dir.restore":         "true",
	"dfs.namenode.resource.check.interval":  "500",
	"dfs.image.transfer.timeout":            "3000",
	"dfs.journalnode.sync.interval":         "1000",
	"tuskfs.journal.segment.bytes":          "1048576",
	"dfs.qjournal.write-txns.timeout.ms":    "3000",

	"dfs.heartbeat.interval":                          "200ms",
	"dfs.namenode.stale.datanode.interval":            "1500",
	"dfs.namenode.heartbeat.recheck-interval":         "1000",
	"dfs.namenode.redundancy.interval.seconds":        "500ms",
	"dfs.namenode.reconstruction.pending.timeout-sec": "10",
	"dfs.datanode.scan.period.hours":                  "20s",

	"tuskfs.namenode.lease-soft-limit-sec": "2",
	"dfs.namenode.lease-hard-limit-sec":    "6",
	"tuskfs.undelete.window":               "3",
	"tuskfs.undelete.grace":                "1",

	"dfs.client.socket-timeout":         "2000",
	"dfs.datanode.socket.write.timeout": "4000",
	"ipc.client.rpc-timeout.ms":         "4000", // The Java client renews its lease at half of this.
}

func endpoints(name string, machine netip.Addr) config.Endpoints {
	port := func(number uint16) string { return netip.AddrPortFrom(machine, number).String() }
	return config.Endpoints{Name: name, RPC: port(9001), HTTP: port(9002), Data: port(9003)}
}
