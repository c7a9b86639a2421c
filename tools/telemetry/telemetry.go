// Package telemetry shows a daemon's figures at /metrics, /jmx and /stats, its health at /healthz and /readyz, and
// sends metrics and traces where the OTEL_* variables say. It keeps no global state, so daemons can share a process.
package telemetry

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"

	"github.com/tuskfs/tuskfs/journal/tracing"
	"github.com/tuskfs/tuskfs/tools/cli"
)

// flushPatience is how long Close waits for a collector.
const flushPatience = 2 * time.Second

// Telemetry belongs to one daemon, or one run of a command. Its troubles are logged, and stop nothing.
type Telemetry struct {
	// Tracer is the zero one unless traces are exported.
	Tracer tracing.Tracer

	log      *slog.Logger
	warning  rate.Sometimes
	resource func() *resource.Resource
	flushes  []func(context.Context) error
}

// Start takes a kind such as "namenode". The daemon's figures follow with one of the Watch methods.
func Start(kind string, log *slog.Logger) *Telemetry {
	t := &Telemetry{log: log, warning: rate.Sometimes{Interval: time.Minute}}
	t.resource = sync.OnceValue(func() *resource.Resource {
		own := resource.WithAttributes(
			attribute.String("service.name", "tuskfs-"+kind), attribute.String("service.version", cli.Version()),
			attribute.String("service.instance.id", uuid.NewString()))
		described, err := resource.New(context.Background(), own, resource.WithHost(), resource.WithFromEnv())
		t.warn(err) // What could be read still serves.
		return described
	})
	if exporter := t.spanExporter(); exporter != nil {
		provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(t.resource()))
		t.Tracer.Provider, t.flushes = provider, append(t.flushes, provider.Shutdown)
	}
	return t
}

// Trace runs work as the root of a trace, which the Go client continues through ctx.
func (t *Telemetry) Trace(ctx context.Context, name string, work func(context.Context) error) error {
	if t.Tracer.Provider == nil {
		return work(ctx)
	}
	ctx, root := t.Tracer.Provider.Tracer(tracing.Scope).Start(ctx, name)
	defer root.End()
	err := work(ctx)
	tracing.From(ctx).End(err)
	return err
}

// Close sends what has not been sent.
func (t *Telemetry) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushPatience)
	defer cancel()
	var flushing sync.WaitGroup
	for _, flush := range t.flushes {
		flushing.Go(func() { t.warn(flush(ctx)) })
	}
	flushing.Wait()
}

func (t *Telemetry) warn(err error) {
	if err != nil {
		t.warning.Do(func() { t.log.Warn("cannot export telemetry", "error", err) })
	}
}
