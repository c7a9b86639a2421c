// Package latency finds the slow ones among a DataNode's disks, or among its peers.
package latency

import (
	"slices"
	"sync"
	"time"
)

const (
	// Window is how long a sample counts in full. It counts for one more window, and is then forgotten.
	Window = 5 * time.Minute
	// MinSamples is how many samples it takes to be judged, or to be compared with.
	MinSamples = 10
	// Floor is the mean below which nothing is slow.
	Floor = 20 * time.Millisecond
	// Factor is how many times the others' median a mean must be to be slow.
	Factor = 3
)

type total struct {
	sum   time.Duration
	count int64
}

// A Tracker keeps mean latencies by key. The zero value is ready, and safe for concurrent use.
type Tracker[K comparable] struct {
	mu                sync.Mutex
	current, previous map[K]total
	since             time.Time
}

// Observe adds a sample.
func (t *Tracker[K]) Observe(key K, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == nil {
		t.current = map[K]total{}
	}
	t.current[key] = total{t.current[key].sum + took, t.current[key].count + 1}
}

// Slow lists the keys whose mean stands out from the others', or is above limit. Samples age only as it is called.
func (t *Tracker[K]) Slow(now time.Time, limit time.Duration) (slow []K) {
	means := t.means(now)
	sorted := make([]time.Duration, 0, len(means))
	for _, mean := range means {
		sorted = append(sorted, mean)
	}
	slices.Sort(sorted)
	for key, mean := range means {
		if mean > limit || mean > Floor && mean > Factor*sorted[(len(sorted)-1)/2] {
			slow = append(slow, key)
		}
	}
	return slow
}

func (t *Tracker[K]) means(now time.Time) map[K]time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.since) >= Window {
		t.current, t.previous, t.since = nil, t.current, now
	}
	means := map[K]time.Duration{}
	for _, window := range []map[K]total{t.current, t.previous} {
		for key := range window {
			if count := t.current[key].count + t.previous[key].count; count >= MinSamples {
				means[key] = (t.current[key].sum + t.previous[key].sum) / time.Duration(count)
			}
		}
	}
	return means
}
