package layout

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Daemons must know each other's ports before they listen, and keep them over a restart, so port 0 will not do.
// These ports lie below those that any system hands to outgoing connections.
const (
	firstPort     = 10240
	portsPerBlock = 32
	portBlocks    = 300
)

const portsPerDaemon = 3

// fixedPort is the first of a daemon's ports: RPC, HTTP, and data or failover. Each kind starts on a round number.
func fixedPort(base int, kind Kind, number int) int {
	return base + map[Kind]int{JournalNode: 0, NameNode: 10, DataNode: 20}[kind] + (number-1)*portsPerDaemon
}

// LastPort is the highest that a cluster with this Shape.BasePort uses.
func LastPort(base, dataNodes int) int { return fixedPort(base, DataNode, dataNodes+1) - 1 }

// ports hands out free loopback ports. It listens on the first port of each block that it uses, which keeps other clusters out.
type ports struct {
	claims    []net.Listener
	next, end int
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func (p *ports) take() (int, error) {
	for {
		if p.next == p.end {
			if err := p.claimBlock(); err != nil {
				return 0, err
			}
		}
		port := p.next
		p.next++
		if probe, err := net.Listen("tcp", loopback(port)); err == nil {
			return port, probe.Close()
		}
	}
}

func (p *ports) claimBlock() (err error) {
	for _, block := range rand.Perm(portBlocks) {
		first := firstPort + block*portsPerBlock
		var claim net.Listener
		if claim, err = net.Listen("tcp", loopback(first)); err == nil {
			p.claims, p.next, p.end = append(p.claims, claim), first+1, first+portsPerBlock
			return nil
		}
	}
	return fmt.Errorf("no free ports from %d to %d: %w", firstPort, firstPort+portBlocks*portsPerBlock, err)
}

func (p *ports) release() error {
	var errs []error
	for _, claim := range p.claims {
		errs = append(errs, claim.Close())
	}
	p.claims = nil
	return errors.Join(errs...)
}
