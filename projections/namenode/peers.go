package namenode

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tuskfs/tuskfs/transfer/ipc"
	"github.com/tuskfs/tuskfs/transfer/wire"
)

const (
	// probeTimeout is how long a peer has to say that it is active.
	probeTimeout = 500 * time.Millisecond
	// cedeTimeout is how long a peer has to step aside.
	cedeTimeout = 5 * time.Second
)

// Peer is another NameNode of the same file system.
type Peer struct {
	RPC, ZKFC string
}

// peers asks the other NameNodes how they are. Safety never rests on their answers.
type peers struct {
	status, failover []*ipc.Client
	probes           singleflight.Group
}

func newPeers(addresses []Peer, user string) *peers {
	identity := ipc.NewIdentity(user, "")
	p := new(peers)
	for _, peer := range addresses {
		p.status = append(p.status, ipc.NewClient(peer.RPC, wire.HAServiceProtocol, identity))
		p.failover = append(p.failover, ipc.NewClient(peer.ZKFC, wire.ZKFCProtocol, identity))
	}
	return p
}

// probeForActive tells whether a peer is active right now. What was heard a moment ago would not do: the caller has
// often come here because that peer has just died.
func (p *peers) probeForActive() <-chan bool {
	found := make(chan bool, 1)
	go func() {
		answer, _, _ := p.probes.Do("", func() (any, error) { return p.any(isActive), nil })
		found <- answer == true
	}()
	return found
}

func isActive(status *wire.GetServiceStatusResponse) bool {
	return status.GetState() == wire.HAServiceState_ACTIVE
}

// any tells whether some peer's status is as wanted.
func (p *peers) any(wanted func(*wire.GetServiceStatusResponse) bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	answers := make(chan bool, len(p.status))
	for _, peer := range p.status {
		go func() {
			var status wire.GetServiceStatusResponse
			err := peer.Call(ctx, "getServiceStatus", new(wire.GetServiceStatusRequest), &status)
			if errors.Is(err, context.DeadlineExceeded) {
				peer.Disconnect()
			}
			answers <- err == nil && wanted(&status)
		}()
	}
	for range p.status {
		if <-answers {
			return true
		}
	}
	return false
}

// cede asks every peer to leave the election for a while. A peer that is down has left it already.
func (p *peers) cede(ctx context.Context, pause time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, cedeTimeout)
	defer cancel()
	request := wire.CedeActiveRequest_builder{MillisToCede: new(uint32(pause.Milliseconds()))}.Build()
	errs := make([]error, len(p.failover))
	var group sync.WaitGroup
	for i, peer := range p.failover {
		group.Go(func() { errs[i] = peer.Call(ctx, "cedeActive", request, new(wire.CedeActiveResponse)) })
	}
	group.Wait()
	return errors.Join(errs...)
}

func (p *peers) close() {
	for i := range p.status {
		_ = p.status[i].Close()
		_ = p.failover[i].Close()
	}
}
