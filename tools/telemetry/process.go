package telemetry

import (
	"context"
	"runtime/metrics"
	"time"
)

var processStart = time.Now()

// process holds the figures that daemons in one process share.
type process struct {
	goroutines, heap, memory, collections uint64
	descriptors, maxDescriptors           uint64
}

func takeProcess(context.Context) *process {
	samples := []metrics.Sample{
		{Name: "/sched/goroutines:goroutines"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/cycles/total:gc-cycles"},
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) uint64 { return samples[i].Value.Uint64() }
	p := &process{goroutines: value(0), heap: value(1), collections: value(2), memory: value(3) - value(4)}
	p.descriptors, p.maxDescriptors = descriptors()
	return p
}

func processFigures() []figure[process] {
	return []figure[process]{
		gauge("go.goroutine.count", plain, "Goroutines.", func(p *process) uint64 { return p.goroutines }),
		gauge("go.memory.heap", bytes, "Objects on the heap, with those not yet collected.", func(p *process) uint64 { return p.heap }),
		gauge("go.memory.used", bytes, "Memory that the Go runtime holds.", func(p *process) uint64 { return p.memory }),
		counter("go.gc.cycles", plain, "Garbage collections.", func(p *process) uint64 { return p.collections }),
		gauge("process.open_fds", plain, "Open file descriptors. Only Linux counts them.", func(p *process) uint64 { return p.descriptors }),
		gauge("process.max_fds", plain, "The limit on open file descriptors.", func(p *process) uint64 { return p.maxDescriptors }),
		gauge("process.start_time", seconds, "When the process started.", func(*process) float64 { return timestamp(processStart) }),
	}
}

func processBeans(p points) []bean {
	return []bean{{
		"name": "java.lang:type=OperatingSystem", "modelerType": "OperatingSystem",
		"OpenFileDescriptorCount": p.whole("process.open_fds"), "MaxFileDescriptorCount": p.whole("process.max_fds"),
	}}
}
