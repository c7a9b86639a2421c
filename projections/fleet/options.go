package fleet

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/tuskfs/tuskfs/blocks"
	"github.com/tuskfs/tuskfs/blocks/event"
	"github.com/tuskfs/tuskfs/journal/bus"
	"github.com/tuskfs/tuskfs/journal/clock"
)

// Options configure a Fleet. Servers, Credentials and Identity are required; a zero elsewhere means Apache's default.
type Options struct {
	Servers     []string // The bus servers, as host:port.
	Journal     string   // The name of the file system's log, which scopes the subjects.
	Credentials bus.Credentials
	Identity    event.Identity
	Clock       clock.Clock
	Logger      *slog.Logger
	// OnChange is called, with no lock held, after a full report and after a DataNode joins or changes its state.
	OnChange func()

	Heartbeat  time.Duration // The time between a DataNode's heartbeats.
	StaleAfter time.Duration
	DeadAfter  time.Duration

	RepairInterval time.Duration
	Limits         blocks.Limits
	SafeReplicas   int // The replicas that make a block safe, for safe mode.
	// Replication is the default for files. That many replicas elsewhere let a node retire, whatever a file asks.
	Replication int

	LoadFactor float64 // A node with this many times the average load is avoided. Zero ignores load.
	AvoidSlow  bool    // Nodes that their peers call slow are avoided.
	Topology   Topology
	// IncludeFile lists the only hosts that may join, unless it is empty. ExcludeFile lists those to decommission.
	IncludeFile, ExcludeFile string
}

// Defaults returns the values that stand in for zeros.
func Defaults() Options { return Options{}.withDefaults() }

func (o Options) withDefaults() Options {
	o.Clock = cmp.Or[clock.Clock](o.Clock, clock.Real{})
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.OnChange == nil {
		o.OnChange = func() {}
	}
	o.Heartbeat = cmp.Or(o.Heartbeat, 3*time.Second)
	o.StaleAfter = cmp.Or(o.StaleAfter, 30*time.Second)
	o.DeadAfter = cmp.Or(o.DeadAfter, 630*time.Second)
	o.RepairInterval = cmp.Or(o.RepairInterval, 3*time.Second)
	o.Limits.Streams = cmp.Or(o.Limits.Streams, 2)
	o.Limits.UrgentStreams = cmp.Or(o.Limits.UrgentStreams, 4)
	o.Limits.Deletions = cmp.Or(o.Limits.Deletions, 1000)
	o.Limits.CopyTimeout = cmp.Or(o.Limits.CopyTimeout, 5*time.Minute)
	o.SafeReplicas = cmp.Or(o.SafeReplicas, 1)
	o.Replication = cmp.Or(o.Replication, 3)
	o.Topology.ScriptArguments = cmp.Or(o.Topology.ScriptArguments, 100)
	return o
}
