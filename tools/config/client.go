package config

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tuskfs/tuskfs/transfer/client"
)

// Client returns the options of a client for the authority of an hdfs:// URI. An empty one stands for the default file system.
func (c *Config) Client(authority string) (client.Options, error) {
	r := c.read()
	if uri := r.defaultFS(); authority == "" && uri.Scheme == "hdfs" {
		authority = uri.Host
	}
	const replace = "dfs.client.block.write.replace-datanode-on-failure."
	options := client.Options{
		Umask:               new(parsed(r, "fs.permissions.umask-mode", 0o022, parseUmask)),
		ObserverReads:       strings.Contains(r.text("dfs.client.failover.proxy.provider."+authority, ""), "ObserverReadProxyProvider"),
		CallTimeout:         max(r.duration("ipc.client.rpc-timeout.ms", 0, time.Millisecond), 0),
		BlockSize:           r.size("dfs.blocksize", 0, 1),
		Replication:         r.integer("dfs.replication", 0, 1),
		BytesPerChecksum:    r.integer("dfs.bytes-per-checksum", 0, 1),
		PacketSize:          r.integer("dfs.client-write-packet-size", 0, 1),
		Checksum:            client.ChecksumType(r.choice("dfs.checksum.type", "", "CRC32C", "CRC32", "NULL")),
		Window:              r.integer("dfs.client.write.max-packets-in-flight", 0, 1),
		BestEffort:          r.boolean(replace+"best-effort", false),
		SocketTimeout:       max(r.duration("dfs.client.socket-timeout", 0, time.Millisecond), 0),
		UseDataNodeHostname: r.boolean("dfs.client.use.datanode.hostname", false),
		LeaseRenewal: min(time.Minute, r.period("tuskfs.namenode.lease-soft-limit-sec", time.Minute, time.Second),
			r.period("dfs.namenode.lease-hard-limit-sec", time.Minute, time.Second)) / 3,
	}
	for _, node := range r.nameNodes(authority) {
		options.NameNodes = append(options.NameNodes, node.RPC)
	}
	// To Hadoop, a period of 0 means before every read.
	if period := r.duration("dfs.client.failover.observer.auto-msync-period."+authority, -1, time.Millisecond); period >= 0 {
		options.MsyncPeriod = cmp.Or(period, time.Nanosecond)
	}
	switch policy := r.choice(replace+"policy", "DEFAULT", "NEVER", "ALWAYS", "DISABLE"); {
	case !r.boolean(replace+"enable", true) || policy == "NEVER" || policy == "DISABLE":
		options.Replace = client.ReplaceNever
	case policy == "ALWAYS":
		options.Replace = client.ReplaceAlways
	}
	return options, r.err()
}

var (
	octalUmask  = regexp.MustCompile(`^\+?0*([0-7]{3})$`)
	umaskClause = regexp.MustCompile(`^\s*([ugoa]*)([+=-])([rwx]*)\s*$`)
)

// parseUmask reads the bits to take away in octal, or those to allow in symbols. There the last clause on a class wins.
func parseUmask(text string) (client.Perm, error) {
	if octal := octalUmask.FindStringSubmatch(text); octal != nil {
		mask, err := strconv.ParseUint(octal[1], 8, 9)
		return client.Perm(mask), err
	}
	mask := client.Perm(0o777)
	for clause := range strings.SplitSeq(text, ",") {
		parts := umaskClause.FindStringSubmatch(clause)
		if parts == nil {
			return 0, errors.New("want a umask such as 022 or u=rwx,g=rx,o=")
		}
		classes := cmp.Or(bitsOf(parts[1], "ugo", 0o700, 0o070, 0o007), 0o777)
		mask |= classes
		if parts[2] != "-" {
			mask &^= classes & bitsOf(parts[3], "rwx", 0o444, 0o222, 0o111)
		}
	}
	return mask, nil
}

// bitsOf joins the bits of those letters that text has.
func bitsOf(text, letters string, bits ...client.Perm) (joined client.Perm) {
	for i, letter := range letters {
		if strings.ContainsRune(text, letter) {
			joined |= bits[i]
		}
	}
	return joined
}
