package config

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/projections/clientrpc"
	"github.com/tuskfs/tuskfs/projections/namenode"
	"github.com/tuskfs/tuskfs/projections/nameserver"
	"github.com/tuskfs/tuskfs/projections/web"
	"github.com/tuskfs/tuskfs/transfer/token"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

// NameNode returns all of a NameNode's options. The settings must come from ForNameNode.
func (c *Config) NameNode() (nameserver.Options, error) {
	r := c.read()
	self, peers := r.self()
	storage, storageErr := c.Checkpoint()
	rules, rulesErr := c.Namespace()
	o := nameserver.Options{
		Options: namenode.Options{
			Storage: storage, Namespace: rules, Fleet: r.fleet(), Trash: r.trash(), Undelete: r.undelete(),
			SafeMode: namenode.SafeModeOptions{
				Threshold:    r.float("dfs.namenode.safemode.threshold-pct", 0.999),
				MinDataNodes: r.integer("dfs.namenode.safemode.min.datanodes", 0, 0),
				Extension:    r.duration("dfs.namenode.safemode.extension", 30*time.Second, time.Millisecond),
			},
			ManualFailover: !r.boolean("dfs.ha.automatic-failover.enabled", false),
			LeaseSoftLimit: r.period("tuskfs.namenode.lease-soft-limit-sec", time.Minute, time.Second),
			LeaseHardLimit: r.period("dfs.namenode.lease-hard-limit-sec", 20*time.Minute, time.Second),
		},
		Protocols: r.protocols(),
		AuditFile: r.text("tuskfs.namenode.audit.file", ""),
		RPC:       r.bound("dfs.namenode.rpc-bind-host", self.RPC),
		Web: r.web(
			r.bound("dfs.namenode.http-bind-host", r.address(keyHTTPAddress, withHost(defaultHTTPAddress, hostOf(self.RPC)))),
			r.bound("dfs.namenode.https-bind-host", r.address(keyHTTPSAddress, withHost(defaultHTTPSAddress, hostOf(self.RPC))))),
		Guard: r.guard(),
	}
	o.WebHDFS.Options, o.WebHDFS.HomePrefix = r.webHDFS(), o.Trash.Homes
	o.Protocols.Defaults.TrashInterval, o.Protocols.Secret = o.Trash.Interval, storage.Journal.Secret
	o.Page = web.Options{Name: cmp.Or(self.ID, self.RPC), HTTP: r.httpClient(), StaticUser: o.WebHDFS.StaticUser}
	for _, peer := range peers {
		o.Peers = append(o.Peers, namenode.Peer{RPC: peer.RPC, ZKFC: peer.ZKFC})
		o.Page.Peers = append(o.Page.Peers, web.Peer{Name: peer.ID, RPC: peer.RPC, Web: peer.HTTP})
	}
	if o.HighlyAvailable() && !o.ManualFailover {
		o.ZKFC = r.bound("dfs.namenode.rpc-bind-host", self.ZKFC)
	}
	if err := cmp.Or(storageErr, errors.Join(rulesErr, r.err())); err != nil {
		return o, err
	}
	uri, err := journal.ParseURI(storage.JournalURI)
	o.Fleet.Servers, o.Fleet.Journal, o.Fleet.Credentials = uri.Members, uri.Name, bus.ReadWrite(storage.Journal.Secret).Over(storage.Journal.TLS)
	return o, err
}

func (r *reader) trash() namenode.TrashOptions {
	minutes := func(key string) time.Duration { return time.Duration(r.float(key, 0) * float64(time.Minute)) }
	o := namenode.TrashOptions{
		Interval: max(0, minutes("fs.trash.interval")), Period: minutes("fs.trash.checkpoint.interval"),
		Homes: r.text("dfs.user.home.dir.prefix", "/user"),
	}
	if o.Period <= 0 || o.Period > o.Interval {
		o.Period = o.Interval
	}
	return o
}

func (r *reader) protocols() clientrpc.Options {
	checksum := "CHECKSUM_" + r.choice("dfs.checksum.type", "CRC32C", "CRC32", "NULL")
	return clientrpc.Options{
		Defaults: clientrpc.Defaults{
			BlockSize:        r.size("dfs.blocksize", 128<<20, 1),
			Replication:      r.integer("dfs.replication", 3, 1),
			BytesPerChecksum: r.integer("dfs.bytes-per-checksum", 512, 1),
			Checksum:         wire.ChecksumType(wire.ChecksumType_value[checksum]),
			PacketSize:       r.integer("dfs.client-write-packet-size", 64<<10, 1),
			BufferSize:       r.integer("io.file.buffer.size", 4096, 1),
		},
		TokenLifetime: r.period("dfs.block.access.token.lifetime", token.DefaultLifetime, time.Minute),
		ListLimit:     r.integer("dfs.ls.limit", 1000, 1),
		EventLimit:    r.integer("dfs.namenode.inotify.max.events.per.rpc", 1000, 1),
		LogFolder:     r.text("hadoop.log.dir", cmp.Or(os.Getenv("HADOOP_LOG_DIR"), "${hadoop.tmp.dir}/logs")),
		Users:         r.Config.currentUsers,
	}
}
