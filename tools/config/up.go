package config

import (
	"cmp"
	"strconv"
	"strings"
)

// Exposure says how other hosts reach a cluster on one host. The zero value keeps it on loopback.
type Exposure struct {
	Bind     string // The IP address to listen on.
	Host, IP string // The name to give out, and the address that it stands for.
}

// Settings returns what to lay over those of a NameNode or a DataNode whose endpoints are at Host.
func (e Exposure) Settings(node Endpoints) map[string]string {
	return map[string]string{
		"dfs.namenode.rpc-bind-host":    e.Bind,
		"dfs.namenode.http-bind-host":   e.Bind,
		"dfs.namenode.https-bind-host":  e.Bind,
		"dfs.datanode.https.address":    withHost(node.HTTP, e.Bind),
		"dfs.datanode.address":          withHost(node.Data, e.Bind),
		"dfs.datanode.ipc.address":      withHost(node.RPC, e.Bind),
		"dfs.datanode.http.address":     withHost(node.HTTP, e.Bind),
		"tuskfs.datanode.advertised.ip": e.IP,
		keyDataNodeHostname:             e.Host,
	}
}

// WriteNeeds returns what a write with the default block size and replication needs: so many DataNodes with so many bytes
// free. It fails if the settings refuse every such write.
func (c *Config) WriteNeeds(dataNodes int) (replicas int, bytes int64, err error) {
	rules, err := c.Namespace()
	if err != nil {
		return 0, 0, err
	}
	r := c.With(map[string]string{"dfs.replication": cmp.Or(c.read().given("dfs.replication"), localReplication(dataNodes))}).read()
	const refused = ", so every write would fail"
	file := r.protocols().Defaults
	switch {
	case file.BlockSize < rules.MinBlockSize:
		r.reject("dfs.blocksize", "it is below dfs.namenode.fs-limits.min-block-size, which is %d"+refused, rules.MinBlockSize)
	case file.BlockSize%int64(file.BytesPerChecksum) != 0:
		r.reject("dfs.blocksize", "it is no multiple of dfs.bytes-per-checksum, which is %d"+refused, file.BytesPerChecksum)
	case rules.MinReplication > dataNodes:
		r.reject("dfs.namenode.replication.min", "it is above the number of DataNodes, which is %d"+refused, dataNodes)
	case file.Replication < rules.MinReplication || file.Replication > rules.MaxReplication:
		r.reject("dfs.replication", "it is %d, and only %d to %d are allowed"+refused, file.Replication, rules.MinReplication, rules.MaxReplication)
	}
	return rules.MinReplication, file.BlockSize, r.err()
}

func localReplication(dataNodes int) string { return strconv.Itoa(min(max(dataNodes, 1), 3)) }

// Trusting returns the setting that lets these networks connect.
func Trusting(networks []string) map[string]string {
	return map[string]string{keyTrusted: strings.Join(networks, ",")}
}
