package config

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// LocalNameservice names a cluster on one host: its log and, with several NameNodes, its URI.
const LocalNameservice = "tuskfs"

const keyDataNodeHostname = "dfs.datanode.hostname"

// Endpoints are the addresses of one daemon. HTTP speaks HTTPS under that policy.
// Data is a DataNode's transfer port, or a NameNode's failover port.
type Endpoints struct {
	Name            string
	RPC, HTTP, Data string
}

// JournalURI returns the address of a log on the given JournalNodes.
func JournalURI(journalNodes []Endpoints, log string) string {
	var members []string
	for _, node := range journalNodes {
		members = append(members, node.RPC)
	}
	return journalScheme + strings.Join(members, ";") + "/" + log
}

// LocalCluster returns the settings that the clients and daemons of a cluster on one host share.
func LocalCluster(journalNodes, nameNodes []Endpoints, dataNodes int) map[string]string {
	journal := JournalURI(journalNodes, LocalNameservice)
	settings := map[string]string{
		"dfs.replication": localReplication(dataNodes),
		// Every DataNode starts with the NameNode, so there are no stragglers to wait for.
		"dfs.namenode.safemode.extension": "0",
		// They also share one host's load.
		"dfs.namenode.redundancy.considerLoad": "false",
	}
	if len(nameNodes) == 1 {
		settings[keyDefaultFS] = "hdfs://" + nameNodes[0].RPC
		settings[keyHTTPAddress], settings[keyHTTPSAddress] = nameNodes[0].HTTP, nameNodes[0].HTTP
		settings[keyEditsDirs] = journal
		return settings
	}
	var ids []string
	for _, node := range nameNodes {
		suffix := "." + LocalNameservice + "." + node.Name
		settings[keyRPCAddress+suffix] = node.RPC
		settings[keyHTTPAddress+suffix], settings[keyHTTPSAddress+suffix] = node.HTTP, node.HTTP
		settings["dfs.ha.zkfc.port"+suffix] = portOf(node.Data)
		ids = append(ids, node.Name)
	}
	maps.Copy(settings, map[string]string{
		keyDefaultFS:                           "hdfs://" + LocalNameservice,
		keyHTTPAddress:                         nameNodes[0].HTTP, // For WebHDFS clients that know one address.
		keySharedEdits:                         journal,
		"dfs.nameservices":                     LocalNameservice,
		"dfs.ha.namenodes." + LocalNameservice: strings.Join(ids, ","),
		"dfs.ha.automatic-failover.enabled":    "true",
		"dfs.ha.fencing.methods":               "shell(true)", // Stock haadmin insists on one; the journal's epochs do the fencing.

		"dfs.client.failover.proxy.provider." + LocalNameservice: "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
	})
	return settings
}

// LocalJournalNode returns the settings of one JournalNode alone.
func LocalJournalNode(node Endpoints, dir string) map[string]string {
	return map[string]string{
		"dfs.journalnode.edits.dir":     folderURI(dir),
		"dfs.journalnode.rpc-address":   node.RPC,
		"dfs.journalnode.http-address":  node.HTTP,
		"dfs.journalnode.https-address": node.HTTP,
	}
}

// LocalNameNode returns the settings of one NameNode alone.
func LocalNameNode(node Endpoints, dir string) map[string]string {
	return map[string]string{"dfs.namenode.name.dir": folderURI(dir), keyNameNodeID: node.Name}
}

// LocalDataNode returns the settings of one DataNode alone. The rack may be empty.
func LocalDataNode(node Endpoints, dir, rack string) map[string]string {
	settings := map[string]string{
		"dfs.datanode.data.dir":      folderURI(dir),
		"dfs.datanode.address":       node.Data,
		"dfs.datanode.ipc.address":   node.RPC,
		"dfs.datanode.http.address":  node.HTTP,
		"dfs.datanode.https.address": node.HTTP,
		keyDataNodeHostname:          "localhost",
	}
	if rack != "" {
		settings["tuskfs.datanode.rack"] = rack
	}
	return settings
}

// CheckLocal refuses the settings that a cluster on one host must choose for itself: its daemons' folders and addresses.
func CheckLocal(settings map[string]string) error {
	planned := slices.Concat(
		[]string{keyDefaultFS, keyRPCAddress, keyHTTPAddress, keyHTTPSAddress, keyEditsDirs, keySharedEdits, "dfs.nameservices", "dfs.ha.namenodes"},
		slices.Collect(maps.Keys(LocalJournalNode(Endpoints{}, ""))),
		slices.Collect(maps.Keys(LocalNameNode(Endpoints{}, ""))),
		slices.Collect(maps.Keys(LocalDataNode(Endpoints{}, "", ""))),
		slices.Collect(maps.Keys(Exposure{}.Settings(Endpoints{}))))
	if New(settings).read().httpPolicy() == httpAndHTTPS {
		return fmt.Errorf("setting %s: a cluster in one process has one web port for each daemon: want %s or %s", keyHTTPPolicy, httpOnly, httpsOnly)
	}
	for key := range settings {
		bare, _, _ := strings.Cut(canonical(key), "."+LocalNameservice)
		if bare != keyDataNodeHostname && slices.Contains(planned, bare) {
			return fmt.Errorf("setting %s: a cluster in one process chooses its own folders and addresses", key)
		}
	}
	return nil
}

// SecretFile returns the setting that takes the secret from path.
func SecretFile(path string) map[string]string {
	return map[string]string{keySecretFile: folderURI(path)}
}

// folderURI spells an absolute path so that no comma or variable in it means anything to a reader.
func folderURI(path string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return strings.ReplaceAll(uri.String(), ",", "%2C")
}
