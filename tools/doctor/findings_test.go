package doctor

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tuskfs/tuskfs/journal/disk"
	"github.com/tuskfs/tuskfs/tools/admin"
	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/internal/testcluster"
	"github.com/tuskfs/tuskfs/tools/minicluster"
)

var (
	small    = minicluster.Options{DataNodes: 1}
	anyPorts = config.Endpoints{RPC: "127.0.0.1:0", HTTP: "127.0.0.1:0", Data: "127.0.0.1:0"}
)

// failing breaks the writes to paths that have this part.
func failing(part string) func(disk.Op, string) error {
	return func(op disk.Op, path string) error {
		if (op == disk.OpWrite || op == disk.OpCreate) && strings.Contains(path, part) {
			return syscall.EIO
		}
		return nil
	}
}

func slow(slowed disk.Op, by time.Duration) func(disk.Op, string) error {
	return func(op disk.Op, _ string) error {
		if op == slowed {
			time.Sleep(by)
		}
		return nil
	}
}

// addHost starts a DataNode under another host's name than the cluster's own.
func (p *patient) addHost(rack string) {
	own := config.LocalDataNode(anyPorts, p.t.TempDir(), rack)
	own["dfs.datanode.hostname"] = "127.0.0.1"
	p.started(p.host(disk.NewMemory(1), own).DataNode())
}

func (p *patient) dfsadmin(args ...string) {
	p.t.Helper()
	if cli.Main(p.t.Context(), admin.Commands(), append([]string{"dfsadmin", "--config", p.ConfDir()}, args...), nil, p.t.Output(), p.t.Output()) != 0 {
		p.t.Fatal("dfsadmin failed")
	}
}

// provocations bring each fault about in a real cluster. Each also sees its finding absent, before the fault or after the remedy.
var provocations = map[string]func(*testing.T){
	"namenode-down": func(t *testing.T) {
		p := admit(t, small)
		p.clears()
		p.ok(p.Stop("nn1"))
		p.finds(p.Endpoints("nn1").HTTP)
	},
	"no-active": func(t *testing.T) {
		p := admit(t, small)
		p.clears()
		p.ok(p.Stop("jn1", "jn2"))
		p.finds("nothing can be written")
		p.ok(p.Restart(t.Context(), "jn1"))
		p.clears()
	},
	"safe-mode": func(t *testing.T) {
		p := admit(t, small)
		p.dfsadmin("-safemode", "enter")
		p.finds("is in safe mode")
		p.dfsadmin("-safemode", "leave")
		p.clears()
	},
	"missing-blocks": func(t *testing.T) {
		p := admit(t, small)
		p.write(2)
		p.clears()
		p.ok(p.Stop("dn1", "nn1"))
		p.ok(p.Restart(t.Context(), "nn1"))
		p.dfsadmin("-safemode", "leave")
		p.finds("no good replica of 2 blocks")
		p.ok(p.Restart(t.Context(), "dn1"))
		p.clears()
	},
	"member-down": func(t *testing.T) {
		p := admit(t, small)
		p.ok(p.Stop("jn3"))
		p.finds(p.Endpoints("jn3").RPC)
		p.ok(p.Restart(t.Context(), "jn3"))
		p.clears()
	},
	"datanode-down": func(t *testing.T) {
		p := admit(t, small, "dfs.namenode.heartbeat.recheck-interval=1")
		p.clears()
		p.ok(p.Stop("dn1"))
		p.finds(p.Endpoints("dn1").Data)
		p.ok(p.Restart(t.Context(), "nn1")) // It forgets the DataNode.
		p.finds("no DataNode has reported")
	},
	"failed-disk": func(t *testing.T) {
		p := admit(t, small, "dfs.datanode.failed.volumes.tolerated=-1", "dfs.namenode.name.dir=/good,/bad")
		own, volumes := config.LocalDataNode(anyPorts, "", ""), disk.NewMemory(1)
		own["dfs.datanode.data.dir"] = "/good,/bad"
		p.clears()
		volumes.SetFault(failing("bad"))
		p.started(p.host(volumes, own).DataNode())
		p.finds("has given up 1 volume")
		p.Disk("nn1").SetFault(failing("bad"))
		p.dfsadmin("-saveNamespace")
		p.finds("has given up its folder")
	},
	"stale-checkpoint": func(t *testing.T) {
		p := admit(t, small, "dfs.namenode.checkpoint.period=100ms", "dfs.namenode.checkpoint.check.period=20ms", "dfs.namenode.name.dir.restore=true")
		p.clears()
		p.Disk("nn1").SetFault(failing("fsimage"))
		p.write(1)
		p.finds("has been due for")
		p.Disk("nn1").SetFault(nil)
		p.clears()
	},
	"lagging-standby": func(t *testing.T) {
		p := admit(t, minicluster.Options{DataNodes: 1, HA: true})
		var links []*testcluster.Forwarder
		var members []config.Endpoints
		for _, name := range []string{"jn1", "jn2", "jn3"} {
			link := testcluster.Forward(t, "127.0.0.1:0", p.Endpoints(name).RPC)
			links, members = append(links, link), append(members, config.Endpoints{RPC: link.Addr})
		}
		p.ok(p.Stop("nn2"))
		_, err := p.Active(t.Context())
		p.ok(err)
		journal := map[string]string{"dfs.namenode.shared.edits.dir": config.JournalURI(members, config.LocalNameservice)}
		p.started(p.host(p.Disk("nn2"), config.LocalNameNode(p.Endpoints("nn2"), p.DataDir("nn2")), journal).NameNode(t.Context(), false))
		p.write(1)
		p.clears()
		for _, link := range links {
			link.Cut()
		}
		p.write(1)
		p.finds("NameNode nn2 at")
	},
	"lagging-member": func(t *testing.T) {
		p := admit(t, small, "dfs.journalnode.enable.sync=false")
		p.write(1)
		p.ok(p.Stop("jn3"))
		p.write(1)
		p.clears()
		p.ok(p.Restart(t.Context(), "nn1")) // The old writer would send it what it has missed.
		p.ok(p.WaitReady(t.Context()))
		p.ok(p.Restart(t.Context(), "jn3"))
		p.finds(p.Endpoints("jn3").RPC)
	},
	"slow-journal-sync": func(t *testing.T) {
		p := admit(t, small)
		p.flags = []string{"--slow-sync", "1m"}
		for _, name := range []string{"jn1", "jn2", "jn3"} {
			p.Disk(name).SetFault(slow(disk.OpSync, 10*time.Millisecond))
		}
		p.write(minSyncs)
		p.clears()
		p.flags = []string{"--slow-sync", "9ms"}
		p.finds("at the 95th percentile")
	},
	"climbing-epoch": func(t *testing.T) {
		p := admit(t, small)
		p.clears()
		for range climbingEpochs {
			p.ok(p.Restart(t.Context(), "nn1"))
			p.ok(p.WaitReady(t.Context()))
		}
		p.finds("new epochs in the last hour")
	},
	"even-members": func(t *testing.T) {
		p := admit(t, small)
		p.clears()
		host := p.host(disk.NewMemory(1), config.LocalNameNode(anyPorts, t.TempDir()), map[string]string{
			"dfs.namenode.rpc-address": anyPorts.RPC, "dfs.namenode.http-address": anyPorts.HTTP,
			"dfs.namenode.edits.dir": config.JournalURI([]config.Endpoints{p.Endpoints("jn1"), p.Endpoints("jn2")}, "pair"),
		})
		p.ok(host.PrepareNameNode(t.Context(), true))
		p.flags = []string{"-Ddfs.namenode.http-address=" + p.started(host.NameNode(t.Context(), false)).Site.Addr().HTTP}
		p.finds("2 JournalNodes survive no more failures than 1")
	},
	"slow-datanode": func(t *testing.T) {
		p := admit(t, minicluster.Options{}, "dfs.datanode.slow.io.warning.threshold.ms=5")
		p.clears()
		p.Disk("dn2").SetFault(slow(disk.OpWrite, 10*time.Millisecond))
		p.write(12)
		p.finds(p.Endpoints("dn2").Data)
	},
	"transfer-threads": func(t *testing.T) {
		p := admit(t, small, "dfs.datanode.max.transfer.threads=5")
		for i := range 3 {
			p.open(fmt.Sprint("/", i))
		}
		p.clears()
		p.open("/fourth")
		p.finds("runs 4 of at most 5")
	},
	"too-few-datanodes": func(t *testing.T) {
		p := admit(t, minicluster.Options{DataNodes: 2}, "dfs.replication=3")
		p.clears()
		p.addHost("")
		p.finds("with 3 DataNodes in service and a replication of 3")
		p.flags = []string{"-Ddfs.client.block.write.replace-datanode-on-failure.best-effort=true"}
		p.clears()
		p.flags = nil
		p.addHost("")
		p.clears()
	},
	"no-racks": func(t *testing.T) {
		p := admit(t, minicluster.Options{DataNodes: 1, Racks: []string{"/a"}})
		p.addHost("/b")
		p.clears()
		p.addHost("")
		p.finds("the rack of 1 of 3 DataNodes is unknown")
	},
	"long-open-file": func(t *testing.T) {
		p := admit(t, small)
		writer := p.open("/log")
		p.clears()
		p.flags = []string{"--open-for", "10ms"}
		p.finds("has been open for writing")
		p.ok(writer.Close())
		p.clears()
	},
	"misspelt-setting": func(t *testing.T) {
		admit(t, small, "dfs.namenode.checkpiont.period=60").finds("did you mean dfs.namenode.checkpoint.period?")
	},
}
