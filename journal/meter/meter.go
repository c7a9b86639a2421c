// Package meter times a daemon's syncs and commits, in fixed memory.
package meter

import (
	"math"
	"math/bits"
	"sync"
	"time"
)

const (
	// Each doubling of the time has 1<<precision buckets, so a percentile is at most an eighth too high.
	precision = 3
	// The last bucket takes all that is longer than 1<<octaves microseconds, which is over two minutes.
	octaves = 27
	buckets = (octaves - precision + 1) << precision
	// minutes are kept: five whole ones and the one that is running.
	minutes = 6
)

// Timer is ready as its zero value, and safe for concurrent use.
type Timer struct {
	mu      sync.Mutex
	count   uint64
	sum     time.Duration
	minutes [minutes]minute
}

type minute struct {
	number int64
	counts [buckets]uint32
}

// Latency is what a Timer has seen.
type Latency struct {
	Count uint64        `json:"count"` // Since the start, as is Sum.
	Sum   time.Duration `json:"sum"`
	// Each window also holds the minute that is running.
	Minute      Percentiles `json:"minute"`
	FiveMinutes Percentiles `json:"fiveMinutes"`
}

// Percentiles are zero for a window in which nothing happened.
type Percentiles struct {
	Count uint64        `json:"count"`
	P50   time.Duration `json:"p50"`
	P75   time.Duration `json:"p75"`
	P90   time.Duration `json:"p90"`
	P95   time.Duration `json:"p95"`
	P99   time.Duration `json:"p99"`
}

func bucketOf(took time.Duration) int {
	micros := uint64(min(took.Microseconds(), 1<<octaves-1))
	shift := max(0, bits.Len64(micros)-precision-1)
	return shift<<precision + int(micros>>shift)
}

func upperBound(bucket int) time.Duration {
	shift := max(0, bucket>>precision-1)
	return time.Duration(bucket-shift<<precision+1) << shift * time.Microsecond
}

func minuteOf(t time.Time) int64 { return t.Truncate(time.Minute).Unix() / 60 }

// Observe adds something that has just ended.
func (t *Timer) Observe(began, ended time.Time) {
	took, number := max(0, ended.Sub(began)), minuteOf(ended)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count, t.sum = t.count+1, t.sum+took
	m := &t.minutes[(number%minutes+minutes)%minutes]
	if m.number != number {
		*m = minute{number: number}
	}
	m.counts[bucketOf(took)]++
}

// Latency sums up.
func (t *Timer) Latency(now time.Time) Latency {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := minuteOf(now)
	return Latency{Count: t.count, Sum: t.sum, Minute: t.percentiles(last-1, last), FiveMinutes: t.percentiles(last-minutes+1, last)}
}

func (t *Timer) percentiles(first, last int64) (p Percentiles) {
	var counts [buckets]uint64
	for i := range t.minutes {
		if m := &t.minutes[i]; first <= m.number && m.number <= last {
			for bucket, n := range m.counts {
				counts[bucket] += uint64(n)
				p.Count += uint64(n)
			}
		}
	}
	at := func(share float64) time.Duration {
		rank := uint64(math.Ceil(share * float64(p.Count)))
		for bucket, n := range counts {
			if n > 0 && rank <= n {
				return upperBound(bucket)
			}
			rank -= n
		}
		return 0
	}
	p.P50, p.P75, p.P90, p.P95, p.P99 = at(0.5), at(0.75), at(0.9), at(0.95), at(0.99)
	return p
}
