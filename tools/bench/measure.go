package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/sync/errgroup"
)

// recordEvery is how many latencies a thread gathers before it takes the histogram's lock.
const recordEvery = 256

type result struct {
	Workload string  `json:"workload"`
	Ops      int64   `json:"ops"`
	Rate     float64 `json:"rate"`
	P50      float64 `json:"p50_ms"`
	P99      float64 `json:"p99_ms"`
	P999     float64 `json:"p999_ms"`
	Max      float64 `json:"max_ms"`
}

func (s *site) measure(ctx context.Context, spec spec, length time.Duration, rounds int) (best result, err error) {
	if err := s.prepare(ctx, workloads[spec.name]); err != nil {
		return best, err
	}
	for round := range 1 + rounds {
		r, err := s.round(ctx, spec, length)
		if err != nil {
			return best, err
		}
		if warm := round > 0; warm && r.Rate > best.Rate {
			best = r
		}
	}
	return best, nil
}

// round counts each thread's opening and closing in its time, so that no work is left outside it.
func (s *site) round(ctx context.Context, spec spec, length time.Duration) (result, error) {
	s.rounds++
	latencies := &histogram{Histogram: hdrhistogram.New(1, int64(time.Hour), 3)}
	threads, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for thread := range spec.threads {
		own := fmt.Sprintf("%s/%s-%d/t%d", s.dir, spec.name, s.rounds, thread)
		threads.Go(func() error {
			w, err := workloads[spec.name].start(ctx, s, own)
			if err != nil {
				return err
			}
			if err = loop(w.step, began.Add(length), latencies); w.close != nil {
				err = errors.Join(err, w.close())
			}
			return err
		})
	}
	if err := threads.Wait(); err != nil {
		return result{}, err
	}
	ms := func(percentile float64) float64 { return float64(latencies.ValueAtPercentile(percentile)) / 1e6 }
	ops := latencies.TotalCount()
	return result{spec.String(), ops, float64(ops) / time.Since(began).Seconds(), ms(50), ms(99), ms(99.9), ms(100)}, nil
}

func loop(step func(n int) error, deadline time.Time, latencies *histogram) error {
	took := make([]time.Duration, 0, recordEvery)
	defer func() { latencies.record(took) }()
	for n, now := 0, time.Now(); n == 0 || now.Before(deadline); n++ {
		if err := step(n); err != nil {
			return err
		}
		last := time.Since(now)
		if now, took = now.Add(last), append(took, last); len(took) == recordEvery {
			latencies.record(took)
			took = took[:0]
		}
	}
	return nil
}

type histogram struct {
	*hdrhistogram.Histogram
	mu sync.Mutex
}

func (h *histogram) record(latencies []time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, took := range latencies {
		_ = h.RecordValue(int64(min(took, time.Hour))) // It fails only out of range.
	}
}
