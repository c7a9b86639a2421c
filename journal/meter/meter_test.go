package meter_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tuskfs/tuskfs/journal/meter"
)

var noon = time.Date(2027, 1, 1, 12, 0, 30, 0, time.UTC)

func TestPercentilesAreAtMostAnEighthTooHigh(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var timer meter.Timer
		var samples []time.Duration
		for _, micros := range rapid.SliceOfN(rapid.Int64Range(0, 120e6), 1, 200).Draw(t, "micros") {
			samples = append(samples, time.Duration(micros)*time.Microsecond)
			timer.Observe(noon.Add(-samples[len(samples)-1]), noon)
		}
		slices.Sort(samples)
		p := timer.Latency(noon).Minute
		for percent, got := range map[int]time.Duration{50: p.P50, 75: p.P75, 90: p.P90, 95: p.P95, 99: p.P99} {
			if exact := samples[(len(samples)*percent+99)/100-1]; got < exact || got > exact+exact/8+time.Microsecond {
				t.Fatalf("percentile %d is %v, and exactly %v", percent, got, exact)
			}
		}
	})
}

func TestWindowsForgetAndTotalsDoNot(t *testing.T) {
	var timer meter.Timer
	timer.Observe(noon.Add(-time.Hour), noon)
	timer.Observe(noon.Add(time.Second), noon) // The clock went back.
	for later, want := range map[time.Duration][2]uint64{time.Minute: {2, 2}, 2 * time.Minute: {0, 2}, 5 * time.Minute: {0, 2}, 6 * time.Minute: {0, 0}} {
		got := timer.Latency(noon.Add(later))
		if [2]uint64{got.Minute.Count, got.FiveMinutes.Count} != want || got.Count != 2 || got.Sum != time.Hour {
			t.Errorf("%v later: %+v", later, got)
		}
	}
	then := noon.Add(6 * time.Minute) // It has noon's slot.
	timer.Observe(then, then)
	if got := timer.Latency(then).FiveMinutes; got.Count != 1 || got.P99 != time.Microsecond {
		t.Errorf("in a reused slot: %+v", got)
	}
}
