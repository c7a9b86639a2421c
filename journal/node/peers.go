package node

import (
	"time"

	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/internal/link"
	"github.com/tuskfs/tuskfs/journal/internal/protocol"
)

// peerIdleAfter ends the connection to an address that no log uses any more.
const peerIdleAfter = time.Minute

// A peer is the connection to another member, for copying segments.
type peer struct {
	link   *link.Link
	routes map[string]*link.Route // By log.
	used   time.Time
}

func (n *Node) route(address, log string) *link.Route {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.peers[address]
	if p == nil {
		p = &peer{link: link.Dial(address, bus.ReadWrite(n.options.Secret).Over(n.options.TLS), n.options.Logger), routes: map[string]*link.Route{}}
		n.peers[address] = p
	}
	p.used = n.options.Clock.Now()
	if p.routes[log] == nil {
		p.routes[log] = p.link.Route(log, func(reply *protocol.Reply) {
			if n.enter() {
				defer n.work.Done()
				n.send(n.host.PeerReplied(n.options.Clock.Now(), log, reply))
			}
		})
	}
	return p.routes[log]
}

func (n *Node) closeIdlePeers() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for address, p := range n.peers {
		if n.options.Clock.Now().Sub(p.used) > peerIdleAfter {
			delete(n.peers, address)
			go link.Close(p.link)
		}
	}
}
