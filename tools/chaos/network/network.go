// Package network gives each of a campaign's machines a network namespace of its own, and carries their IP packets
// itself, so that it can drop or delay those of any path. Nothing reaches the real machine's network.
package network

import (
	"io"
	"net/netip"
	"sync"
	"time"
)

// Subnet holds every machine. It is reserved for benchmarks (RFC 2544).
var Subnet = netip.MustParsePrefix("198.18.0.0/24")

const (
	// mtu is large, so that a write is seldom more than one packet.
	mtu = 65000
	// maxDelayed is how many packets one slow path holds. It drops the rest, as a router would.
	maxDelayed = 4096
)

// Address returns that of the machine with the given number, from 1.
func Address(number int) netip.Addr {
	octets := Subnet.Addr().As4()
	octets[3] = byte(number)
	return netip.AddrFrom4(octets)
}

// Path is one direction between two machines.
type Path struct{ From, To netip.Addr }

// Network is the switch between machines. It is safe for concurrent use.
type Network struct {
	mu    sync.Mutex
	ports map[netip.Addr]io.Writer
	cuts  map[Path]int
	slow  map[Path]*slowPath
	met   map[Path]int // Packets dropped or delayed.
}

// New returns a network without machines.
func New() *Network {
	return &Network{ports: map[netip.Addr]io.Writer{}, cuts: map[Path]int{}, slow: map[Path]*slowPath{}, met: map[Path]int{}}
}

// Cut drops the packets of the paths until mend is called. Cuts may overlap.
func (n *Network) Cut(paths []Path) (mend func()) {
	add := func(count int) {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, path := range paths {
			n.cuts[path] += count
		}
	}
	add(1)
	return func() { add(-1) }
}

// Intercepted counts the packets of the paths that have been dropped or delayed so far.
func (n *Network) Intercepted(paths []Path) (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, path := range paths {
		count += n.met[path]
	}
	return count
}

type slowPath struct {
	delay   time.Duration
	packets chan delayed
}

type delayed struct {
	due    time.Time
	packet []byte
}

// Delay holds back the packets of the paths until mend is called. A path that is slow already keeps its delay.
func (n *Network) Delay(paths []Path, delay time.Duration) (mend func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var slowed []Path
	for _, path := range paths {
		if n.slow[path] != nil {
			continue
		}
		slow := &slowPath{delay, make(chan delayed, maxDelayed)}
		n.slow[path], slowed = slow, append(slowed, path)
		go func() {
			for next := range slow.packets {
				time.Sleep(time.Until(next.due))
				n.deliver(path.To, next.packet)
			}
		}()
	}
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, path := range slowed {
			close(n.slow[path].packets)
			delete(n.slow, path)
		}
	}
}

// plug carries a machine's packets until its port is closed.
func (n *Network) plug(address netip.Addr, port io.ReadWriter) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ports[address] = port
	go func() {
		const headerBytes, version = 20, 4
		buffer := make([]byte, mtu)
		for {
			size, err := port.Read(buffer)
			if err != nil {
				return
			}
			if size < headerBytes || buffer[0]>>4 != version {
				continue
			}
			path := Path{address, netip.AddrFrom4([4]byte(buffer[16:headerBytes]))}
			if !n.intercept(path, buffer[:size]) {
				n.deliver(path.To, buffer[:size])
			}
		}
	}()
}

func (n *Network) intercept(path Path, packet []byte) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	cut, slow := n.cuts[path] > 0, n.slow[path]
	if !cut && slow == nil {
		return false
	}
	if n.met[path]++; cut {
		return true
	}
	select {
	case slow.packets <- delayed{time.Now().Add(slow.delay), append([]byte(nil), packet...)}:
	default:
	}
	return true
}

func (n *Network) deliver(to netip.Addr, packet []byte) {
	n.mu.Lock()
	port := n.ports[to]
	n.mu.Unlock()
	if port != nil {
		_, _ = port.Write(packet) // A machine that is off loses it.
	}
}
