package cluster

import (
	"context"
	"crypto/sha256"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/tuskfs/tuskfs/projections/namenode"
)

// Inspection is a look inside a daemon's process.
type Inspection struct {
	Goroutines int
	Stacks     string // Of the goroutines, with equal ones counted.
	// Status is nil unless the daemon is a NameNode. Digest is that of its namespace at Status.Txid.
	Status *namenode.Status
	Digest [sha256.Size]byte
}

// Inspect waits for the daemon to have started.
func (c *Cluster) Inspect(ctx context.Context, name string) (Inspection, error) {
	return ask[Inspection](ctx, c.Node(name), "Inspect", none{})
}

func (c *control) Inspect(_ none, found *Inspection) error {
	<-c.started
	if c.nameNode != nil {
		status, view := c.nameNode.Status(), c.nameNode.View()
		status.Txid = view.Txid()
		found.Status, found.Digest = &status, view.Digest()
	}
	var stacks strings.Builder
	err := pprof.Lookup("goroutine").WriteTo(&stacks, 1)
	found.Goroutines, found.Stacks = runtime.NumGoroutine(), stacks.String()
	return err
}
