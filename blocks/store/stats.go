package store

import "github.com/tuskfs/tuskfs/journal/meter"

// Latencies time the writes to replicas, and their syncs.
func (s *Store) Latencies() (writes, syncs meter.Latency) {
	now := s.options.Clock.Now()
	return s.writes.Latency(now), s.syncs.Latency(now)
}

// Count is the number of replicas.
func (s *Store) Count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.replicas)
}
