package fault

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tuskfs/tuskfs/tools/chaos/cluster"
	"github.com/tuskfs/tuskfs/tools/chaos/network"
	"github.com/tuskfs/tuskfs/tools/internal/layout"
)

// group is some machines, under a name for the log.
type group struct {
	name    string
	members []netip.Addr
}

func (g group) pathsTo(other group) (paths []network.Path) {
	for _, from := range g.members {
		for _, to := range other.members {
			paths = append(paths, network.Path{From: from, To: to})
		}
	}
	return paths
}

func (g group) pathsWith(other group) []network.Path {
	return slices.Concat(g.pathsTo(other), other.pathsTo(g))
}

func groupOf(nodes ...*cluster.Node) (g group) {
	for i, node := range nodes {
		if g.members = append(g.members, node.Address); i > 0 {
			g.name += ","
		}
		g.name += node.Name
	}
	return g
}

// peers chooses whom the victim loses. Losing only some is the harder case: the others still take it for well.
func (t *trial) peers() group {
	return oneOf(t.random,
		group{"everybody", t.cluster.Addresses()},
		group{"everybody", t.cluster.Addresses()},
		groupOf(t.cluster.Nodes(cluster.Kinds...)...).named("every daemon"),
		groupOf(t.cluster.Nodes(layout.JournalNode)...),
		groupOf(t.cluster.Nodes(oneOf(t.random, layout.NameNode, layout.DataNode))...),
		t.half(),
	)
}

func (g group) named(name string) group { return group{name, g.members} }

func (t *trial) half() group {
	return groupOf(slices.DeleteFunc(t.cluster.Nodes(cluster.Kinds...), func(*cluster.Node) bool { return t.random.IntN(2) == 0 })...)
}

func (t *trial) disturb(paths []network.Path, how func([]network.Path) (mend func()), format string, details ...any) {
	before := t.cluster.Network.Intercepted(paths)
	defer how(paths)()
	t.hold(format, details...)
	t.missed = t.cluster.Network.Intercepted(paths) == before
}

func partition(t *trial) error {
	peers := t.peers()
	t.disturb(groupOf(t.victim).pathsWith(peers), t.cluster.Network.Cut, "from %s", peers.name)
	return nil
}

func oneWay(t *trial) error {
	from, to := groupOf(t.victim), t.peers()
	if t.random.IntN(2) == 0 {
		from, to = to, from
	}
	t.disturb(from.pathsTo(to), t.cluster.Network.Cut, "from %s to %s", from.name, to.name)
	return nil
}

// split leaves the clients in reach of both sides.
func split(t *trial) error {
	side, rest := t.half(), groupOf(t.cluster.Nodes(cluster.Kinds...)...)
	rest.members = slices.DeleteFunc(rest.members, func(a netip.Addr) bool { return slices.Contains(side.members, a) })
	t.disturb(side.pathsWith(rest), t.cluster.Network.Cut, "%s from the rest", side.name)
	return nil
}

func delay(t *trial) error {
	peers, by := t.peers(), oneOf(t.random, 10*time.Millisecond, 100*time.Millisecond, 400*time.Millisecond, 1200*time.Millisecond)
	slow := func(paths []network.Path) func() { return t.cluster.Network.Delay(paths, by) }
	t.disturb(groupOf(t.victim).pathsWith(peers), slow, "by %v each way, with %s", by, peers.name)
	return nil
}
