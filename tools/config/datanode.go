package config

import (
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/blocks/store"
	"github.com/tuskfs/tuskfs/journal"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/transfer/datanode"
)

// DataNode returns a DataNode's options, without its disk, clock and log.
func (c *Config) DataNode() (datanode.Options, error) {
	r := c.read()
	text, _ := r.journalURI()
	uri, err := journal.ParseURI(text)
	r.errs = append(r.errs, err)
	secret := r.secret()
	o := datanode.Options{
		Bus:         uri.Members,
		Journal:     uri.Name,
		Credentials: bus.ReadWrite(secret).Over(r.busTLS()),
		Secret:      secret,
		Heartbeat:   r.period("dfs.heartbeat.interval", 3*time.Second, time.Second),

		Address:     r.address("dfs.datanode.address", "127.0.0.1:9866"),
		IPCAddress:  r.address("dfs.datanode.ipc.address", "127.0.0.1:9867"),
		Web:         r.web(r.address("dfs.datanode.http.address", "127.0.0.1:9864"), r.address("dfs.datanode.https.address", "127.0.0.1:9865")),
		Guard:       r.guard(),
		Advertise:   r.advertise(),
		UseHostname: r.boolean("dfs.datanode.use.datanode.hostname", false),
		Rack:        r.text("tuskfs.datanode.rack", ""),

		Volumes:         r.folders("dfs.datanode.data.dir", "file://${hadoop.tmp.dir}/dfs/data"),
		Reserved:        r.size("dfs.datanode.du.reserved", 0, 0),
		Balance:         r.balance(),
		BlockSize:       r.size("dfs.blocksize", datanode.DefaultBlockSize, 1),
		SkipSyncOnClose: !r.boolean("dfs.datanode.synconclose", true),
		CacheWrites:     !r.boolean("tuskfs.datanode.direct.writes", true),

		MaxTransfers: r.integer("dfs.datanode.max.transfer.threads", datanode.DefaultMaxTransfers, 1),
		Timeout:      r.socketTimeout("dfs.client.socket-timeout", datanode.DefaultTimeout),
		WriteTimeout: r.socketTimeout("dfs.datanode.socket.write.timeout", datanode.DefaultWriteTimeout),
		KeepAlive:    r.period("dfs.datanode.socket.reuse.keepalive", datanode.DefaultKeepAlive, time.Millisecond),
		SlowIO:       r.period("dfs.datanode.slow.io.warning.threshold.ms", datanode.DefaultSlowIO, time.Millisecond),

		ScanPeriod: r.duration("dfs.datanode.scan.period.hours", datanode.DefaultScanPeriod, time.Hour),
		ScanRate:   r.size("dfs.block.scanner.volume.bytes.per.second", datanode.DefaultScanRate, 0),
	}
	if o.ScanRate == 0 {
		o.ScanPeriod = -1
	}
	const keyTolerated = "dfs.datanode.failed.volumes.tolerated"
	if o.FailuresTolerated = r.integer(keyTolerated, 0, -1); o.FailuresTolerated < 0 {
		o.FailuresTolerated = len(o.Volumes) - 1
	} else if o.FailuresTolerated > 0 && o.FailuresTolerated >= len(o.Volumes) {
		r.reject(keyTolerated, "%d: want fewer than the %d volumes, or -1 for all but one", o.FailuresTolerated, len(o.Volumes))
	}
	return o, r.err()
}

// socketTimeout reads milliseconds, where 0 means that there is no limit.
func (r *reader) socketTimeout(key string, fallback time.Duration) time.Duration {
	const forever = 365 * 24 * time.Hour
	if timeout := r.duration(key, fallback, time.Millisecond); timeout > 0 {
		return timeout
	}
	return forever
}

func (r *reader) advertise() datanode.Advertise {
	port := func(key string) uint16 {
		value := r.integer(key, 0, 0)
		if value > math.MaxUint16 {
			r.reject(key, "%d: want a port", value)
		}
		return uint16(value)
	}
	return datanode.Advertise{
		IP: parsed(r, "tuskfs.datanode.advertised.ip", "", func(text string) (string, error) {
			ip, err := netip.ParseAddr(text)
			return ip.String(), err
		}),
		Hostname:     r.text("dfs.datanode.hostname", ""),
		TransferPort: port("tuskfs.datanode.advertised.port"),
		IPCPort:      port("tuskfs.datanode.advertised.ipc.port"),
		HTTPPort:     port("tuskfs.datanode.advertised.http.port"),
		HTTPSPort:    port("tuskfs.datanode.advertised.https.port"),
	}
}

func (r *reader) balance() *store.Balance {
	const (
		keyPolicy     = "dfs.datanode.fsdataset.volume.choosing.policy"
		keyThreshold  = "dfs.datanode.available-space-volume-choosing-policy.balanced-space-threshold"
		keyPreference = "dfs.datanode.available-space-volume-choosing-policy.balanced-space-preference-fraction"
		roundRobin    = "RoundRobinVolumeChoosingPolicy"
		bySpace       = "AvailableSpaceVolumeChoosingPolicy"
	)
	class := r.text(keyPolicy, roundRobin)
	if name := class[strings.LastIndexByte(class, '.')+1:]; name != bySpace {
		if name != roundRobin {
			r.reject(keyPolicy, "%q is unsupported: want %s or %s", class, roundRobin, bySpace)
		}
		return nil
	}
	balance := &store.Balance{Threshold: r.size(keyThreshold, 10<<30, 0), Preference: r.float(keyPreference, 0.75)}
	if balance.Preference < 0 || balance.Preference > 1 {
		r.reject(keyPreference, "%v: want a number from 0 to 1", balance.Preference)
	}
	return balance
}
