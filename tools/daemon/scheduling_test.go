package daemon

import (
	"testing"
	"time"
)

func TestThreadsFollowTheLoad(t *testing.T) {
	const cores = 2
	for name, c := range map[string]struct {
		look
		want schedule
	}{
		"idle":                {look{daemons: 1, elapsed: fitEvery}, schedule{threads: 1}},
		"light":               {look{daemons: 1, diskUsers: 1, queuedCalls: 1, cpu: fitEvery / 2, elapsed: fitEvery}, schedule{threads: 1}},
		"starting":            {look{elapsed: fitEvery}, schedule{threads: cores}},
		"busy":                {look{daemons: 1, cpu: fitEvery, elapsed: fitEvery}, schedule{threads: cores + spareThreads}},
		"held up":             {look{daemons: 1, elapsed: fitEvery + lateLook}, schedule{threads: cores + spareThreads}},
		"several on the disk": {look{daemons: 1, diskUsers: 3, elapsed: fitEvery}, schedule{threads: 4}},
		"many on the disk":    {look{daemons: 1, diskUsers: 4000, elapsed: fitEvery}, schedule{threads: threadsPerCore * cores}},
		"crowded":             {look{daemons: 1, queuedCalls: crowdedCalls, elapsed: fitEvery}, schedule{threads: 1, polite: true}},
		"a whole cluster":     {look{daemons: 7, queuedCalls: crowdedCalls, elapsed: fitEvery}, schedule{threads: cores}},
	} {
		f := fitter{cores: cores}
		idle := look{daemons: 1, elapsed: fitEvery}
		if got := f.fit(c.look); got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
		for range calmLooks - 1 {
			if got := f.fit(idle); got != c.want {
				t.Fatalf("%s: gave up %+v for %+v too soon", name, c.want, got)
			}
		}
		if got := f.fit(idle); got != (schedule{threads: 1}) {
			t.Errorf("%s: still %+v after a calm", name, got)
		}
	}
}

func TestABusyDaemonIsNotPolite(t *testing.T) {
	f := fitter{cores: 2}
	crowded := look{daemons: 1, queuedCalls: crowdedCalls, elapsed: fitEvery}
	for _, cpu := range []time.Duration{0, fitEvery, 0} {
		if crowded.cpu = cpu; f.fit(crowded).polite != (cpu == 0) {
			t.Fatalf("after %v of CPU time, polite is %t", cpu, cpu != 0)
		}
	}
}
