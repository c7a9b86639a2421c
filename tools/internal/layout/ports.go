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

// ports hands out free loopback ports. It listens on the first port of each block that it uses, which keeps other clusters out.
type ports struct {
	claims    []net.Listener
	next, end int
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func (p *ports) take() (string, error) {
	for {
		if p.next == p.end {
			if err := p.claimBlock(); err != nil {
				return "", err
			}
		}
		address := loopback(p.next)
		p.next++
		if probe, err := net.Listen("tcp", address); err == nil {
			return address, probe.Close()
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
