package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// leastHeadroom is how much garbage a small heap may gather. By default Go collects every 4 MiB, which under load
	// is a hundred times a second.
	leastHeadroom = 32 << 20
	// defaultHeap is the heap that Go takes a smaller one for.
	defaultHeap = 4 << 20
	// leastPercent is the headroom of a large heap. Most of it has no pointers, so collecting early costs little.
	leastPercent = 50
)

// PaceCollector fits the garbage collector of a busy process to its heap, unless GOGC is set.
var PaceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
})

func pace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(leastPercent, 100*leastHeadroom/max(defaultHeap, live[0].Value.Uint64()))))
	runtime.AddCleanup(new(*byte), pace, struct{}{}) // It is garbage, so the next collection calls again.
}
