package daemon

import (
	"sync"

	"github.com/tuskfs/tuskfs/tools/telemetry"
)

// watched gives a daemon telemetry that ends after it, so that its last spans are sent.
func (h Host) watched(kind string, start func(*telemetry.Telemetry) (*Daemon, error)) (*Daemon, error) {
	watcher := telemetry.Start(kind, h.Log)
	d, err := start(watcher)
	if err != nil {
		watcher.Close()
		return nil, err
	}
	stop := d.close
	d.close = sync.OnceValue(func() error {
		defer watcher.Close()
		return stop()
	})
	return d, nil
}
