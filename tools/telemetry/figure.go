package telemetry

import (
	"context"
	"iter"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/tuskfs/tuskfs/journal/meter"
)

// The units. Prometheus gets each as a suffix of the name.
const (
	plain   = ""
	seconds = "s"
	bytes   = "By"
)

type observer func(value float64, labels ...attribute.KeyValue)

// A figure is an instrument, and how to read it from a daemon's stats.
type figure[S any] struct {
	name, unit, help string
	counter          bool
	read             func(*S, observer)
}

type number interface {
	~int | ~int64 | ~uint64 | ~float64
}

func gauge[S any, N number](name, unit, help string, read func(*S) N) figure[S] {
	return figure[S]{name: name, unit: unit, help: help, read: func(s *S, observe observer) { observe(float64(read(s))) }}
}

func counter[S any, N number](name, unit, help string, read func(*S) N) figure[S] {
	f := gauge(name, unit, help, read)
	f.counter = true
	return f
}

func flag[S any](name, help string, read func(*S) bool) figure[S] {
	return gauge(name, plain, help, func(s *S) int { return oneIf(read(s)) })
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// timestamp is 0 for the zero time.
func timestamp(t time.Time) float64 { return float64(max(0, t.UnixMilli())) / 1000 }

// each repeats figures for every part of the stats, under a label that names the part.
func each[S, Part any](label string, parts func(*S) iter.Seq2[string, Part], figures ...figure[Part]) (all []figure[S]) {
	for _, f := range figures {
		all = append(all, figure[S]{f.name, f.unit, f.help, f.counter, func(s *S, observe observer) {
			for name, part := range parts(s) {
				f.read(&part, func(value float64, labels ...attribute.KeyValue) {
					observe(value, append(labels, attribute.String(label, name))...)
				})
			}
		}})
	}
	return all
}

func named[Part any](parts []Part, name func(Part) string) iter.Seq2[string, Part] {
	return func(yield func(string, Part) bool) {
		for _, part := range parts {
			if !yield(name(part), part) {
				return
			}
		}
	}
}

// timer gives the figures of a meter.Timer. The name is singular, and what is plural.
func timer[S any](name, what string, read func(*S) *meter.Latency) []figure[S] {
	windows := func(s *S) iter.Seq2[string, meter.Percentiles] {
		return func(yield func(string, meter.Percentiles) bool) {
			_ = yield("60s", read(s).Minute) && yield("300s", read(s).FiveMinutes)
		}
	}
	return slices.Concat([]figure[S]{
		counter(name+"s", plain, what+".", func(s *S) uint64 { return read(s).Count }),
		counter(name+".time", seconds, what+": the time that they took.", func(s *S) float64 { return read(s).Sum.Seconds() }),
	}, each("window", windows,
		gauge(name+".recent", plain, what+" in a recent window.", func(p *meter.Percentiles) uint64 { return p.Count }),
		figure[meter.Percentiles]{name: name + ".latency", unit: seconds, help: what + ": percentiles over a recent window.",
			read: func(p *meter.Percentiles, observe observer) {
				for percentile, took := range map[string]time.Duration{"50": p.P50, "75": p.P75, "90": p.P90, "95": p.P95, "99": p.P99} {
					observe(took.Seconds(), attribute.String("percentile", percentile))
				}
			}},
	))
}

// register makes the instruments, which take the stats once for each collection.
func register[S any](m metric.Meter, figures []figure[S], take func(context.Context) *S) (err error) {
	instruments, observables := make([]metric.Float64Observable, len(figures)), make([]metric.Observable, len(figures))
	for i, f := range figures {
		if unit, help := metric.WithUnit(f.unit), metric.WithDescription(f.help); f.counter {
			instruments[i], err = m.Float64ObservableCounter(f.name, unit, help)
		} else {
			instruments[i], err = m.Float64ObservableGauge(f.name, unit, help)
		}
		if observables[i] = instruments[i]; err != nil {
			return err
		}
	}
	_, err = m.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		stats := take(ctx)
		for i, f := range figures {
			f.read(stats, func(value float64, labels ...attribute.KeyValue) {
				o.ObserveFloat64(instruments[i], value, metric.WithAttributes(labels...))
			})
		}
		return nil
	}, observables...)
	return err
}
