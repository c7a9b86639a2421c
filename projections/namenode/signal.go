package namenode

import "sync"

// signal wakes all who wait for something to change. Raising it costs little while nobody waits.
type signal struct {
	mu     sync.Mutex
	raised chan struct{}
}

// next is closed by the next raise. Take it before looking at what it guards.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised == nil {
		s.raised = make(chan struct{})
	}
	return s.raised
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}
