package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	journalScheme = "qjournal://"
	innerLog      = "namenode" // The log's name in a lone NameNode's inner journal.

	defaultRPCAddress     = "127.0.0.1:8020"
	defaultHTTPAddress    = "127.0.0.1:9870"
	defaultHTTPSAddress   = "127.0.0.1:9871"
	defaultZKFCPort       = 8019
	defaultJournalAddress = "127.0.0.1:8485"

	keyDefaultFS    = "fs.defaultFS"
	keyRPCAddress   = "dfs.namenode.rpc-address"
	keyHTTPAddress  = "dfs.namenode.http-address"
	keyHTTPSAddress = "dfs.namenode.https-address"
	keyNameNodeID   = "dfs.ha.namenode.id"
	keySharedEdits  = "dfs.namenode.shared.edits.dir"
	keyEditsDirs    = "dfs.namenode.edits.dir"

	lookupTimeout = 5 * time.Second
)

// NameNodeAddress says where one NameNode is reached.
type NameNodeAddress struct {
	ID   string // Empty without high availability.
	RPC  string
	HTTP string // Where HTTPClient calls it: the HTTPS address, if that is served.
	ZKFC string // Where stock `haadmin -failover` calls.
}

// DefaultFS returns the file system of paths that name none. Unset, it is that of a default `tuskfs up`.
func (c *Config) DefaultFS() (*url.URL, error) {
	r := c.read()
	uri := r.defaultFS()
	return uri, r.err()
}

func (r *reader) defaultFS() *url.URL {
	text := r.text(keyDefaultFS, "hdfs://"+defaultRPCAddress)
	if text == "local" {
		text = "file:///"
	} else if !strings.Contains(text, "/") {
		text = "hdfs://" + text
	}
	uri, err := url.Parse(text)
	if err != nil || uri.Scheme == "" || (uri.Scheme == "hdfs" && uri.Host == "") {
		r.reject(keyDefaultFS, "%q: want hdfs://HOST:PORT or hdfs://NAMESERVICE", text)
		return &url.URL{Scheme: "hdfs", Host: defaultRPCAddress}
	}
	return uri
}

// nameservice returns the one that this process belongs to, or "" if none is configured.
func (r *reader) nameservice() string {
	if id := r.text("dfs.nameservice.id", ""); id != "" {
		return id
	}
	all := r.list("dfs.internal.nameservices", r.text("dfs.nameservices", ""))
	if len(all) == 0 {
		return ""
	}
	if host := r.defaultFS().Host; slices.Contains(all, host) {
		return host
	}
	if len(all) > 1 {
		r.reject("dfs.nameservice.id", "set it to one of %s", strings.Join(all, ", "))
	}
	return all[0]
}

// scoped returns c with keys suffixed by the nameservice, and by the NameNode's id, winning over bare ones.
func (c *Config) scoped(nameservice, id string) *Config {
	scoped := *c
	scoped.suffixes = nil
	if nameservice != "" && id != "" {
		scoped.suffixes = append(scoped.suffixes, "."+nameservice+"."+id)
	}
	if nameservice != "" {
		scoped.suffixes = append(scoped.suffixes, "."+nameservice)
	}
	return &scoped
}

// NameNodeAddresses returns the NameNodes behind the authority of an hdfs:// URI, which is a nameservice or HOST[:PORT].
// An empty authority stands for this process's own nameservice, else for the default file system.
func (c *Config) NameNodeAddresses(authority string) ([]NameNodeAddress, error) {
	r := c.read()
	nodes := r.nameNodes(authority)
	return nodes, r.err()
}

func (r *reader) nameNodes(authority string) []NameNodeAddress {
	nameservice := authority
	if authority == "" {
		nameservice = r.nameservice()
	}
	var nodes []NameNodeAddress
	for _, id := range r.list("dfs.ha.namenodes."+nameservice, "") {
		if key := keyRPCAddress + "." + nameservice + "." + id; r.given(key) == "" {
			r.reject(key, "not set, though dfs.ha.namenodes.%s lists %s", nameservice, id)
		}
		nodes = append(nodes, r.nameNode(nameservice, id, ""))
	}
	switch {
	case len(nodes) > 0:
		return nodes
	case authority == "" || r.given(keyRPCAddress+"."+nameservice) != "":
		return []NameNodeAddress{r.nameNode(nameservice, "", "")}
	}
	address, err := parseAddress(authority, portOf(defaultRPCAddress))
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("NameNode address %q: %w", authority, err))
	}
	return []NameNodeAddress{r.nameNode("", "", address)}
}

// nameNode reads one NameNode's addresses. The RPC address comes from the settings unless rpc is given.
func (r *reader) nameNode(nameservice, id, rpc string) NameNodeAddress {
	own := r.scoped(nameservice, id).read()
	if rpc == "" {
		rpc = own.rpcAddress()
	}
	web := r.web(own.address(keyHTTPAddress, withHost(defaultHTTPAddress, hostOf(rpc))), own.address(keyHTTPSAddress, withHost(defaultHTTPSAddress, hostOf(rpc))))
	node := NameNodeAddress{
		ID:   id,
		RPC:  rpc,
		HTTP: reachable(cmp.Or(web.HTTPS, web.HTTP), rpc),
		ZKFC: net.JoinHostPort(hostOf(rpc), fmt.Sprint(own.integer("dfs.ha.zkfc.port", defaultZKFCPort, 0))),
	}
	r.errs = append(r.errs, own.errs...)
	return node
}

func (r *reader) rpcAddress() string {
	if r.given(keyRPCAddress) != "" {
		return r.address(keyRPCAddress, defaultRPCAddress)
	}
	uri := r.defaultFS()
	address, err := parseAddress(uri.Host, portOf(defaultRPCAddress))
	if err != nil || uri.Scheme != "hdfs" {
		r.reject(keyDefaultFS, "%s is not an HDFS address: want hdfs://HOST:PORT", uri)
		return defaultRPCAddress
	}
	return address
}

// reachable replaces a wildcard host, which one can listen on but not dial, by the host of another address.
func reachable(address, other string) string {
	if net.ParseIP(hostOf(address)).IsUnspecified() {
		return withHost(address, hostOf(other))
	}
	return address
}

// ForNameNode returns the settings as the NameNode on this host sees them: keys suffixed by its nameservice and id win.
// Without dfs.ha.namenode.id, it is the one whose RPC address is this host's.
func (c *Config) ForNameNode() (*Config, error) {
	r := c.read()
	nameservice, nodes, id := r.nameservice(), r.nameNodes(""), r.text(keyNameNodeID, "")
	if err := r.err(); err != nil {
		return nil, err
	}
	if nodes[0].ID == "" {
		return c.scoped(nameservice, ""), nil
	}
	nodes = slices.DeleteFunc(nodes, func(node NameNodeAddress) bool {
		return node.ID != id && (id != "" || !isLocal(hostOf(node.RPC)))
	})
	if len(nodes) != 1 {
		return nil, errors.New("cannot tell which NameNode this is: set " + keyNameNodeID + " to one of dfs.ha.namenodes." + nameservice)
	}
	return c.With(map[string]string{keyNameNodeID: nodes[0].ID}).scoped(nameservice, nodes[0].ID), nil
}

// self splits the nameservice into this NameNode and the others. The settings must come from ForNameNode.
func (r *reader) self() (self NameNodeAddress, peers []NameNodeAddress) {
	id := r.text(keyNameNodeID, "")
	for _, node := range r.nameNodes("") {
		if node.ID == id || node.ID == "" {
			self = node
		} else {
			peers = append(peers, node)
		}
	}
	return self, peers
}

func isLocal(host string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	// A host that does not resolve is somebody else's, and so is any host if we cannot list our own addresses.
	ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", host)
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && slices.ContainsFunc(ips, network.IP.Equal)
	})
}

// journalURI returns the qjournal:// address of the file system's log, whose members also carry the bus.
// If none is set, inner is true: the lone NameNode runs a one-member journal inside.
func (r *reader) journalURI() (uri string, inner bool) {
	nodes := r.nameNodes("")
	own := r.scoped(r.nameservice(), cmp.Or(r.text(keyNameNodeID, ""), nodes[0].ID)).read()
	defer func() { r.errs = append(r.errs, own.errs...) }()
	for _, key := range []string{keySharedEdits, keyEditsDirs} {
		for _, item := range own.list(key, "") {
			if strings.HasPrefix(item, journalScheme) {
				return item, false
			}
		}
	}
	if len(nodes) > 1 || own.given(keySharedEdits) != "" {
		r.reject(keySharedEdits, "want the address of the JournalNodes, such as qjournal://a:8485;b:8485;c:8485/name")
	}
	member := own.address("dfs.journalnode.rpc-address", withHost(defaultJournalAddress, hostOf(nodes[0].RPC)))
	return journalScheme + reachable(member, nodes[0].RPC) + "/" + innerLog, true
}
