package network

import (
	"net"
	"net/netip"
	"testing"
	"time"
)

// pair plugs in two machines, which exchange packets that hold one mark.
func pair(t *testing.T, n *Network) (send func(Path, byte), receive func(netip.Addr) byte) {
	ends := map[netip.Addr]net.Conn{}
	arrived := map[netip.Addr]chan byte{}
	for number := range 2 {
		near, far := net.Pipe()
		t.Cleanup(func() { _ = far.Close() })
		marks := make(chan byte, 8)
		ends[Address(number+1)], arrived[Address(number+1)] = far, marks
		n.plug(Address(number+1), near)
		go func() {
			for packet := make([]byte, mtu); ; marks <- packet[1] {
				if _, err := far.Read(packet); err != nil {
					return
				}
			}
		}()
	}
	return func(path Path, mark byte) {
		packet := append([]byte{0x45, mark, 15: 0}, path.To.AsSlice()...)
		// The runt is ignored, but is read only once the packet has been dealt with.
		for _, data := range [][]byte{packet, {0}} {
			if _, err := ends[path.From].Write(data); err != nil {
				t.Fatal(err)
			}
		}
	}, func(at netip.Addr) byte { return <-arrived[at] }
}

var there, back = Path{Address(1), Address(2)}, Path{Address(2), Address(1)}

func TestCutsAreOneWayAndOverlap(t *testing.T) {
	n := New()
	send, receive := pair(t, n)
	mendFirst, mendSecond := n.Cut([]Path{there}), n.Cut([]Path{there})
	send(there, 1)
	send(back, 2)
	mendFirst()
	send(there, 3)
	mendSecond()
	send(there, 4)
	if forth, returned := receive(there.To), receive(back.To); forth != 4 || returned != 2 {
		t.Errorf("the first packets to arrive are %d and %d, want 4 and 2", forth, returned)
	}
	if dropped := n.Intercepted([]Path{there, back}); dropped != 2 {
		t.Errorf("%d packets count as dropped, want 2", dropped)
	}
}

func TestADelayedPacketIsOvertaken(t *testing.T) {
	n := New()
	send, receive := pair(t, n)
	mend := n.Delay([]Path{there}, time.Hour)
	send(there, 1)
	mend()
	defer n.Delay([]Path{there}, time.Millisecond)()
	send(there, 2)
	if first := receive(there.To); first != 2 {
		t.Errorf("packet %d arrived first", first)
	}
}
