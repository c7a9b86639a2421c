package telemetry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"golang.org/x/sync/singleflight"

	"github.com/tuskfs/tuskfs/journal/port"
	"github.com/tuskfs/tuskfs/journal/tracing"
)

// statsPatience is how long a request waits for a daemon's stats, which a hung disk can hold up.
const statsPatience = 5 * time.Second

const stalled = "tuskfs.stalled"

var errStalled = fmt.Errorf("the daemon gave no figures within %v, so its disk may be hung", statsPatience)

// instruments are a daemon's figures as OpenTelemetry has them.
type instruments struct {
	metrics http.Handler
	reader  *sdkmetric.ManualReader
}

func watch[S any](t *Telemetry, site *port.Site, take func(context.Context) (*S, error), figures func() []figure[S], beans func(points) []bean) {
	options := []sdkmetric.Option{sdkmetric.WithCardinalityLimit(0)} // Labels name only the cluster's own parts.
	var provider *sdkmetric.MeterProvider
	// A daemon that nobody watches spends no memory on instruments.
	build := sync.OnceValues(func() (*instruments, error) {
		registry, reader := prometheus.NewRegistry(), sdkmetric.NewManualReader()
		exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
		if err != nil {
			return nil, err
		}
		provider = sdkmetric.NewMeterProvider(append(options, sdkmetric.WithResource(t.resource()), sdkmetric.WithReader(exporter), sdkmetric.WithReader(reader))...)
		m := provider.Meter(tracing.Scope)
		taken := func(ctx context.Context) *S {
			stats, _ := take(ctx) // It shows as the figure "stalled".
			return stats
		}
		// A compressor would cost more memory than the answer has bytes.
		metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
		return &instruments{metrics, reader}, errors.Join(register(m, withStalled(figures()), taken), register(m, processFigures(), takeProcess))
	})
	if exporter := t.metricExporter(); exporter != nil {
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter)))
		if _, err := build(); err != nil {
			t.warn(err)
		} else {
			t.flushes = append(t.flushes, provider.Shutdown)
		}
	}
	site.Handle("GET /metrics", serving(func(w http.ResponseWriter, r *http.Request) error {
		built, err := build()
		if err == nil {
			built.metrics.ServeHTTP(w, r)
		}
		return err
	}))
	site.Handle("GET /jmx", serving(func(w http.ResponseWriter, r *http.Request) error {
		built, err := build()
		if err != nil {
			return err
		}
		collected, err := collect(r.Context(), built.reader)
		if collected.whole(stalled) == 1 {
			return errStalled
		}
		if err == nil {
			serveJMX(w, r, append(beans(collected), processBeans(collected)...))
		}
		return err
	}))
	site.Handle("GET /stats", serving(func(w http.ResponseWriter, r *http.Request) error {
		stats, err := take(r.Context())
		if err == nil {
			writeJSON(w, http.StatusOK, stats)
		}
		return err
	}))
}

// withStalled lets the stats be nil. The exporter would answer an error with a page that just lacks the figures.
func withStalled[S any](figures []figure[S]) []figure[S] {
	for i, f := range figures {
		figures[i].read = func(s *S, observe observer) {
			if s != nil {
				f.read(s, observe)
			}
		}
	}
	return append(figures, flag(stalled, "1 if the daemon's other figures did not come in time.", func(s *S) bool { return s == nil }))
}

// shared lets callers who come together share one taking of the stats, so that they cannot pile up behind a hung disk.
func shared[S any](stats func() S) func(context.Context) (*S, error) {
	var taking singleflight.Group
	return func(ctx context.Context) (*S, error) {
		ctx, cancel := context.WithTimeout(ctx, statsPatience)
		defer cancel()
		select {
		case taken := <-taking.DoChan("", func() (any, error) { return new(stats()), nil }):
			return taken.Val.(*S), nil
		case <-ctx.Done():
			return nil, errStalled
		}
	}
}

// A check says what is wrong, or nil.
type check func(context.Context) error

// judging makes a check of the stats.
func judging[S any](take func(context.Context) (*S, error), judge func(*S) error) check {
	return func(ctx context.Context) error {
		stats, err := take(ctx)
		if err != nil {
			return err
		}
		return judge(stats)
	}
}

func mountChecks(site *port.Site, healthy, ready check) {
	for pattern, passes := range map[string]check{"GET /healthz": healthy, "GET /readyz": ready} {
		site.Handle(pattern, serving(func(w http.ResponseWriter, r *http.Request) error {
			err := passes(r.Context())
			if err == nil {
				fmt.Fprintln(w, "ok")
			}
			return err
		}))
	}
}

func serving(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // Only the caller can be gone.
}
