package layout

import (
	"net"
	"testing"
)

func TestClustersNeverShareAPortOrTakeOneInUse(t *testing.T) {
	var clusters [3]ports
	taken := map[string]bool{}
	for i := range clusters {
		p := &clusters[i]
		defer func() { _ = p.release() }()
		if err := p.claimBlock(); err != nil {
			t.Fatal(err)
		}
		// If this fails, another program has the port, which serves as well.
		if stranger, err := net.Listen("tcp", loopback(p.next)); err == nil {
			defer stranger.Close()
		}
		taken[loopback(p.next)] = true
		for range 2 * portsPerBlock {
			port, err := p.take()
			address := loopback(port)
			if err != nil || taken[address] {
				t.Fatalf("got %s, %v", address, err)
			}
			taken[address] = true
		}
	}
}
