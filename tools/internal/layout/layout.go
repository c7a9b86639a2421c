// Package layout plans a cluster on one host: its daemons, their folders, ports and settings, and the order to start them in.
// It does not care whether a daemon is a process or a part of this one.
package layout

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/tuskfs/tuskfs/tools/config"
)

// Kind is a kind of daemon, and the start of each one's name: jn1, nn1, dn1 and so on.
type Kind string

const (
	JournalNode Kind = "jn"
	NameNode    Kind = "nn"
	DataNode    Kind = "dn"
)

// Observer is the NameNode that serves reads in a highly available cluster.
const Observer = "nn3"

// DefaultDataNodes is enough for three replicas.
const DefaultDataNodes = 3

const journalNodes = 3

// KindOf returns the kind of the named daemon.
func KindOf(name string) Kind { return Kind(strings.TrimRight(name, "0123456789")) }

// Name returns the name of a kind's daemon, counting from 1.
func (k Kind) Name(number int) string { return string(k) + strconv.Itoa(number) }

// Shape is what to build.
type Shape struct {
	Dir            string
	Port, HTTPPort int // The first NameNode's; 0 takes a free one.
	BasePort       int // Where the other ports start, as fixedPort says; 0 takes free ones.
	// Exposure lets clients on other hosts reach the NameNodes and DataNodes. The JournalNodes stay on loopback.
	Exposure  config.Exposure
	DataNodes int
	HA        bool
	Racks     []string // By DataNode.
	Settings  map[string]string
}

// Layout is a planned cluster. It holds its ports until Close.
type Layout struct {
	dir       string
	superuser string
	shared    *config.Config
	settings  map[string]string
	basePort  int
	exposure  config.Exposure

	mu      sync.Mutex
	ports   ports
	daemons map[Kind][]config.Endpoints
	racks   map[string]string
}

// New plans a cluster. It touches no file.
func New(shape Shape) (*Layout, error) {
	dir, err := filepath.Abs(shape.Dir)
	if err != nil {
		return nil, err
	}
	l := &Layout{
		dir: dir, settings: shape.Settings, basePort: shape.BasePort, exposure: shape.Exposure,
		daemons: map[Kind][]config.Endpoints{}, racks: map[string]string{},
	}
	counts := map[Kind]int{JournalNode: journalNodes, NameNode: 1, DataNode: shape.DataNodes}
	if shape.HA {
		counts[NameNode] = 3
	}
	for kind, count := range counts {
		for range count {
			if _, err := l.add(kind); err != nil {
				return nil, errors.Join(err, l.Close())
			}
		}
	}
	for i, rack := range shape.Racks {
		l.racks[DataNode.Name(i+1)] = rack
	}
	first := &l.daemons[NameNode][0]
	if shape.Port != 0 {
		first.RPC = l.address(NameNode, shape.Port)
	}
	if shape.HTTPPort != 0 {
		first.HTTP = l.address(NameNode, shape.HTTPPort)
	}
	l.shared = config.New(config.LocalCluster(l.daemons[JournalNode], l.daemons[NameNode], shape.DataNodes))
	c, err := NewClient(l.Config())
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.superuser = c.User()
	return l, c.Close()
}

func (l *Layout) add(kind Kind) (string, error) {
	number := len(l.daemons[kind]) + 1
	node := config.Endpoints{Name: kind.Name(number)}
	for i, address := range []*string{&node.RPC, &node.HTTP, &node.Data} {
		port := fixedPort(l.basePort, kind, number) + i
		if l.basePort == 0 {
			var err error
			if port, err = l.ports.take(); err != nil {
				return "", err
			}
		}
		*address = l.address(kind, port)
	}
	l.daemons[kind] = append(l.daemons[kind], node)
	return node.Name, nil
}

func (l *Layout) address(kind Kind, port int) string {
	if kind == JournalNode || l.exposure.Host == "" {
		return loopback(port)
	}
	return net.JoinHostPort(l.exposure.Host, strconv.Itoa(port))
}

// AddDataNode plans one more DataNode, and returns its name. The rack may be empty.
func (l *Layout) AddDataNode(rack string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name, err := l.add(DataNode)
	l.racks[name] = rack
	return name, err
}

// Close gives up the ports.
func (l *Layout) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ports.release()
}

// Names returns the daemons of the given kinds, in order.
func (l *Layout) Names(kinds ...Kind) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var names []string
	for _, kind := range kinds {
		for _, node := range l.daemons[kind] {
			names = append(names, node.Name)
		}
	}
	return names
}

// Endpoints returns a daemon's addresses. It panics if there is none of that name.
func (l *Layout) Endpoints(name string) config.Endpoints {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, node := range l.daemons[KindOf(name)] {
		if node.Name == name {
			return node
		}
	}
	panic(fmt.Sprintf("the cluster has no daemon named %q", name))
}

// DataDir returns the folder where a daemon keeps its data.
func (l *Layout) DataDir(name string) string { return filepath.Join(l.dir, name) }

// ConfDir returns the folder for a client's site files.
func (l *Layout) ConfDir() string { return filepath.Join(l.dir, "conf") }

// Config returns a client's settings.
func (l *Layout) Config() *config.Config { return l.shared.With(l.settings) }

// URI returns the file system's hdfs:// address.
func (l *Layout) URI() string {
	if nameNodes := l.Names(NameNode); len(nameNodes) == 1 {
		return "hdfs://" + l.Endpoints(nameNodes[0]).RPC
	}
	return "hdfs://" + config.LocalNameservice
}

// DaemonConfig returns a daemon's settings.
func (l *Layout) DaemonConfig(name string) *config.Config {
	node, dir := l.Endpoints(name), l.DataDir(name)
	var own map[string]string
	switch KindOf(name) {
	case JournalNode:
		own = config.LocalJournalNode(node, dir)
	case NameNode:
		own = config.LocalNameNode(node, dir)
	case DataNode:
		l.mu.Lock()
		own = config.LocalDataNode(node, dir, l.racks[name])
		l.mu.Unlock()
	}
	if l.exposure.Bind != "" && KindOf(name) != JournalNode {
		maps.Copy(own, l.exposure.Settings(node))
	}
	return l.shared.With(own).With(l.settings)
}

// JournalURI returns the address of the named log on the JournalNodes.
func (l *Layout) JournalURI(log string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return config.JournalURI(l.daemons[JournalNode], log)
}
