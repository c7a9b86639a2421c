// Package share divides a limited resource among the hosts that call a daemon, so that no one of them can take it all.
package share

import (
	"fmt"
	"hash/maphash"
	"net/netip"
	"sync/atomic"
)

// counters is how many hosts are told apart. Hashing them needs no lock and nothing to forget; the price is that one
// host in so many is refused together with a greedy one.
const counters = 1024

// A Pool is an amount of something. One host may hold seven eighths of it.
type Pool struct {
	name  string
	size  int64
	seed  maphash.Seed
	used  atomic.Int64
	hosts [counters]atomic.Int64
}

// NewPool takes a name that follows the size in errors, such as "connections".
func NewPool(size int64, name string) *Pool {
	return &Pool{name: name, size: size, seed: maphash.MakeSeed()}
}

// Used is how much all hosts hold.
func (p *Pool) Used() int64 { return p.used.Load() }

// Of is a host's way to draw on the pool.
func (p *Pool) Of(host netip.Addr) Share {
	return Share{pool: p, held: &p.hosts[maphash.Comparable(p.seed, host.Unmap())%counters]}
}

// A Share draws on a pool for one host. The zero Share has no limit.
type Share struct {
	pool *Pool
	held *atomic.Int64
}

// Take refuses at once what is not to be had. What it grants must be given back.
func (s Share) Take(n int64) error {
	p := s.pool
	if p == nil {
		return nil
	}
	// The host is judged first, so that its refused attempts never show in the total that others are judged by.
	if most := p.size - p.size/8; s.held.Add(n) > most {
		s.held.Add(-n)
		return fmt.Errorf("one host may hold only %d of the %d %s", most, p.size, p.name)
	}
	if p.used.Add(n) > p.size {
		s.Give(n)
		return fmt.Errorf("there is no room within the limit of %d %s", p.size, p.name)
	}
	return nil
}

// Give returns what was taken.
func (s Share) Give(n int64) {
	if s.pool != nil {
		s.pool.used.Add(-n)
		s.held.Add(-n)
	}
}

// Plentiful tells whether three quarters of the pool are free, so that some may be taken for mere speed.
func (s Share) Plentiful() bool { return s.pool == nil || s.pool.Used() <= s.pool.size/4 }
